// Sizes, times and counts, as people type and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/ids.hpp"

namespace peergrid {

/// "1.5", "-3" or, in powers of 1024, "64G", "64GB" and "64gib".
[[nodiscard]] std::optional<double> parse_amount(std::string_view text);
/// Bytes. Throws Error, naming `option`.
[[nodiscard]] std::uint64_t parse_size(std::string_view option, std::string_view text);
/// "500ms", "90s", "1h30m" or "2d". Throws Error, naming `option`.
[[nodiscard]] Duration parse_time(std::string_view option, std::string_view text);

[[nodiscard]] inline double seconds(std::chrono::duration<double> time) {
    return time.count();
}
/// Such as "200ms", "45s", "12m05s" or "3h20m".
[[nodiscard]] std::string format_time(std::chrono::duration<double> time);
[[nodiscard]] std::string format_bytes(std::uint64_t bytes);
/// Such as "1 task" or "3 tasks".
[[nodiscard]] std::string count_of(std::uint64_t count, std::string_view noun);

} // namespace peergrid
