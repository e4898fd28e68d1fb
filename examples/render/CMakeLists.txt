cmake_minimum_required(VERSION 4.4)
project(render CXX)

if(NOT TARGET peergrid::peergrid)
  find_package(peergrid REQUIRED)
endif()

peergrid_add_tasks(render_tasks render_tasks.cpp)
add_executable(render render.cpp)
target_link_libraries(render PRIVATE render_tasks peergrid::peergrid)
