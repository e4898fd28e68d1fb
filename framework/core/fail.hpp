// Throwing an Error with a formatted message.
#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include <fmt/core.h>
#include <peergrid/error.hpp>

namespace peergrid {

template <class... Args>
[[noreturn]] void bad_input(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(Error::Kind::bad_input, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void unavailable(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(Error::Kind::unavailable, fmt::format(format, std::forward<Args>(args)...));
}

[[nodiscard]] inline std::string errno_text(int code = errno) {
    return std::generic_category().message(code);
}

} // namespace peergrid
