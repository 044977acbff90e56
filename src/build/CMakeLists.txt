add_library(sb_build STATIC compile.c fortran.c libdevice.c nvcc.c wrap.c)
target_link_libraries(sb_build PUBLIC sb_base)

# It has a folder to itself, so that a build's library path shows none of the CUDA stand-ins.
add_library(samebits-divert MODULE divert.c)
set_target_properties(samebits-divert PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/samebits/build)
install(TARGETS samebits-divert LIBRARY DESTINATION lib/samebits/build)
