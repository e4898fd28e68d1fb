#include "core/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/fail.hpp"
#include "core/limits.hpp"

namespace peergrid {
namespace {

struct Quantity {
    double number = 0;
    std::string unit; // in lower case
};

// Takes a number, and the letters after it, from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
    Quantity quantity;
    auto [at, error] =
        std::from_chars(text.begin(), text.end(), quantity.number, std::chars_format::fixed);
    if (error != std::errc{} || !std::isfinite(quantity.number)) return std::nullopt;
    for (; at != text.end() && std::isalpha(static_cast<unsigned char>(*at)) != 0; ++at)
        quantity.unit += static_cast<char>(std::tolower(*at));
    text = {at, text.end()};
    return quantity;
}

} // namespace

std::optional<double> parse_amount(std::string_view text) {
    const auto quantity = take_quantity(text);
    if (!quantity || !text.empty()) return std::nullopt;
    const std::string& unit = quantity->unit;
    if (unit.empty() || unit == "b") return quantity->number;
    const std::size_t power = std::string_view("kmgtp").find(unit.front());
    if (power == std::string::npos || (unit.size() > 1 && unit.substr(1) != "b" &&
                                       unit.substr(1) != "ib" && unit.substr(1) != "i"))
        return std::nullopt;
    return std::ldexp(quantity->number, 10 * static_cast<int>(power + 1));
}

std::uint64_t parse_size(std::string_view option, std::string_view text) {
    const auto bytes = parse_amount(text);
    if (!bytes || *bytes <= 0 || *bytes > static_cast<double>(limits::amount))
        bad_input("{} '{}' is no size: expected one up to {}, such as 500M or 1.5G", option, text,
                  format_bytes(limits::amount));
    // Other tools read a bare number as megabytes.
    if (*bytes < limits::MiB)
        bad_input("{} {} is only {}; give at least 1M, with its unit", option, text,
                  count_of(static_cast<std::uint64_t>(*bytes), "byte"));
    return static_cast<std::uint64_t>(*bytes);
}

Duration parse_time(std::string_view option, std::string_view text) {
    using Unit = std::pair<std::string_view, double>;
    constexpr std::array<Unit, 6> units{
        {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
    std::chrono::duration<double> time{};
    std::string_view rest = text;
    do {
        const auto quantity = take_quantity(rest);
        const auto* unit = std::ranges::find(units, quantity ? quantity->unit : "", &Unit::first);
        if (unit == units.end() || quantity->number < 0)
            bad_input("{} '{}' is no time: expected a number with its unit, such as 90s, 15m or 2h",
                      option, text);
        time += std::chrono::duration<double>(quantity->number * unit->second);
    } while (!rest.empty());
    if (time < std::chrono::milliseconds(1) || time > limits::longest_time)
        bad_input("{} {} is not between 1ms and {}", option, text,
                  format_time(limits::longest_time));
    return std::chrono::round<Duration>(time);
}

std::string format_time(std::chrono::duration<double> time) {
    const double seconds = std::clamp(time.count(), 0.0, 1e15);
    if (seconds < 0.9995) return fmt::format("{:.0f}ms", seconds * 1000);
    if (seconds < 10) return fmt::format("{:.2g}s", seconds);
    const auto whole = static_cast<std::uint64_t>(std::llround(seconds));
    if (whole < 60) return fmt::format("{}s", whole);
    const auto two = [](std::uint64_t large, char unit, std::uint64_t small, char small_unit) {
        return fmt::format("{}{}", large, unit) +
               (small > 0 ? fmt::format("{:02}{}", small, small_unit) : "");
    };
    if (whole < 3600) return two(whole / 60, 'm', whole % 60, 's');
    if (whole < 86400) return two(whole / 3600, 'h', whole / 60 % 60, 'm');
    return two(whole / 86400, 'd', whole / 3600 % 24, 'h');
}

std::string format_bytes(std::uint64_t bytes) {
    auto size = static_cast<double>(bytes);
    std::string_view units = "BKMGTP";
    for (; size >= 1024 && units.size() > 1; units.remove_prefix(1)) size /= 1024;
    return fmt::format("{:.{}f}{}", size, size < 100 && size != std::floor(size) ? 1 : 0,
                       units.front());
}

std::string count_of(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace peergrid
