# How the program takes its libraries:
#   quick   The small ones in their static form, since binding them is a fifth of a small
#           `peergrid run`. OpenSSL stays shared, to get the system's security updates.
#   shared  All shared, as a distribution wants it.
#   static  All but glibc and libudev inside it, to run anywhere.
set(PEERGRID_LINK quick CACHE STRING "How the program takes its libraries: quick, shared or static")
string(COMPARE EQUAL ${PEERGRID_LINK} static all_static)

set(OPENSSL_USE_STATIC_LIBS ${all_static})
set(ZLIB_USE_STATIC_LIBS ${all_static})
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

# Only the program takes the static form: users may link the client into a shared library.
function(peergrid_find_library variable name)
  find_library(${variable}_SHARED ${name} REQUIRED)
  find_library(${variable}_STATIC NAMES lib${name}.a ${name})
  set(is_program "$<BOOL:$<TARGET_PROPERTY:PEERGRID_STARTS_QUICKLY>>")
  if(PEERGRID_LINK STREQUAL shared)
    set(${variable} ${${variable}_SHARED} PARENT_SCOPE)
  else()
    set(${variable} "$<IF:${is_program},${${variable}_STATIC},${${variable}_SHARED}>" PARENT_SCOPE)
  endif()
endfunction()
peergrid_find_library(CAPNP_LIBRARY capnp)
peergrid_find_library(KJ_LIBRARY kj)
peergrid_find_library(CSV_LIBRARY csv)
peergrid_find_library(ZSTD_LIBRARY zstd)
peergrid_find_library(SQLITE_LIBRARY sqlite3)
peergrid_find_library(EVHTTP_LIBRARY event_extra)
peergrid_find_library(EVENT_LIBRARY event_core)

if(all_static)
  # A shared C++ library would bring an old libstdc++ with it, and hide the one that users'
  # function libraries need.
  set(FMT_LIBRARY fmt::fmt-header-only)
  set(SPDLOG_LIBRARY spdlog::spdlog_header_only)
  peergrid_find_library(HWLOC_LIBRARY hwloc)
  list(APPEND HWLOC_LIBRARY udev)
  add_link_options(-static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:--exclude-libs,ALL)
else()
  set(FMT_LIBRARY fmt::fmt)
  set(SPDLOG_LIBRARY spdlog::spdlog)
  find_library(HWLOC_LIBRARY hwloc REQUIRED)
endif()

find_program(CAPNP_PROGRAM capnp REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp REQUIRED)
include_directories(SYSTEM ${ASIO_INCLUDE_DIR} ${CLI11_INCLUDE_DIR})
