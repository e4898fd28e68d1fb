// How the checkers report a broken promise, and count the exceptions that the promises allow.
#pragma once

#include <map>
#include <string>

#include <fmt/core.h>

#include "core/ids.hpp"

namespace peergrid::sim {

/// Not a std::exception, which a peer's message handler would catch.
struct Violation {
    std::string what;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) throw Violation{fmt::format(format, std::forward<Args>(args)...)};
}

using Counters = std::map<std::string, std::uint64_t, std::less<>>;
using FactId = std::pair<StreamId, std::uint64_t>;

} // namespace peergrid::sim
