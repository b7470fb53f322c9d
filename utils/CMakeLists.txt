add_subdirectory(gpufeat)

# The C API. It brings its own C++ library, hidden, since its user's may be any.
gpufeat_layer(api TYPE SHARED FOLDERS api USES launches)
add_library(gpufeat::api ALIAS gpufeat_api)
set_target_properties(gpufeat_api PROPERTIES OUTPUT_NAME gpufeat-api
  EXPORT_NAME api SOVERSION 1)
target_include_directories(gpufeat_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api> $<INSTALL_INTERFACE:include>)
target_compile_definitions(gpufeat_api PRIVATE
  GPUFEAT_VERSION="${PROJECT_VERSION}")
target_link_options(gpufeat_api PRIVATE -static-libstdc++
  LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)

# For benchmark/run. It is not installed.
add_executable(time-predictions benchmark/TimePredictions.cpp)
target_link_libraries(time-predictions PRIVATE gpufeat_launches gpufeat_api)

# The bundled data stands where an installation has it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/models/data
  ${PROJECT_BINARY_DIR}/share/gpufeat SYMBOLIC)
