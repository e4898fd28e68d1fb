# The program with its manual page and completions, the headers, and the CMake package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(peergrid_cli PROPERTIES EXPORT_NAME program)
set_target_properties(peergrid_api PROPERTIES EXPORT_NAME peergrid)
set_target_properties(peergrid_task PROPERTIES EXPORT_NAME task)
install(TARGETS peergrid_cli EXPORT peergrid COMPONENT program)

# The program writes these from its own list of commands.
function(peergrid_install_printed path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  get_filename_component(folder ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${file} COMMAND peergrid_cli ${ARGN} > ${file} DEPENDS peergrid_cli)
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT program)
  set(printed ${printed} ${file} PARENT_SCOPE)
endfunction()
peergrid_install_printed(man/man1/peergrid.1 manual)
peergrid_install_printed(bash-completion/completions/peergrid completions bash)
peergrid_install_printed(zsh/vendor-completions/_peergrid completions zsh)
peergrid_install_printed(fish/vendor_completions.d/peergrid.fish completions fish)
add_custom_target(peergrid_printed ALL DEPENDS ${printed})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS
        COMPONENT program)

set(client api task client files home index rows transfer group net core os schema)
list(TRANSFORM client PREPEND peergrid_)
install(TARGETS ${client} EXPORT peergrid ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/peergrid)
install(DIRECTORY framework/include/peergrid TYPE INCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/peergrid)
install(EXPORT peergrid NAMESPACE peergrid:: FILE targets.cmake DESTINATION ${package})
write_basic_package_version_file(peergrid-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/peergrid-config.cmake cmake/add_tasks.cmake
              ${PROJECT_BINARY_DIR}/peergrid-config-version.cmake DESTINATION ${package})
