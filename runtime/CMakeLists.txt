add_subdirectory(mpi)

# The recorder, which the driver loads into a user's program. It needs the
# CUPTI of CUDA 12.4 or later; everything else is built without it.
find_path(GPUFEAT_CUPTI_INCLUDE_DIR cupti.h
  HINTS ${GPUFEAT_CUDA_DIR}/include ${GPUFEAT_CUDA_DIR}/extras/CUPTI/include)
find_library(GPUFEAT_CUPTI_LIBRARY cupti PATH_SUFFIXES lib64 lib
  HINTS ${GPUFEAT_CUDA_DIR} ${GPUFEAT_CUDA_DIR}/extras/CUPTI)
if(GPUFEAT_CUDA_DIR AND GPUFEAT_CUPTI_INCLUDE_DIR AND GPUFEAT_CUPTI_LIBRARY)
  file(STRINGS ${GPUFEAT_CUDA_DIR}/include/cuda.h version
    REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT version GREATER_EQUAL 12040)
  message(WARNING "No CUPTI of CUDA 12.4 or later was found, so the recorder is "
    "not built. Set GPUFEAT_CUDA_DIR to a toolkit that has it.")
  return()
endif()

add_library(gpufeat_cupti_headers INTERFACE)
target_include_directories(gpufeat_cupti_headers SYSTEM INTERFACE
  ${GPUFEAT_CUPTI_INCLUDE_DIR} ${GPUFEAT_CUDA_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(gpufeat-recorder MODULE ${sources})
target_include_directories(gpufeat-recorder PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpufeat-recorder PRIVATE gpufeat_cupti_headers
  ${GPUFEAT_CUPTI_LIBRARY} ${CMAKE_DL_LIBS} pthread)
# It brings its own C++ library, hidden, since the program's may be any.
# Its path to CUPTI yields to LD_LIBRARY_PATH.
target_link_options(gpufeat-recorder PRIVATE -static-libstdc++
  LINKER:--exclude-libs,ALL,--gc-sections,--enable-new-dtags,-z,nodelete)
set_target_properties(gpufeat-recorder PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpufeat-recorder LIBRARY DESTINATION lib)

add_library(bare-tracer MODULE EXCLUDE_FROM_ALL benchmark/BareTracer.cpp)
target_link_libraries(bare-tracer PRIVATE gpufeat_cupti_headers
  ${GPUFEAT_CUPTI_LIBRARY})
