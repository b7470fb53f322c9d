# The gpufeat command. It needs neither LLVM nor CUDA to run.
find_package(CLI11 REQUIRED)

gpufeat_layer(console FOLDERS console USES base STYLE cool)

# Compiles sources into reports. It finds the plugin and the headers for nvcc's
# dialect from the running executable, which must therefore lie in bin/.
gpufeat_layer(compile FOLDERS compile USES console code launches STYLE cool)
target_compile_definitions(gpufeat_compile PRIVATE
  GPUFEAT_CLANG_DIR="${GPUFEAT_CLANG_DIR}" GPUFEAT_CUDA_DIR="${GPUFEAT_CUDA_DIR}")
file(GLOB_RECURSE dialect CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/compile compile/nvcc/*.h)
foreach(header ${dialect})
  configure_file(compile/${header}
    ${PROJECT_BINARY_DIR}/lib/gpufeat/${header} COPYONLY)
endforeach()

gpufeat_layer(query FOLDERS query USES console analyses STYLE hot)

gpufeat_layer(views FOLDERS html views pages USES query STYLE cool)
include(html/Embed.cmake)

# These only parse options, and CLI11 is slow to optimise.
gpufeat_style(options OPTIONS -O0 HEADERS <CLI/CLI.hpp> ${commonHeaders})
target_link_libraries(gpufeat_style_options PRIVATE CLI11::CLI11)
gpufeat_layer(options FOLDERS options USES compile views STYLE options)
target_link_libraries(gpufeat_options PUBLIC CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_definitions(gpufeat_options PUBLIC
  GPUFEAT_VERSION="${PROJECT_VERSION}")
gpufeat_layer(commands FOLDERS commands USES options STYLE options)
# calibrate, train and evaluate, which alone need XGBoost.
gpufeat_layer(learn FOLDERS learn USES options training STYLE options)

# The linker keeps the first copy of each template, so the optimised `layers` go
# before the one that has `main`.
function(add_command name main layers)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:gpufeat_\\0>")
  add_executable(${name} ${layers})
  target_link_libraries(${name} PRIVATE gpufeat_${main})
endfunction()

set(hotLayers base formats code kernel launches analyses query)
add_command(gpufeat commands "${hotLayers};views")
# It must also run on a node with an older C++ library.
target_link_options(gpufeat PRIVATE -static-libstdc++)
add_command(gpufeat-learn learn "${hotLayers};training")
