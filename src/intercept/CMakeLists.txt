include_directories(SYSTEM ${SAMEBITS_CUDA_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR})
include(lists.cmake)

file(GLOB common CONFIGURE_DEPENDS common/*.c)
add_library(sb_intercept STATIC ${common})
target_link_libraries(sb_intercept PUBLIC sb_frontend)

set(stand_ins ${CMAKE_BINARY_DIR}/lib/samebits)

# A library that exports what <folder>/exports.map lists, and whose calls to itself no other library can intercept.
# A further argument is its subfolder.
function(samebits_stand_in target folder file)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map)
  add_library(${target} SHARED ${sources})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file} PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${stand_ins}${ARGN}
    C_VISIBILITY_PRESET default LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},-Bsymbolic,--no-undefined,-z,nodelete)
  install(TARGETS ${target} LIBRARY DESTINATION lib/samebits${ARGN})
endfunction()

samebits_stand_in(samebits_driver driver libcuda.so.1)
file(GLOB guard CONFIGURE_DEPENDS guard/*.c)
target_sources(samebits_driver PRIVATE ${guard})
target_link_libraries(samebits_driver PRIVATE sb_intercept sb_device)
samebits_stand_in(samebits_runtime runtime libcudart.so.13)
target_link_libraries(samebits_runtime PRIVATE samebits_driver sb_intercept Threads::Threads)
samebits_stand_in(samebits_compilers compilers libsamebits-jitlink.so)
target_link_libraries(samebits_compilers PRIVATE samebits_driver sb_intercept sb_device ${CMAKE_DL_LIBS})
samebits_stand_in(samebits_host host libsamebits-host.so)
target_link_libraries(samebits_host PRIVATE sb_comparison sb_frontend)

# Numba asks for the driver by this name. It is a library that needs ours and holds nothing, since wheels keep no links.
file(CONFIGURE OUTPUT nothing.c CONTENT "typedef int nothing;\n")
add_library(samebits_driver_alias SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.c)
set_target_properties(samebits_driver_alias PROPERTIES
  OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${stand_ins} INSTALL_RPATH $ORIGIN)
target_link_options(samebits_driver_alias PRIVATE LINKER:--no-as-needed)
target_link_libraries(samebits_driver_alias PRIVATE samebits_driver)
install(TARGETS samebits_driver_alias LIBRARY DESTINATION lib/samebits)

# The driver of `--on gpu`. It needs the real one by a name that the command links to it, and that is empty here.
add_library(samebits_real_driver SHARED ${CMAKE_CURRENT_BINARY_DIR}/nothing.c)
set_target_properties(samebits_real_driver PROPERTIES OUTPUT_NAME ${SAMEBITS_REAL_DRIVER} PREFIX "" SUFFIX "")
samebits_stand_in(samebits_relay relay libcuda.so.1 /relay)
set_target_properties(samebits_relay PROPERTIES SKIP_BUILD_RPATH ON INSTALL_RPATH "")
target_sources(samebits_relay PRIVATE driver/description.c driver/handles.c driver/offload.c driver/refusal.c
  driver/state.c driver/queries.c driver/host_data.c driver/passed.c driver/region_data.c driver/gpu_values.c
  ${guard})
target_compile_definitions(samebits_relay PRIVATE SB_RELAY_DRIVER SB_REAL_DRIVER="${SAMEBITS_REAL_DRIVER}")
target_link_libraries(samebits_relay PRIVATE sb_intercept sb_device ${CMAKE_DL_LIBS}
  -Wl,--push-state,--no-as-needed samebits_real_driver -Wl,--pop-state)

file(GLOB hook CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python
  ${PROJECT_SOURCE_DIR}/python/hook/*.py ${PROJECT_SOURCE_DIR}/python/hook/*/*.py)
foreach(file ${hook})
  cmake_path(GET file PARENT_PATH folder)
  configure_file(${PROJECT_SOURCE_DIR}/python/${file} ${stand_ins}/${file} COPYONLY)
  install(FILES ${PROJECT_SOURCE_DIR}/python/${file} DESTINATION lib/samebits/${folder})
endforeach()
