find_path(FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_library(sb_diff STATIC ${sources})
target_link_libraries(sb_diff PUBLIC sb_report)
target_include_directories(sb_diff SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE})

# Its inner loops are plain C, left to the compiler to vectorize and unroll.
set_source_files_properties(walk.c PROPERTIES COMPILE_OPTIONS -O3)
