# The installed tree and its package. Every part finds the others by a relative
# path, so the tree can be moved.
set(here ${CMAKE_CURRENT_LIST_DIR})
add_executable(gpufeat::gpufeat ALIAS gpufeat)
install(TARGETS gpufeat gpufeat_api EXPORT gpufeat
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
if(TARGET gpufeat_plugin)
  add_library(gpufeat::plugin ALIAS gpufeat_plugin)
  set_target_properties(gpufeat_plugin PROPERTIES EXPORT_NAME plugin
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS gpufeat_plugin EXPORT gpufeat LIBRARY DESTINATION lib)
endif()
set_target_properties(gpufeat gpufeat-learn PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpufeat-learn RUNTIME DESTINATION bin)
install(FILES plugin/openacc/include/openacc.h DESTINATION lib/gpufeat/openacc)
install(DIRECTORY utils/gpufeat/compile/nvcc DESTINATION lib/gpufeat)
install(DIRECTORY models/data/ DESTINATION share/gpufeat)
install(DIRECTORY docs/ DESTINATION share/doc/gpufeat)
install(FILES utils/api/gpufeat.h DESTINATION include)
install(FILES ${here}/completion/gpufeat.sh RENAME gpufeat
  DESTINATION share/bash-completion/completions)
install(FILES ${here}/completion/_gpufeat DESTINATION share/zsh/site-functions)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(gpufeatConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
configure_file(${here}/gpufeat.pc.in gpufeat.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gpufeat.pc DESTINATION lib/pkgconfig)
install(EXPORT gpufeat NAMESPACE gpufeat:: FILE gpufeatTargets.cmake
  DESTINATION lib/cmake/gpufeat)
install(FILES ${here}/gpufeatConfig.cmake ${here}/gpufeatAnalyze.cmake
  ${PROJECT_BINARY_DIR}/gpufeatConfigVersion.cmake
  DESTINATION lib/cmake/gpufeat)

# For FetchContent and add_subdirectory.
include(${here}/gpufeatAnalyze.cmake)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME
    gpufeat-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
