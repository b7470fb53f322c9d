# Each NAME.cpp here becomes fuzz-NAME, whose seeds are the files in Inputs/NAME.
# With GPUFEAT_FUZZ it is a libFuzzer program; without, it replays given files.
add_library(fuzz_frame OBJECT EXCLUDE_FROM_ALL frame/Frame.cpp)
target_link_libraries(fuzz_frame PUBLIC gpufeat_analyses gpufeat_code)
target_compile_definitions(fuzz_frame PRIVATE
  GPUFEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(GPUFEAT_FUZZ)
  target_sources(fuzz_frame PRIVATE frame/Mutator.cpp)
  target_compile_options(fuzz_frame PRIVATE -fno-sanitize=all)
  target_link_options(fuzz_frame PUBLIC -fsanitize=fuzzer)
  # Tracing the comparisons of every lane costs much, and guides nowhere.
  file(GLOB laneSources ${PROJECT_SOURCE_DIR}/models/kernel/execute/*.cpp)
  set_source_files_properties(${laneSources} TARGET_DIRECTORY gpufeat_kernel
    PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
else()
  target_sources(fuzz_frame PRIVATE frame/Replay.cpp)
  target_compile_options(fuzz_frame PUBLIC -O0)
endif()

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(fuzz-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
  target_link_libraries(fuzz-${name} PRIVATE fuzz_frame)
  add_dependencies(test-programs fuzz-${name})
endforeach()

# What some need from outside models/.
target_link_libraries(fuzz-Commands PRIVATE gpufeat_compile)
find_library(GPUFEAT_LIBLLVM LLVM HINTS ${LLVM_DIR}/../.. REQUIRED)
find_library(GPUFEAT_LIBCLANG NAMES clang-cpp libclang-cpp.so.22.1
  HINTS ${LLVM_DIR}/../.. REQUIRED)
target_sources(fuzz-Directive PRIVATE
  ${PROJECT_SOURCE_DIR}/plugin/openacc/Directive.cpp)
target_link_libraries(fuzz-Directive PRIVATE ${GPUFEAT_LIBCLANG} ${GPUFEAT_LIBLLVM})
target_include_directories(fuzz-Directive SYSTEM PRIVATE
  $<TARGET_PROPERTY:gpufeat_plugin,INCLUDE_DIRECTORIES>)
