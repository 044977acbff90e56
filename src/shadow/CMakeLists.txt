file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sb_shadow STATIC ${sources})
target_link_libraries(sb_shadow PUBLIC sb_engine sb_passes PkgConfig::MPFR)
