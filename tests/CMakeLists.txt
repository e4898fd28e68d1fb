find_package(doctest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                                            DOCTEST_CONFIG_USE_STD_HEADERS)

peergrid_add_tasks(test_tasks support/test_tasks.cpp)
add_library(not_tasks SHARED support/not_tasks.cpp)
peergrid_add_tasks(newer_tasks support/newer_tasks.cpp)
# It needs a library that no worker can find.
peergrid_add_tasks(needy_tasks support/test_tasks.cpp)
target_link_libraries(needy_tasks PRIVATE -Wl,--no-as-needed not_tasks)
set_target_properties(needy_tasks PROPERTIES SKIP_BUILD_RPATH ON)

add_library(faulty_file_system SHARED support/faulty_file_system.cpp)
add_library(fake_nvml SHARED support/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake_nvml)
# They are loaded into programs that have no sanitizer.
set_target_properties(faulty_file_system fake_nvml PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS ""
                      LINK_LIBRARIES "")

# Real processes, for the system tests and the benchmarks.
peergrid_layer(harness USES os peergrid::peergrid fmt::fmt)
target_compile_definitions(peergrid_harness PUBLIC BUILD_DIR="${PROJECT_BINARY_DIR}"
                                                   SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(peergrid_harness sum render monte_carlo test_tasks not_tasks newer_tasks
                 needy_tasks faulty_file_system fake_nvml)

# One program for each folder, and one CTest test for each of its files.
function(add_test_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main ${ARGN})
  # Their time goes into waiting and into the product, so optimizing them only slows the build.
  target_compile_options(${folder}_tests PRIVATE -O0)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    # A case that may be skipped is in a suite of its own, so that CTest reports just that case.
    file(READ ${source} text)
    string(REGEX MATCHALL "test_suite\\(\"[a-z_]+" suites "${text}")
    list(TRANSFORM suites REPLACE ".*\"" "")
    list(REMOVE_DUPLICATES suites)
    list(JOIN suites "," excluded)
    set(command ${folder}_tests --source-file=*/${name}.cpp)
    set(tests ${folder}/${name})
    add_test(NAME ${folder}/${name} COMMAND ${command} --test-suite-exclude=none,${excluded})
    foreach(suite IN LISTS suites)
      add_test(NAME ${folder}/${name}/${suite} COMMAND ${command} --test-suite=${suite})
      list(APPEND tests ${folder}/${name}/${suite})
    endforeach()
    set_tests_properties(${tests} PROPERTIES TIMEOUT 600 LABELS ${folder}
                         FAIL_REGULAR_EXPRESSION "test cases: +0 "
                         SKIP_REGULAR_EXPRESSION "SKIPPED:.*Status: SUCCESS")
  endforeach()
endfunction()

peergrid_layer(chaos USES sim)
add_executable(chaos support/chaos_main.cpp)
target_link_libraries(chaos PRIVATE peergrid_chaos)
add_test(NAME chaos/seeds COMMAND chaos 1 $<IF:$<BOOL:${PEERGRID_SANITIZE}>,100,1000>)
set_tests_properties(chaos/seeds PROPERTIES TIMEOUT 1200)

peergrid_layer(fuzz USES sim)
if(PEERGRID_SANITIZE STREQUAL address)
  add_executable(fuzzer support/fuzz_main.cpp)
  target_link_libraries(fuzzer PRIVATE peergrid_fuzz -fsanitize=fuzzer)
else()
  # Only so that the linter knows how to read them.
  add_library(for_lint OBJECT EXCLUDE_FROM_ALL support/fuzz_main.cpp support/sanitizer_options.cpp)
  target_link_libraries(for_lint PRIVATE peergrid_fuzz)
  target_compile_definitions(for_lint PRIVATE REPORTS_DIR="")
endif()

add_test_folder(unit peergrid_sim peergrid_store peergrid_machine peergrid_pool peergrid_fuzz
                ${RAPIDCHECK_LIBRARY})
target_compile_definitions(unit_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_test_folder(scenario peergrid_chaos)
add_test_folder(system peergrid_harness peergrid_client test_tasks)
add_test_folder(services peergrid_harness)

add_test(NAME demo COMMAND ${PROJECT_SOURCE_DIR}/examples/sum/demo ${PROJECT_BINARY_DIR})
add_test(NAME demo/chaos COMMAND ${PROJECT_SOURCE_DIR}/examples/sum/demo ${PROJECT_BINARY_DIR} --chaos)
set_tests_properties(demo demo/chaos PROPERTIES TIMEOUT 120)

add_executable(soak soak/soak.cpp soak/customer.cpp)
target_link_libraries(soak PRIVATE peergrid_harness test_tasks)

file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
add_executable(bench ${sources})
target_link_libraries(bench PRIVATE peergrid_harness peergrid_net peergrid_sim peergrid_store test_tasks)
