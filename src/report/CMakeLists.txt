samebits_room(report PUBLIC sb_arrays PkgConfig::JANSSON)

# The page's style sheet, as a C string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT page_css.h CONTENT "static const char page_css[] = {${bytes}0};\n")
target_include_directories(sb_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
