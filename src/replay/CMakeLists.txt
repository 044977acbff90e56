add_executable(samebits-replay described.c main.c)
target_link_libraries(samebits-replay sb_device)
set_target_properties(samebits-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/samebits)
install(TARGETS samebits-replay RUNTIME DESTINATION lib/samebits)
