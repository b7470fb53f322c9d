# The stand-in for CUDA's runtime and driver, which `gpufeat run` preloads.

# Lists of what CUDA's headers declare, as macro calls.
set(lists ${CMAKE_CURRENT_BINARY_DIR}/lists)
set(api)
foreach(header cuda_runtime_api.h cuda.h cuda_gl_interop.h cuda_egl_interop.h
    cuda_vdpau_interop.h cudaProfiler.h driver_types.h)
  if(EXISTS ${GPUFEAT_CUDA_DIR}/include/${header})
    file(READ ${GPUFEAT_CUDA_DIR}/include/${header} text)
    string(APPEND api "${text}")
  endif()
endforeach()
set(name "cu[A-Za-z0-9_]+")

string(REGEX MATCHALL "\n +(cuda(Success|Error[A-Za-z0-9]+)|CUDA_(SUCCESS|ERROR_[A-Z0-9_]+)) *="
  errors "${api}")
list(TRANSFORM errors REPLACE "\n +([A-Za-z0-9_]+) *=" "GPUFEAT_ERROR(\\1)\n")

string(REGEX MATCHALL "CUDA(RT)?API[ \n]+${name} *\\(" functions "${api}")
list(TRANSFORM functions REPLACE ".*API[ \n]+(${name}).*" "\\1")
string(REGEX MATCHALL "#define +${name} +(__CUDA[A-Z_]+\\()?${name}" macros "${api}")
set(renamed)
set(perThread)
foreach(macro ${macros})
  string(REGEX MATCH "(${name}) +(__CUDA[A-Z_]*(_PT..)\\()?(${name})" macro ${macro})
  set(plain ${CMAKE_MATCH_1})
  set(symbol ${CMAKE_MATCH_4})
  string(TOLOWER "${CMAKE_MATCH_3}" suffix)
  if(NOT symbol MATCHES "^${plain}")
    continue()
  endif()
  list(APPEND functions ${symbol})
  list(APPEND renamed "GPUFEAT_RENAMED(${plain}, ${symbol})\n")
  if(suffix AND api MATCHES "API[ \n]+${plain} *\\(([^;]*);")
    string(REGEX MATCHALL "," commas "${CMAKE_MATCH_1}")
    list(LENGTH commas last)
    set(parameters)
    set(arguments)
    foreach(index RANGE ${last})
      list(APPEND parameters "GPUFEAT_PARAMETER(${plain}, ${index}) a${index}")
      list(APPEND arguments a${index})
    endforeach()
    list(JOIN parameters ", " parameters)
    list(JOIN arguments ", " arguments)
    list(APPEND perThread
      "GPUFEAT_PER_THREAD(${plain}, ${symbol}${suffix}, (${parameters}), (${arguments}))\n")
  endif()
endforeach()
list(FILTER functions EXCLUDE REGEX "_pt(sz|ds)$")
list(TRANSFORM functions REPLACE ".+" "GPUFEAT_FUNCTION(\\0)\n")

foreach(pair errors:Errors functions:Functions renamed:Renamed perThread:PerThread)
  string(REPLACE ":" ";" pair ${pair})
  list(POP_FRONT pair lines file)
  list(REMOVE_DUPLICATES ${lines})
  list(JOIN ${lines} "" text)
  file(CONFIGURE OUTPUT ${lists}/Cuda${file}.inc CONTENT "${text}" @ONLY)
endforeach()

gpufeat_layer(cudart TYPE SHARED USES emulator log STYLE cool
  FOLDERS objects modules session cudart driver missing)
target_include_directories(gpufeat_cudart SYSTEM PRIVATE
  ${GPUFEAT_CUDA_DIR}/include ${lists})
target_link_libraries(gpufeat_cudart PRIVATE ${CMAKE_DL_LIBS})
# With the real runtime's soname, it keeps that from being loaded at all. Like
# the recorder, it brings its own C++ library, hidden.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/cudart/exports.map)
target_link_options(gpufeat_cudart PRIVATE -static-libstdc++
  LINKER:-soname,libcudart.so.13,--version-script=${exports},--wrap=__cxa_atexit
  LINKER:--exclude-libs,ALL,--gc-sections,--as-needed,-Bsymbolic,-z,nodelete,-z,defs)
set_target_properties(gpufeat_cudart PROPERTIES OUTPUT_NAME gpufeat-cudart
  NO_SONAME ON INSTALL_RPATH_USE_LINK_PATH ON LINK_DEPENDS ${exports})
install(TARGETS gpufeat_cudart LIBRARY DESTINATION lib)

# The loader knows a file that it has loaded, by whatever name it is asked for.
set(links ${PROJECT_BINARY_DIR}/lib/gpufeat/stand-in)
file(MAKE_DIRECTORY ${links})
foreach(link libcudart.so libcudart.so.12 libcudart.so.13 libcuda.so libcuda.so.1)
  file(CREATE_LINK ../../libgpufeat-cudart.so ${links}/${link} SYMBOLIC)
endforeach()
install(DIRECTORY ${links} DESTINATION lib/gpufeat)
