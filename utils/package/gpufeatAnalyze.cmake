# gpufeat_analyze(<target> [OUTPUT_DIRECTORY <dir>] [EXCLUDE_FROM_ALL])
#
# Adds the target <target>-gpufeat, which keeps a report of each CUDA source of
# <target> in <dir>, by default gpufeat/<target> in the build tree. Call it once
# the target has all its sources.
#
# Each report is a build step of its own that follows its object file. So it is
# redone exactly when the object is, whether a compiler or a cache made that.
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

function(gpufeat_analyze target)
  cmake_parse_arguments(PARSE_ARGV 1 arg EXCLUDE_FROM_ALL OUTPUT_DIRECTORY "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "gpufeat_analyze: unknown ${arg_UNPARSED_ARGUMENTS}")
  endif()
  set(folder ${CMAKE_BINARY_DIR}/gpufeat/${target})
  if(arg_OUTPUT_DIRECTORY)
    cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY
      BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_VARIABLE folder)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  _gpufeat_cuda_sources(${target} sources)

  set(names)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    list(APPEND names ${name})
  endforeach()
  list(REMOVE_DUPLICATES names)
  # A source that has left the target must not leave its report behind.
  file(GLOB stepFolders ${folder}/*/.gpufeat)
  foreach(stepFolder IN LISTS stepFolders)
    cmake_path(GET stepFolder PARENT_PATH stepFolder)
    cmake_path(GET stepFolder FILENAME step)
    if(NOT step IN_LIST names)
      file(REMOVE_RECURSE ${stepFolder})
    endif()
  endforeach()

  set(marks)
  foreach(step IN LISTS names)
    _gpufeat_add_step(${target} ${folder}/${step} ${step} "${sources}")
    list(APPEND marks ${folder}/${step}/.gpufeat/done)
  endforeach()
  if(NOT arg_EXCLUDE_FROM_ALL)
    set(all ALL)
  else()
    set(all)
  endif()
  add_custom_target(${target}-gpufeat ${all} DEPENDS ${marks})
  add_dependencies(${target}-gpufeat ${target})
endfunction()

function(_gpufeat_cuda_sources target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  set(found)
  foreach(source IN LISTS sources)
    if(source MATCHES "^\\$<")
      continue()
    endif()
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base} NORMALIZE)
    get_source_file_property(language ${source}
      TARGET_DIRECTORY ${target} LANGUAGE)
    if(language STREQUAL "CUDA" OR source MATCHES "\\.cu$")
      list(APPEND found ${source})
    endif()
  endforeach()
  if(NOT found)
    message(WARNING "gpufeat_analyze: ${target} has no CUDA source")
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# One step for the sources with this file name.
function(_gpufeat_add_step target folder wanted sources)
  set(hints)
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    if(name STREQUAL wanted AND EXISTS ${source}.hints)
      list(APPEND hints ${source}.hints)
    endif()
  endforeach()
  string(REGEX REPLACE "[^A-Za-z0-9_]" "." pattern "${wanted}")
  set(objects "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,/${pattern}[.]o($|[.])>")
  set(plugin)
  if(TARGET gpufeat_plugin)
    set(plugin gpufeat_plugin)
  endif()
  # A file that cannot be analysed says why, and does not fail the build.
  add_custom_command(OUTPUT ${folder}/.gpufeat/done
    COMMAND gpufeat::gpufeat analyze --quiet -p ${CMAKE_BINARY_DIR} -o ${folder}
            --objects "${objects}"
            && ${CMAKE_COMMAND} -E touch ${folder}/.gpufeat/done
            || ${CMAKE_COMMAND} -E true
    DEPENDS "${objects}" ${hints} gpufeat::gpufeat ${plugin}
    COMMENT "Analysing ${wanted} with gpufeat"
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

cmake_policy(POP)
