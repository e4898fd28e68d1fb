add_library(peergrid_task INTERFACE)
add_library(peergrid::task ALIAS peergrid_task)
target_include_directories(peergrid_task INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(peergrid_task INTERFACE cxx_std_23)
target_link_libraries(peergrid_task INTERFACE nlohmann_json::nlohmann_json)

# Without I/O. Roles use only these.
peergrid_layer(core USES task schema ${FMT_LIBRARY} OpenSSL::Crypto ${ZSTD_LIBRARY})
peergrid_layer(group USES core)
peergrid_layer(index USES core)
peergrid_layer(sites USES group)
peergrid_layer(transfer USES group)

# The real world.
peergrid_layer(os)
peergrid_layer(net USES core os OpenSSL::SSL Threads::Threads)
peergrid_layer(store USES net ${SQLITE_LIBRARY} ZLIB::ZLIB Threads::Threads)
peergrid_layer(home USES net)
peergrid_layer(rows USES core os)
peergrid_layer(files USES core os)
peergrid_layer(machine USES core os ${HWLOC_LIBRARY} ${CMAKE_DL_LIBS})
peergrid_layer(exec USES files machine net rows ${CMAKE_DL_LIBS})
if(PEERGRID_SANITIZE STREQUAL thread)
  # TSan takes every clone() for a fork, and so spoils the memory that a starting command shares with
  # its runner. It does not watch glibc's other name for that call.
  set_source_files_properties(exec/command_executor.cpp PROPERTIES COMPILE_OPTIONS
                              "-Dclone=__clone;-fno-sanitize=thread")
endif()
peergrid_layer(client USES index transfer files home rows ${CMAKE_DL_LIBS})

# What users link: the public headers, and none of the layers' own.
add_library(peergrid_api INTERFACE)
add_library(peergrid::peergrid ALIAS peergrid_api)
target_link_libraries(peergrid_api INTERFACE peergrid_task $<LINK_ONLY:peergrid_client>)
target_compile_definitions(peergrid_api INTERFACE
  "$<BUILD_INTERFACE:PEERGRID_PROGRAM=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/peergrid\">")
add_dependencies(peergrid_api peergrid_cli)
