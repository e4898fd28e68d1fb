// The C interface between a function library and the process that runs it.
//
// A library exports `peergrid_functions_v1`. It also lists its functions in the ELF section
// "peergrid_tasks", as "VERSION:NAME\0", so that a client can check a name without loading the
// library, which may be built for another platform. <peergrid/task.hpp> does both.
#pragma once

#include <cstddef>

#define PEERGRID_ABI_VERSION "1"
#define PEERGRID_ABI_SECTION "peergrid_tasks"
#define PEERGRID_ABI_ENTRY "peergrid_functions_v1"

extern "C" {

/// Receives the value as CBOR or, if `ok` is 0, a message. `bytes` is valid only during the call.
using peergrid_answer = void (*)(void* context, int ok, const char* bytes, std::size_t size);

struct peergrid_function {
    const char* name;
    void (*address)(); ///< Of the C++ function; only ever compared.
    /// Calls `answer` exactly once, and never throws. The argument is CBOR.
    void (*call)(const char* argument, std::size_t size, peergrid_answer answer, void* context);
    const peergrid_function* next;
};

/// The type of the entry point. The list lives as long as the library is loaded.
using peergrid_entry = const peergrid_function* (*)();
}
