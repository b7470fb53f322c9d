# The library that predicts. It knows nothing of LLVM, CUDA or XGBoost.
file(GLOB sources CONFIGURE_DEPENDS
  support/*.cpp report/*.cpp launch/*.cpp device/*.cpp execute/*.cpp
  features/*.cpp limits/*.cpp predict/*.cpp sites/*.cpp table/*.cpp
  answer/*.cpp plan/*.cpp machine/*.cpp recording/*.cpp explain/*.cpp
  advice/*.cpp tune/*.cpp roofline/*.cpp offload/*.cpp scaling/*.cpp study/trained/*.cpp)
add_library(gpufeat_models STATIC ${sources})
target_include_directories(gpufeat_models PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(gpufeat_models
  PUBLIC nlohmann_json::nlohmann_json fmt::fmt-header-only Threads::Threads)
# The C++ runtime has a demangler that can be stopped, but exports it only here.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libsupc++.a
  OUTPUT_VARIABLE runtimeArchive OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_AR} xo ${runtimeArchive} cp-demangle.o
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
target_sources(gpufeat_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cp-demangle.o)
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(gpufeat_models PRIVATE Eigen3::Eigen)
include(device/Embed.cmake)

# The same launch gives the same answer whichever vector unit works it out.
target_compile_options(gpufeat_models PRIVATE
  -ffp-contract=off -fno-math-errno -fno-trapping-math)
set(bundledModel ${CMAKE_CURRENT_SOURCE_DIR}/data/model/model.cbor)
set_source_files_properties(predict/ModelFile.cpp PROPERTIES
  COMPILE_DEFINITIONS GPUFEAT_BUNDLED_MODEL="${bundledModel}"
  OBJECT_DEPENDS ${bundledModel})

# The library that learns. Only training and evaluation link it.
find_path(XGBOOST_INCLUDE_DIR xgboost/c_api.h REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_path(LIBSVM_INCLUDE_DIR svm.h PATH_SUFFIXES libsvm REQUIRED)
find_library(LIBSVM_LIBRARY svm REQUIRED)
file(GLOB learnSources CONFIGURE_DEPENDS learn/*.cpp study/*.cpp)
add_library(gpufeat_learning STATIC ${learnSources})
target_include_directories(gpufeat_learning
  SYSTEM PRIVATE ${XGBOOST_INCLUDE_DIR} ${LIBSVM_INCLUDE_DIR})
target_link_libraries(gpufeat_learning
  PUBLIC gpufeat_models PRIVATE Eigen3::Eigen ${XGBOOST_LIBRARY} ${LIBSVM_LIBRARY})

add_subdirectory(api)
