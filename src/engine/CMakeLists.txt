samebits_room(engine PUBLIC sb_semantics sb_ptxas Threads::Threads)

# Slots are read at several types, and only the vector forms may assume AVX2.
target_compile_options(sb_engine PUBLIC -fno-strict-aliasing)
file(GLOB vector_sources CONFIGURE_DEPENDS vector*.c)
set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mprfchw")
