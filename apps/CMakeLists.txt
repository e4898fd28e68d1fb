peergrid_layer(sim USES node client)
peergrid_layer(json USES rows)
peergrid_layer(pool USES client)
peergrid_layer(dashboard USES client json ${EVHTTP_LIBRARY} ${EVENT_LIBRARY})

# The dashboard's page goes into the program. Its scripts are one, in this order.
set(page_scripts dom format state jobs peers index timeline job main)
list(TRANSFORM page_scripts REPLACE ".+" "dashboard/page/\\0.js")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_scripts}
             dashboard/page/page.html dashboard/page/page.css)
foreach(file IN LISTS page_scripts)
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
file(READ dashboard/page/page.css style)
file(READ dashboard/page/page.html html)
file(CONFIGURE OUTPUT page.js CONTENT "@script@" @ONLY) # for the linter
configure_file(dashboard/page/page_text.cpp.in page_text.cpp @ONLY)
target_sources(peergrid_dashboard PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_text.cpp)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(peergrid_cli ${sources})
target_link_libraries(peergrid_cli PRIVATE peergrid_dashboard peergrid_peer peergrid_pool peergrid_sim
                      ${CSV_LIBRARY})
# The archive and the pools put libraries beside it. Unlike RUNPATH, RPATH also finds theirs.
set_target_properties(peergrid_cli PROPERTIES OUTPUT_NAME peergrid PEERGRID_STARTS_QUICKLY ON
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/peergrid")
target_link_options(peergrid_cli PRIVATE LINKER:--disable-new-dtags)
