// A function library as a later release might build it.
#include <peergrid/abi.hpp>

[[gnu::used, gnu::section(PEERGRID_ABI_SECTION)]] const char listed[] = "99:any";
