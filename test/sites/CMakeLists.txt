add_executable(print-bound-sites EXCLUDE_FROM_ALL Inputs/PrintBoundSites.cpp)
set_target_properties(print-bound-sites PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_link_libraries(print-bound-sites PRIVATE gpufeat_launches)
target_compile_options(print-bound-sites PRIVATE -O0)
add_dependencies(test-programs print-bound-sites)
