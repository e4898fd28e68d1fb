// Ranges and sweeps as they are typed.
#include <algorithm>
#include <charconv>
#include <optional>

#include <peergrid/work.hpp>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

std::optional<std::int64_t> integer(std::string_view text) {
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || stop != text.end()) return std::nullopt;
    return value;
}

bool is_padded(std::string_view number) {
    if (number.starts_with('-')) number.remove_prefix(1);
    return number.size() > 1 && number.front() == '0';
}

// Numbers on both sides, unlike ../data.
bool is_range(std::string_view text) {
    return text.contains("..") && !text.starts_with("..") &&
           text.find_first_not_of("0123456789.-") == std::string_view::npos;
}

} // namespace

rows::Range rows::Range::parse(const std::string& text) {
    const std::size_t dots = text.find("..");
    const std::string first = text.substr(0, dots);
    const std::string last = dots == std::string::npos ? "" : text.substr(dots + 2);
    const auto from = integer(first);
    const auto to = integer(last);
    constexpr std::size_t widest = 64;
    if (!from || !to || text.size() > 2 * widest)
        bad_input("'{}' is no range: expected two integers, as in 1..1000", text);
    // 1..0 is how a script says "none"; any other way down is a slip.
    if (*to < *from && *to != *from - 1)
        bad_input("the range {} runs backwards; write {}..{}", text, last, first);
    const bool padded = is_padded(first) || is_padded(last);
    return {*from, *to,
            static_cast<std::uint8_t>(padded ? std::max(first.size(), last.size()) : 0)};
}

Rows rows::parse_sweep(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
        bad_input("'{}' is no sweep: expected NAME=a,b,c or NAME=1..50", text);
    const std::string values = text.substr(equals + 1);
    if (is_range(values)) {
        Range range = Range::parse(values);
        range.name = text.substr(0, equals);
        return range;
    }
    Sweep sweep{text.substr(0, equals)};
    for (std::string& value : split(values, ',')) {
        if (!is_range(value)) {
            sweep.values.push_back(std::move(value));
            continue;
        }
        const Range range = Range::parse(value);
        for (std::int64_t number = range.first; number <= range.last; ++number) {
            if (sweep.values.size() >= limits::max_sweep_value_count)
                bad_input("the sweep of {} has over {} values; give a range that large alone",
                          sweep.name, limits::max_sweep_value_count);
            sweep.values.push_back(fmt::format("{:0{}}", number, std::max<int>(range.width, 1)));
            if (number == range.last) break; // which may be the largest integer
        }
    }
    return sweep;
}

} // namespace peergrid
