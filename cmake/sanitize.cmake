# PEERGRID_SANITIZE=address is ASan with UBSan, and the fuzzer; thread is TSan. Both need Clang.
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fno-sanitize-recover=all)
add_compile_definitions(PEERGRID_SANITIZED _GLIBCXX_ASSERTIONS)
if(PEERGRID_SANITIZE STREQUAL address)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link
                      -fno-sanitize-coverage=stack-depth)
  add_link_options(-fsanitize=address,undefined)
else()
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

add_library(sanitizer_options OBJECT tests/support/sanitizer_options.cpp)
target_compile_definitions(sanitizer_options PRIVATE REPORTS_DIR="${PROJECT_BINARY_DIR}/reports")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reports)
link_libraries("$<BUILD_INTERFACE:$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:sanitizer_options>>>")
