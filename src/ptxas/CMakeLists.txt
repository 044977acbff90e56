samebits_room(ptxas PUBLIC sb_ptx sb_semantics PRIVATE Threads::Threads PkgConfig::CODE_READERS sb_libsamebits ${CMAKE_DL_LIBS})
