# libsamebits, the cure library. It uses no other room.
cmake_path(SET headers NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../include)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(library_objects OBJECT ${sources})
target_include_directories(library_objects PRIVATE ${headers})
include(device/device.cmake)
set_source_files_properties(math_with_fma.c PROPERTIES COMPILE_OPTIONS -mfma)
set_source_files_properties(math_with_fma.c math_without_fma.c PROPERTIES COMPILE_DEFINITIONS SB_STRICT_BUILD)

# The archive serves the other rooms and the tests too.
add_library(sb_libsamebits STATIC $<TARGET_OBJECTS:library_objects>)
add_library(sb_library SHARED $<TARGET_OBJECTS:library_objects>)
set_target_properties(sb_libsamebits PROPERTIES EXPORT_NAME static)
set_target_properties(sb_library PROPERTIES EXPORT_NAME samebits)
target_link_options(sb_library PRIVATE LINKER:--no-undefined,-Bsymbolic)
foreach(library sb_libsamebits sb_library)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME samebits
    ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${headers}> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PUBLIC m pthread ${CMAKE_DL_LIBS})
endforeach()
file(CREATE_LINK ${headers} ${CMAKE_BINARY_DIR}/include SYMBOLIC)

# A compiled Fortran module suits one release of one compiler, so users get its source.
set(fortran ${CMAKE_CURRENT_BINARY_DIR}/fortran)
include(${headers}/../fortran/module.cmake)
add_library(sb_fortran INTERFACE)
set_target_properties(sb_fortran PROPERTIES EXPORT_NAME fortran)
target_link_libraries(sb_fortran INTERFACE sb_library)
foreach(file samebits.f90 offload.c)
  target_sources(sb_fortran INTERFACE
    $<BUILD_INTERFACE:${fortran}/${file}> $<INSTALL_INTERFACE:share/samebits/fortran/${file}>)
endforeach()
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/samebits)
file(CREATE_LINK ${fortran} ${CMAKE_BINARY_DIR}/share/samebits/fortran SYMBOLIC)
install(DIRECTORY ${fortran} DESTINATION share/samebits)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(samebits-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(samebits.pc.in samebits.pc @ONLY)
install(TARGETS sb_libsamebits sb_library sb_fortran EXPORT samebits DESTINATION lib)
install(EXPORT samebits FILE samebits-config.cmake NAMESPACE samebits:: DESTINATION lib/cmake/samebits)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/samebits-config-version.cmake DESTINATION lib/cmake/samebits)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/samebits.pc DESTINATION lib/pkgconfig)
install(DIRECTORY ${headers}/ DESTINATION include)
