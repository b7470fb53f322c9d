# The C API. It brings its own C++ library, hidden, since its user's may be any.
add_library(gpufeat_api SHARED Api.cpp)
add_library(gpufeat::api ALIAS gpufeat_api)
set_target_properties(gpufeat_api PROPERTIES OUTPUT_NAME gpufeat-api
  EXPORT_NAME api SOVERSION 1)
target_include_directories(gpufeat_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_link_libraries(gpufeat_api PRIVATE gpufeat_models)
target_compile_definitions(gpufeat_api PRIVATE
  GPUFEAT_VERSION="${PROJECT_VERSION}")
target_link_options(gpufeat_api PRIVATE -static-libstdc++
  LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
