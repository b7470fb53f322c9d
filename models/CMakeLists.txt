# The libraries that predict and that learn. They know nothing of LLVM or CUDA.
find_package(Eigen3 REQUIRED NO_MODULE)

gpufeat_layer(base FOLDERS base STYLE hot)
target_link_libraries(gpufeat_base PUBLIC gpufeat_libraries)

gpufeat_layer(formats USES base STYLE hot FOLDERS
  formats/program formats/launch formats/report formats/hardware
  formats/recording)

gpufeat_layer(code USES formats STYLE hot FOLDERS
  code/semantics code/ptx code/source code/binary code/assembly)
foreach(library elf:gelf.h lz4:lz4.h zstd:zstd.h)
  string(REPLACE ":" ";" library ${library})
  list(POP_FRONT library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_include_directories(gpufeat_code SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
  target_link_libraries(gpufeat_code PRIVATE ${${name}_LIBRARY})
endforeach()

gpufeat_layer(kernel USES formats STYLE hot FOLDERS
  kernel/plan kernel/execute kernel/features kernel/bounds kernel/predict
  kernel/methods kernel/dump)
target_link_libraries(gpufeat_kernel PRIVATE Eigen3::Eigen)

gpufeat_layer(launches USES kernel STYLE hot FOLDERS
  launches/sites launches/openacc launches/input launches/answer)
find_path(zip_INCLUDE_DIR zip.h REQUIRED)
find_library(zip_LIBRARY zip REQUIRED)
target_include_directories(gpufeat_launches SYSTEM PRIVATE ${zip_INCLUDE_DIR})
target_link_libraries(gpufeat_launches PRIVATE ${zip_LIBRARY})

gpufeat_layer(emulator USES code launches STYLE hot FOLDERS
  emulator/memory emulator/instructions emulator/grid emulator/gpu)

gpufeat_layer(analyses USES launches STYLE hot FOLDERS
  analyses/explain analyses/advice analyses/tune analyses/diff analyses/roofline
  analyses/offload analyses/scaling)
target_link_libraries(gpufeat_analyses PRIVATE Eigen3::Eigen)

find_path(XGBOOST_INCLUDE_DIR xgboost/c_api.h REQUIRED)
find_library(XGBOOST_LIBRARY xgboost REQUIRED)
find_path(LIBSVM_INCLUDE_DIR svm.h PATH_SUFFIXES libsvm REQUIRED)
find_library(LIBSVM_LIBRARY svm REQUIRED)
gpufeat_layer(training FOLDERS training/fit training/study USES analyses STYLE hot)
target_include_directories(gpufeat_training
  SYSTEM PRIVATE ${XGBOOST_INCLUDE_DIR} ${LIBSVM_INCLUDE_DIR})
target_link_libraries(gpufeat_training
  PRIVATE Eigen3::Eigen ${XGBOOST_LIBRARY} ${LIBSVM_LIBRARY})

# The bundled devices, systems and model are compiled in.
include(formats/hardware/Embed.cmake)
set(bundledModel ${CMAKE_CURRENT_SOURCE_DIR}/data/model/model.cbor)
set_source_files_properties(kernel/predict/ModelFile.cpp PROPERTIES
  COMPILE_DEFINITIONS GPUFEAT_BUNDLED_MODEL="${bundledModel}"
  OBJECT_DEPENDS ${bundledModel})
