#include "text_layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

namespace peergrid::cli {
namespace {

bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

std::size_t width_of(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

} // namespace

std::string format_table(Table rows, std::size_t width, std::size_t least_of_last,
                         const std::vector<std::string>& dispensable) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows)
        for (std::size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], width_of(row[i]) + 2);
    const auto before_last = [&] { return std::reduce(widths.begin(), widths.end() - 1); };
    for (const std::string& name : dispensable) {
        const auto column = std::ranges::find(rows.front(), name) - rows.front().begin();
        if (column == std::ssize(widths)) continue;
        if (before_last() + std::min(widths.back() - 2, least_of_last) <= width) break;
        widths.erase(widths.begin() + column);
        for (auto& row : rows) row.erase(row.begin() + column);
    }
    std::string text;
    for (const auto& row : rows) {
        for (std::size_t i = 0; i + 1 < row.size(); ++i)
            text.append(printable(row[i])).append(widths[i] - width_of(row[i]), ' ');
        text += printable(row.back(), std::max(width, before_last() + 8) - before_last());
        text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
    }
    return text;
}

std::string format_fields(const Table& fields, std::size_t width) {
    std::size_t indent = 0;
    for (const auto& field : fields) indent = std::max(indent, field.front().size() + 2);
    const std::size_t room = std::max(width, indent + 20) - indent;
    std::string text;
    for (const auto& field : fields) {
        std::string name = field.front();
        std::string rest = printable(field.back());
        do {
            std::size_t cut = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
            if (cut == std::string::npos) cut = std::min(rest.find(' '), rest.size());
            text += fmt::format("{:{}}{}\n", std::exchange(name, {}), indent, rest.substr(0, cut));
            rest.erase(0, cut + 1);
        } while (!rest.empty());
    }
    return text;
}

std::string printable(std::string_view text, std::size_t most) {
    std::string line(text.substr(0, most));
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    if (text.size() <= most || most < 3) return line;
    std::size_t cut = most - 3;
    while (cut > 0 && continues_character(line[cut])) --cut;
    return line.substr(0, cut) + "...";
}

} // namespace peergrid::cli
