file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sb_explain STATIC ${sources})
target_link_libraries(sb_explain PUBLIC sb_agree sb_checks sb_shadow sb_passes sb_build ${CMAKE_DL_LIBS})
