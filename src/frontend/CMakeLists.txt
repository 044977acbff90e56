samebits_room(frontend PUBLIC sb_engine sb_report PkgConfig::CODE_READERS Threads::Threads ${CMAKE_DL_LIBS} PRIVATE sb_libsamebits
  EXCEPT build/divert.c)
target_include_directories(sb_frontend SYSTEM PUBLIC ${SAMEBITS_CUDA_INCLUDE})

# It has a folder to itself, so that a build's library path shows none of the CUDA stand-ins.
add_library(samebits-divert MODULE build/divert.c)
set_target_properties(samebits-divert PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/samebits/build)
install(TARGETS samebits-divert LIBRARY DESTINATION lib/samebits/build)
