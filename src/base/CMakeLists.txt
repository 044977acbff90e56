add_library(sb_base STATIC arena.c error.c interrupt.c map.c settings.c system.c twin.c)
target_link_libraries(sb_base PUBLIC m PRIVATE PkgConfig::ZSTD)
