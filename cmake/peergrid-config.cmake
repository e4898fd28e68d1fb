# find_package(peergrid) gives peergrid::peergrid, peergrid::task and peergrid_add_tasks().
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(OpenSSL 3)
find_dependency(fmt)
find_dependency(nlohmann_json 3.10)

include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/add_tasks.cmake)
# Grid::local() starts this program.
set_property(TARGET peergrid::peergrid PROPERTY INTERFACE_COMPILE_DEFINITIONS
             "PEERGRID_PROGRAM=\"$<TARGET_FILE:peergrid::program>\"")
