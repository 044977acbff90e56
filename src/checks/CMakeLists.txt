file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sb_checks STATIC ${sources})
target_link_libraries(sb_checks PUBLIC sb_engine sb_report PkgConfig::MPFR)
