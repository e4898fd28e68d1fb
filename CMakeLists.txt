cmake_minimum_required(VERSION 4.4)
project(peergrid VERSION 0.1.0 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "peergrid needs GCC 16, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}; name another with CXX, in a new build folder")
endif()

option(PEERGRID_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(PEERGRID_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2) # in a project that has chosen nothing
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers
                    $<$<BOOL:${PEERGRID_WERROR}>:-Werror>)

if(PEERGRID_SANITIZE)
  include(cmake/sanitize.cmake)
endif()
include(cmake/libraries.cmake)
include(cmake/layer.cmake)
include(cmake/add_tasks.cmake)

add_subdirectory(schema)
add_subdirectory(framework)
add_subdirectory(roles)
add_subdirectory(apps)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
if(PEERGRID_TESTS)
  enable_testing()
  foreach(example sum render monte_carlo)
    add_subdirectory(examples/${example})
  endforeach()
  add_subdirectory(tests)
endif()
