samebits_room(ptxas PUBLIC sb_ptx sb_semantics PRIVATE PkgConfig::CODE_READERS sb_libsamebits ${CMAKE_DL_LIBS})
