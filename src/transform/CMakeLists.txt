samebits_room(transform PUBLIC sb_frontend sb_ptxas EXCEPT agree/host_math.c)

# libsamebits/src/device sets this variable.
if(NOT SAMEBITS_NVCC)
  message(STATUS "No nvcc: the command will refuse `run --as cpu --on gpu`")
  return()
endif()

set(ptx ${CMAKE_CURRENT_BINARY_DIR}/device_math.ptx)
add_custom_command(OUTPUT ${ptx} DEPENDS agree/device_math.cu DEPFILE ${ptx}.d VERBATIM
  COMMAND ${SAMEBITS_NVCC} -ptx -rdc=true -arch=compute_75 -allow-unsupported-compiler -I${PROJECT_SOURCE_DIR}/libsamebits/include
          -MD -MF ${ptx}.d -o ${ptx} ${CMAKE_CURRENT_SOURCE_DIR}/agree/device_math.cu)
target_sources(sb_transform PRIVATE ${ptx})
set_source_files_properties(agree/device_math.c PROPERTIES OBJECT_DEPENDS ${ptx} COMPILE_DEFINITIONS SB_PTX_FILE="${ptx}")

add_library(samebits-math MODULE agree/host_math.c)
target_compile_options(samebits-math PRIVATE -fno-builtin -fopenmp-simd)
target_link_libraries(samebits-math PRIVATE sb_libsamebits)
target_link_options(samebits-math PRIVATE LINKER:--exclude-libs,ALL,--no-undefined,-Bsymbolic)
set_target_properties(samebits-math PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/samebits/relay)
install(TARGETS samebits-math LIBRARY DESTINATION lib/samebits/relay)
