# The stand-in for CUPTI and the driver, and programs that run on it.
if(NOT TARGET gpufeat_recorder)
  return()
endif()

# It has CUPTI's name and symbol version, so the recorder binds to it.
file(REAL_PATH ${GPUFEAT_CUPTI_LIBRARY} cupti)
file(STRINGS ${cupti} soname LIMIT_COUNT 1 REGEX "^libcupti\\.so\\.[0-9]+$")
string(REGEX MATCH "[0-9]+$" major ${soname})
file(CONFIGURE OUTPUT versions.map CONTENT "${soname} { cupti*; };")

add_library(standin SHARED EXCLUDE_FROM_ALL StandIn/StandIn.cpp)
set_target_properties(standin PROPERTIES OUTPUT_NAME cupti SOVERSION ${major}
  LIBRARY_OUTPUT_DIRECTORY standin)
target_link_libraries(standin PRIVATE gpufeat_cupti_headers ${CMAKE_DL_LIBS})
target_link_options(standin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)
add_custom_command(TARGET standin POST_BUILD COMMAND ${CMAKE_COMMAND} -E
  create_symlink ${soname} $<TARGET_FILE_DIR:standin>/libcuda.so.1)

add_executable(on-standin EXCLUDE_FROM_ALL StandIn/Program.cpp)
set_target_properties(on-standin PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bin)
target_link_libraries(on-standin PRIVATE standin pthread)
target_compile_options(on-standin PRIVATE -O0)
add_dependencies(test-programs on-standin)
