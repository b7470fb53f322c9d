# The layers of the code. docs/architecture.md says what each holds.

option(GPUFEAT_UNITY "Compile each folder as one file" ON)

# gpufeat_layer(NAME FOLDERS folder... [USES layer...] [HEADERS_OF layer...]
#               [TYPE type] [STYLE style])
#
# Makes the target gpufeat_NAME from the sources in FOLDERS. A folder may include
# itself, the folders before it, and those of the layers that it uses; any other
# include fails the build. A layer can only use one that is already declared, so
# no cycle can be written down. HEADERS_OF allows the includes without linking.
#
# STYLE names a precompiled header with its optimisation: see gpufeat_style.
function(gpufeat_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TYPE;STYLE" "FOLDERS;USES;HEADERS_OF")
  set(target gpufeat_${name})
  if(NOT arg_TYPE)
    set(arg_TYPE STATIC)
  endif()
  add_library(${target} ${arg_TYPE})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})

  set(visible)
  foreach(layer ${arg_USES} ${arg_HEADERS_OF})
    get_target_property(folders gpufeat_${layer} GPUFEAT_VISIBLE_FOLDERS)
    list(APPEND visible ${folders})
  endforeach()
  list(REMOVE_DUPLICATES visible)
  list(TRANSFORM arg_USES PREPEND gpufeat_)
  if(arg_TYPE STREQUAL STATIC)
    target_link_libraries(${target} PUBLIC ${arg_USES})
  else()
    target_link_libraries(${target} PRIVATE ${arg_USES})
  endif()

  foreach(folder ${arg_FOLDERS})
    cmake_path(ABSOLUTE_PATH folder NORMALIZE OUTPUT_VARIABLE path)
    file(GLOB files CONFIGURE_DEPENDS ${path}/*.cpp ${path}/*.h)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${path})
    list(APPEND visible ${folder})
    list(JOIN visible "," allowed)
    string(MAKE_C_IDENTIFIER ${folder} stamp)
    set(check ${PROJECT_SOURCE_DIR}/utils/toolchain/CheckIncludes.cmake)
    add_custom_command(OUTPUT ${stamp}.checked DEPENDS ${files} ${check}
      COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DALLOWED=${allowed}
              -DROOT=${PROJECT_SOURCE_DIR} -P ${check}
      COMMAND ${CMAKE_COMMAND} -E touch ${stamp}.checked
      COMMENT "Checking the includes of ${folder}" VERBATIM)
    target_sources(${target} PRIVATE ${files} ${stamp}.checked)
    set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${stamp})
    # A file that opens a namespace of gpufeat's would open it for the others.
    foreach(file ${files})
      file(STRINGS ${file} opens REGEX "^using namespace (offload|scaling)")
      if(opens)
        set_source_files_properties(${file} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
      endif()
    endforeach()
  endforeach()
  # Each folder is compiled as one file, which instantiates its templates once.
  set_target_properties(${target} PROPERTIES GPUFEAT_VISIBLE_FOLDERS "${visible}"
    UNITY_BUILD ${GPUFEAT_UNITY} UNITY_BUILD_MODE GROUP)
  if(arg_STYLE)
    gpufeat_use_style(${target} ${arg_STYLE})
  endif()
endfunction()

# gpufeat_style(NAME [OPTIONS option...] HEADERS header...)
#
# Headers that are compiled once, and the options that every file which uses them
# must share.
function(gpufeat_style name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;HEADERS")
  file(CONFIGURE OUTPUT style_${name}.cpp CONTENT "")
  add_library(gpufeat_style_${name} OBJECT EXCLUDE_FROM_ALL
    ${CMAKE_CURRENT_BINARY_DIR}/style_${name}.cpp)
  target_link_libraries(gpufeat_style_${name} PRIVATE gpufeat_libraries)
  target_compile_options(gpufeat_style_${name} PRIVATE ${arg_OPTIONS})
  target_precompile_headers(gpufeat_style_${name} PRIVATE ${arg_HEADERS})
  set_target_properties(gpufeat_style_${name} PROPERTIES
    GPUFEAT_OPTIONS "${arg_OPTIONS}")
endfunction()

function(gpufeat_use_style target name)
  get_target_property(options gpufeat_style_${name} GPUFEAT_OPTIONS)
  target_compile_options(${target} PRIVATE ${options})
  target_precompile_headers(${target} REUSE_FROM gpufeat_style_${name})
endfunction()
