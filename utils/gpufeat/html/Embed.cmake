# Compiles Plotly and the page's own scripts into the views, so that the command
# needs no file beside it. conda-forge and Debian name the library differently.
foreach(prefix ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH})
  file(GLOB folders ${prefix}/lib/python3*/*-packages/plotly/package_data)
  list(APPEND plotlyFolders ${folders} ${prefix}/share/python3-plotly)
endforeach()
find_file(GPUFEAT_PLOTLY NAMES plotly.min.js plotly.js HINTS ${plotlyFolders}
  DOC "Plotly's JavaScript bundle, version 2 or later" REQUIRED)
file(GLOB pageFiles html/*.js html/*.css html/*.html)
set_source_files_properties(html/Page.cpp PROPERTIES
  COMPILE_DEFINITIONS
    "GPUFEAT_PLOTLY=\"${GPUFEAT_PLOTLY}\";GPUFEAT_HTML_DIR=\"${CMAKE_CURRENT_LIST_DIR}\""
  OBJECT_DEPENDS "${GPUFEAT_PLOTLY};${pageFiles}")
