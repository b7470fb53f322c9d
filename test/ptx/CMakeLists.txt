add_executable(print-opcodes EXCLUDE_FROM_ALL Inputs/PrintOpcodes.cpp)
set_target_properties(print-opcodes PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_link_libraries(print-opcodes PRIVATE gpufeat_code)
target_compile_options(print-opcodes PRIVATE -O0)
add_dependencies(test-programs print-opcodes)
