pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# The instructions that were recorded on a card, with their operands.
add_library(form_replay STATIC semantics/form_operands.c semantics/form_replay.c)
target_link_libraries(form_replay sb_semantics sb_ptx)
set(also_for_semantics form_replay)
set(also_for_engine form_replay)
set(also_for_experiments sb_device)

add_library(engine_rig STATIC engine/rig.c)
target_link_libraries(engine_rig sb_engine PkgConfig::CMOCKA)
target_include_directories(engine_rig PRIVATE .)
set(also_for_analysis engine_rig)

add_library(ptx_reading STATIC ptx/reading.c)
target_link_libraries(ptx_reading sb_ptx PkgConfig::CMOCKA)
target_include_directories(ptx_reading PRIVATE .)
set(also_for_ptxas ptx_reading sb_transform)
set(also_for_transform ptx_reading)
set(also_for_libsamebits PkgConfig::MPFR)

# Every tests/<room>/test_*.c is one cmocka program, linked with its room and with the folder's other C files.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(program ${programs})
  cmake_path(GET program PARENT_PATH room)
  cmake_path(GET program STEM stem)
  file(GLOB support CONFIGURE_DEPENDS ${room}/*.c)
  list(FILTER support EXCLUDE REGEX "/(test|form)_[^/]*$")
  add_executable(${room}_${stem} ${program} ${support})
  target_link_libraries(${room}_${stem} sb_${room} ${also_for_${room}} PkgConfig::CMOCKA)
  target_include_directories(${room}_${stem} PRIVATE .)
  add_test(NAME ${room}/${stem} COMMAND ${room}_${stem} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${room})
endforeach()

add_subdirectory(fuzz)
