# peergrid_layer(FOLDER [USES layer-or-library...])
#
# Makes the static library peergrid_FOLDER from the .cpp files of FOLDER. Its headers are visible,
# as "FOLDER/name.hpp", only to the layers that use it, so a wrong include fails the build.
function(peergrid_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  set(target peergrid_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden)

  set(view ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${view}>)

  foreach(used IN LISTS arg_USES)
    if(TARGET peergrid_${used})
      set(used peergrid_${used})
    endif()
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
endfunction()
