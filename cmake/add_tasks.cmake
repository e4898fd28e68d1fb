# peergrid_add_tasks(NAME SOURCE...) builds libNAME.so, a function library.
function(peergrid_add_tasks name)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PUBLIC peergrid::task)
  # A symbol that nothing defines should fail here, not on a worker.
  # A sanitizer's own are in the program.
  if(NOT PEERGRID_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
