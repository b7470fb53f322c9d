# It shares the layout of a recording with the library, and links none of that.
gpufeat_layer(log FOLDERS log HEADERS_OF formats)

# The PMPI library, which `gpufeat record` preloads. It is built without an MPI,
# and serves whichever one the program brings.
gpufeat_layer(mpi TYPE MODULE FOLDERS mpi USES log)
set_target_properties(gpufeat_mpi PROPERTIES OUTPUT_NAME gpufeat-mpi)
target_link_libraries(gpufeat_mpi PRIVATE ${CMAKE_DL_LIBS})
# Nothing but MPI's functions may come between a program and its libraries.
target_link_options(gpufeat_mpi PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/mpi/exports.map,--gc-sections)
# What a program's error handler throws must pass without our own unwinder.
set_source_files_properties(mpi/Functions.cpp PROPERTIES
  COMPILE_OPTIONS -fno-exceptions)
install(TARGETS gpufeat_mpi LIBRARY DESTINATION lib)

if(GPUFEAT_CUDA_DIR AND EXISTS ${GPUFEAT_CUDA_DIR}/include/cuda.h)
  file(STRINGS ${GPUFEAT_CUDA_DIR}/include/cuda.h version
    REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(version GREATER_EQUAL 13000 AND NOT GPUFEAT_FUZZ)
  include(StandIn.cmake)
elseif(NOT GPUFEAT_FUZZ)
  message(WARNING "`gpufeat run` needs the headers of CUDA 13 to be built, and "
    "then runs programs of CUDA 12 too. Set GPUFEAT_CUDA_DIR to such a toolkit.")
endif()

# The recorder, which the driver loads into a user's program. It needs the
# CUPTI of CUDA 12.4 or later; everything else is built without it.
find_path(GPUFEAT_CUPTI_INCLUDE_DIR cupti.h
  HINTS ${GPUFEAT_CUDA_DIR}/include ${GPUFEAT_CUDA_DIR}/extras/CUPTI/include)
find_library(GPUFEAT_CUPTI_LIBRARY cupti PATH_SUFFIXES lib64 lib
  HINTS ${GPUFEAT_CUDA_DIR} ${GPUFEAT_CUDA_DIR}/extras/CUPTI)
if(NOT (GPUFEAT_CUPTI_INCLUDE_DIR AND GPUFEAT_CUPTI_LIBRARY AND
        version GREATER_EQUAL 12040))
  message(WARNING "No CUPTI of CUDA 12.4 or later was found, so the recorder is "
    "not built. Set GPUFEAT_CUDA_DIR to a toolkit that has it.")
  return()
endif()

add_library(gpufeat_cupti_headers INTERFACE)
target_include_directories(gpufeat_cupti_headers SYSTEM INTERFACE
  ${GPUFEAT_CUPTI_INCLUDE_DIR} ${GPUFEAT_CUDA_DIR}/include)

gpufeat_layer(recorder TYPE MODULE FOLDERS recorder USES log)
target_link_libraries(gpufeat_recorder PRIVATE gpufeat_cupti_headers
  ${GPUFEAT_CUPTI_LIBRARY} ${CMAKE_DL_LIBS} pthread)
# It brings its own C++ library, hidden, since the program's may be any.
# Its path to CUPTI yields to LD_LIBRARY_PATH.
target_link_options(gpufeat_recorder PRIVATE -static-libstdc++
  LINKER:--exclude-libs,ALL,--gc-sections,--enable-new-dtags,-z,nodelete)
set_target_properties(gpufeat_recorder PROPERTIES
  OUTPUT_NAME gpufeat-recorder INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gpufeat_recorder LIBRARY DESTINATION lib)

add_library(bare-tracer MODULE EXCLUDE_FROM_ALL benchmark/BareTracer.cpp)
target_link_libraries(bare-tracer PRIVATE gpufeat_cupti_headers
  ${GPUFEAT_CUPTI_LIBRARY})
