# The gpufeat command. It needs neither LLVM nor CUDA to run.
find_package(CLI11 REQUIRED)

file(GLOB viewSources CONFIGURE_DEPENDS
  inquiry/*.cpp views/*.cpp html/*.cpp html/*/*.cpp)
add_library(gpufeat_views STATIC ${viewSources})
target_link_libraries(gpufeat_views PUBLIC gpufeat_models)
include(html/Embed.cmake)

# Compiles sources into reports. It finds the plugin and the headers for nvcc's
# dialect from the running executable, which must therefore lie in bin/.
file(GLOB analyzeSources CONFIGURE_DEPENDS analyze/*.cpp)
add_library(gpufeat_analyze STATIC ${analyzeSources})
target_link_libraries(gpufeat_analyze PUBLIC gpufeat_views)
target_compile_definitions(gpufeat_analyze PRIVATE
  GPUFEAT_CLANG_DIR="${GPUFEAT_CLANG_DIR}" GPUFEAT_CUDA_DIR="${GPUFEAT_CUDA_DIR}")
target_compile_options(gpufeat_analyze PRIVATE $<$<CONFIG:Release>:-O1>)
file(GLOB_RECURSE dialect CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/analyze analyze/nvcc/*.h)
foreach(header ${dialect})
  configure_file(analyze/${header}
    ${PROJECT_BINARY_DIR}/lib/gpufeat/${header} COPYONLY)
endforeach()

# `sources` only parse options, and CLI11 is slow to optimise. The linker keeps
# the first copy of each template, so the optimised `libraries` go before them.
function(add_command name sources libraries)
  add_library(${name}_options STATIC ${sources})
  target_link_libraries(${name}_options
    PUBLIC gpufeat_analyze ${libraries} CLI11::CLI11 ${CMAKE_DL_LIBS})
  target_compile_definitions(${name}_options PRIVATE
    GPUFEAT_VERSION="${PROJECT_VERSION}")
  target_compile_options(${name}_options PRIVATE -O0)
  target_precompile_headers(${name}_options PRIVATE <CLI/CLI.hpp> <fmt/format.h>)
  list(TRANSFORM libraries REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  add_executable(${name} ${libraries})
  target_link_libraries(${name} PRIVATE ${name}_options)
endfunction()

file(GLOB commandSources CONFIGURE_DEPENDS command/*.cpp)
add_command(gpufeat "${commandSources}" "gpufeat_models;gpufeat_views")
# It must also run on a node with an older C++ library.
target_link_options(gpufeat PRIVATE -static-libstdc++)

# For benchmark/run. It is not installed.
add_executable(time-predictions benchmark/TimePredictions.cpp)
target_link_libraries(time-predictions PRIVATE gpufeat_models gpufeat_api)

# calibrate, train and evaluate, which alone need the library that learns.
file(GLOB learnSources CONFIGURE_DEPENDS learn/*.cpp)
add_command(gpufeat-learn
  "${learnSources};command/SharedOptions.cpp;command/CommandLine.cpp"
  "gpufeat_models;gpufeat_learning")
# The bundled data stands where an installation has it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models/data
  ${PROJECT_BINARY_DIR}/share/gpufeat SYMBOLIC)
