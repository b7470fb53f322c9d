# Fails where a file of ROOT/FOLDER includes one from a folder that is not in
# ALLOWED, or a header of LLVM or CUDA outside the part that may use it.
cmake_minimum_required(VERSION 3.25)
string(REPLACE "," ";" allowed ${ALLOWED})
file(GLOB files RELATIVE ${ROOT} ${ROOT}/${FOLDER}/*.cpp ${ROOT}/${FOLDER}/*.h)
foreach(file ${files})
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include")
  foreach(line ${lines})
    string(REGEX MATCH "[<\"]([^>\"]*)" header "${line}")
    set(header ${CMAKE_MATCH_1})
    cmake_path(GET header PARENT_PATH folder)
    if(header MATCHES "^(models|plugin|runtime|test|utils)/|\\.\\./")
      if(NOT folder IN_LIST allowed)
        message(SEND_ERROR "${file} includes ${header}, but ${FOLDER} may not "
          "use ${folder}. See docs/architecture.md.")
      endif()
    elseif((header MATCHES "^(llvm|clang)/" AND NOT FOLDER MATCHES "^plugin/") OR
           (header MATCHES "^(cuda|cupti)" AND NOT FOLDER MATCHES "^runtime/"))
      message(SEND_ERROR "${file} includes ${header}, which ${FOLDER} must "
        "build without.")
    endif()
  endforeach()
endforeach()
