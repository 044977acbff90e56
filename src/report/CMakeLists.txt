add_library(sb_report STATIC cause.c finding.c json.c rank.c)
target_link_libraries(sb_report PUBLIC sb_base PkgConfig::JANSSON)
