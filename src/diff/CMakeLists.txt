file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sb_diff STATIC ${sources})
target_link_libraries(sb_diff PUBLIC sb_report)

# Its inner loops are plain C, left to the compiler to vectorize and unroll.
set_source_files_properties(walk.c PROPERTIES COMPILE_OPTIONS -O3)
