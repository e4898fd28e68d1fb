cmake_minimum_required(VERSION 4.4)
project(monte_carlo CXX)

if(NOT TARGET peergrid::peergrid)
  find_package(peergrid REQUIRED)
endif()

peergrid_add_tasks(monte_carlo_tasks monte_carlo_tasks.cpp)
add_executable(monte_carlo monte_carlo.cpp)
target_link_libraries(monte_carlo PRIVATE monte_carlo_tasks peergrid::peergrid)
