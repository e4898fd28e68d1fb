// The string functions that the standard library lacks.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace peergrid {

/// At least one part, and empty ones are kept.
[[nodiscard]] inline std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
        end = std::min(text.find(separator, begin), text.size());
        parts.emplace_back(text.substr(begin, end - begin));
    }
    return parts;
}

[[nodiscard]] inline std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// As one word that a POSIX shell reads back unchanged.
[[nodiscard]] inline std::string quote_for_shell(std::string_view word) {
    std::string quoted = "'";
    for (const char c : word) c == '\'' ? quoted.append(R"('"'"')") : quoted.append(1, c);
    return quoted + '\'';
}

} // namespace peergrid
