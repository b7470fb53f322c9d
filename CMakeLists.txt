cmake_minimum_required(VERSION 3.25)
project(gpufeat VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # Inside another project gpufeat is a tool, which a debug build must not slow.
  set(CMAKE_BUILD_TYPE Release)
endif()

# The build tree is laid out like the installed one.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Clang 22 finds such calls inside the std::stable_sort of libstdc++ 12.
add_compile_options(-Wno-deprecated-declarations)
# GCC 12 takes the strings of a nested aggregate for uninitialised.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

option(GPUFEAT_FUZZ "Build for libFuzzer, under ASan and UBSan" OFF)
if(GPUFEAT_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
  add_compile_definitions(_GLIBCXX_ASSERTIONS GPUFEAT_PORTABLE_LANES)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(nlohmann_json REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

option(GPUFEAT_ASSERTIONS "Check invariants, in a release build too" OFF)
if(GPUFEAT_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()

# What every layer may use. models/base/Format.cpp holds the body of {fmt}.
add_library(gpufeat_libraries INTERFACE)
target_include_directories(gpufeat_libraries INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(gpufeat_libraries SYSTEM INTERFACE
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(gpufeat_libraries INTERFACE
  nlohmann_json::nlohmann_json Threads::Threads)

include(utils/toolchain/Layers.cmake)
set(commonHeaders <algorithm> <array> <cmath> <deque> <filesystem> <functional>
  <map> <memory> <mutex> <numeric> <optional> <set> <span> <string>
  <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>
  <nlohmann/json_fwd.hpp>)
# The same launch gives the same answer whichever vector unit works it out.
set(exactMath -ffp-contract=off -fno-math-errno -fno-trapping-math)
# For what runs for each launch or each row.
gpufeat_style(hot OPTIONS ${exactMath} HEADERS ${commonHeaders})
# For what runs once for a file or an answer: it compiles much faster so.
gpufeat_style(cool OPTIONS ${exactMath} $<$<CONFIG:Release>:-O1>
  HEADERS ${commonHeaders})

add_subdirectory(models)

include(utils/toolchain/Compilers.cmake)
option(GPUFEAT_PLUGIN "Build the plugin, which needs Clang's headers" ON)
if(GPUFEAT_PLUGIN)
  add_subdirectory(plugin)
endif()
add_subdirectory(utils)
add_subdirectory(runtime)
include(utils/package/Install.cmake)
option(GPUFEAT_TESTS "Build the tests, which need lit, GoogleTest and CUDA" OFF)
if(GPUFEAT_TESTS)
  add_subdirectory(test)
endif()
