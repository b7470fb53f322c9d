# The PMPI library, which `gpufeat record` preloads. It is built without an MPI,
# and serves whichever one the program brings.
add_library(gpufeat-mpi MODULE Functions.cpp Library.cpp Observer.cpp ../Log.cpp)
target_include_directories(gpufeat-mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpufeat-mpi PRIVATE ${CMAKE_DL_LIBS})
# Nothing but MPI's functions may come between a program and its libraries.
target_link_options(gpufeat-mpi PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections)
# What a program's error handler throws must pass without our own unwinder.
set_source_files_properties(Functions.cpp PROPERTIES
  COMPILE_OPTIONS -fno-exceptions)
install(TARGETS gpufeat-mpi LIBRARY DESTINATION lib)
