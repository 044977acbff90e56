pkg_check_modules(ARCHIVE_READERS REQUIRED IMPORTED_TARGET libzip libdeflate zlib)

samebits_room(arrays PUBLIC sb_base PRIVATE PkgConfig::JANSSON PkgConfig::ARCHIVE_READERS)

# Their inner loops are plain C, left to the compiler to vectorize and unroll.
set_source_files_properties(dtype.c tally.c PROPERTIES COMPILE_OPTIONS -O3)

# The command runs these in whichever Python has a format's library.
file(GLOB readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/samebits/formats/*.py)
foreach(file ${readers})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/samebits/readers/formats/${name} COPYONLY)
endforeach()
install(FILES ${readers} DESTINATION lib/samebits/readers/formats)
