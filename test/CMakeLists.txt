# lit runs everything: the FileCheck tests in each folder, and unit/ through
# GoogleTest. `test-programs` builds what they need beyond the product.
if(NOT GPUFEAT_CLANG_DIR)
  message(FATAL_ERROR "The tests need clang-22 and a CUDA toolkit")
endif()
find_package(GTest CONFIG REQUIRED)
find_program(GPUFEAT_PYTHON python3 HINTS ${GPUFEAT_CLANG_DIR} REQUIRED)
find_program(GPUFEAT_FILECHECK FileCheck REQUIRED
  HINTS ${GPUFEAT_CLANG_DIR} ${GPUFEAT_CLANG_DIR}/../libexec/llvm)
find_program(GPUFEAT_LIT NAMES lit lit.py REQUIRED NAMES_PER_DIR
  HINTS ${GPUFEAT_CLANG_DIR} ${GPUFEAT_CLANG_DIR}/../build/utils/lit)

file(GLOB unitSources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests EXCLUDE_FROM_ALL ${unitSources})
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
target_link_libraries(unit-tests PRIVATE gpufeat_training GTest::gmock_main)
# For cuda_occupancy.h.
target_include_directories(unit-tests SYSTEM PRIVATE ${GPUFEAT_CUDA_DIR}/include)
target_compile_definitions(unit-tests PRIVATE
  GPUFEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The tests' own code needs no speed, and compiles much faster so.
target_compile_options(unit-tests PRIVATE -O0)
add_custom_target(test-programs DEPENDS unit-tests)

# A folder with a CMakeLists.txt adds its programs to `test-programs`.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(unit/lit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)
configure_file(run.in run @ONLY)
add_custom_target(check ${CMAKE_CURRENT_BINARY_DIR}/run USES_TERMINAL
  DEPENDS test-programs)
