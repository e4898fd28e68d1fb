cmake_minimum_required(VERSION 4.4)
project(sum CXX)

# An installed peergrid; or with -DPEERGRID_GIT=URL, one that is fetched and built here.
if(PEERGRID_GIT)
  include(FetchContent)
  FetchContent_Declare(peergrid GIT_REPOSITORY ${PEERGRID_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(peergrid)
elseif(NOT TARGET peergrid::peergrid)
  find_package(peergrid REQUIRED)
endif()

peergrid_add_tasks(sum_tasks sum_tasks.cpp)
add_executable(sum sum.cpp)
target_link_libraries(sum PRIVATE sum_tasks peergrid::peergrid)
