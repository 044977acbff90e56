file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sb_base STATIC ${sources})
target_link_libraries(sb_base PUBLIC m Threads::Threads PRIVATE PkgConfig::ZSTD -l:libsupc++.a)
