set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS *.capnp)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME)
  list(APPEND sources ${generated}/schema/${name}.c++)
  list(APPEND headers ${generated}/schema/${name}.h)
endforeach()

add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND ${CAPNP_PROGRAM} compile -oc++:${generated} --src-prefix=${PROJECT_SOURCE_DIR} ${schemas}
  DEPENDS ${schemas}
  VERBATIM)
add_custom_target(peergrid_generate DEPENDS ${headers})

add_library(peergrid_schema STATIC ${sources})
add_dependencies(peergrid_schema peergrid_generate)
set_target_properties(peergrid_schema PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(peergrid_schema SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(peergrid_schema PUBLIC ${CAPNP_LIBRARY} ${KJ_LIBRARY})
# No reflection is used, and leaving it out makes every includer lighter.
target_compile_definitions(peergrid_schema PUBLIC CAPNP_LITE=1)
target_compile_options(peergrid_schema PUBLIC
  "$<BUILD_INTERFACE:SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/capnp_fix.hpp>")
