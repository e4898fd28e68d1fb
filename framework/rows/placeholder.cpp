#include "rows/placeholder.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"

namespace peergrid {
namespace {

// What stands between the braces: "file/." is the column "file" with the modifier "/.".
struct Reference {
    std::string_view column;
    std::string_view modifier;
};

Reference parse_reference(std::string_view inside) {
    for (const std::string_view modifier : {"//", "/.", "/", "."})
        if (inside.ends_with(modifier))
            return {inside.substr(0, inside.size() - modifier.size()), modifier};
    return {inside, {}};
}

bool is_task_number(std::string_view inside) {
    return inside == "#" || inside == "##";
}

// Narrow enough that {print $1}, {2,3} and {a..z} stay as typed.
bool is_name(std::string_view inside) {
    const auto is_letter = [](unsigned char c) {
        return std::isalpha(c) != 0 || c == '_' || c >= 0x80;
    };
    return is_letter(static_cast<unsigned char>(inside.front())) &&
           std::ranges::all_of(inside, [&](unsigned char c) {
               return is_letter(c) || std::isdigit(c) != 0 || c == '-';
           });
}

// The length of the placeholder that `text` begins with, or 0.
std::size_t placeholder_length(std::string_view text) {
    if (!text.starts_with('{')) return 0;
    const std::size_t close = text.find_first_of("{}", 1);
    if (close == std::string_view::npos || text[close] != '}') return 0;
    const std::string_view inside = text.substr(1, close - 1);
    const std::string_view column = parse_reference(inside).column;
    return column.empty() || is_task_number(inside) || is_name(column) ? close + 1 : 0;
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string_view without_extension(std::string_view path) {
    const std::size_t dot = path.find_last_of("./");
    return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
}

std::string_view folder_name(std::string_view path) {
    const std::size_t last = path.find_last_not_of('/');
    if (last == std::string_view::npos) return path.empty() ? "." : "/";
    const std::size_t slash = path.rfind('/', last);
    if (slash == std::string_view::npos) return ".";
    const std::size_t end = path.find_last_not_of('/', slash);
    return end == std::string_view::npos ? "/" : path.substr(0, end + 1);
}

// Each run of other characters than letters and digits becomes one underscore.
std::string loose_name(std::string_view name) {
    std::string loose;
    bool needs_separator = false;
    for (const char c : name) {
        const auto byte = static_cast<unsigned char>(c);
        const bool is_kept = std::isalnum(byte) != 0 || byte >= 0x80;
        if (is_kept && needs_separator && !loose.empty()) loose += '_';
        if (is_kept) loose += static_cast<char>(std::tolower(byte));
        needs_separator = !is_kept;
    }
    return loose;
}

std::string list_columns(const std::vector<Cell>& cells) {
    std::string names;
    for (const Cell& cell : cells)
        names +=
            fmt::format("{}{{{}}}", names.empty() ? "" : ", ", make_placeholder_name(cell.name));
    return names;
}

} // namespace

std::string make_placeholder_name(std::string_view column) {
    if (column.empty() || is_name(column)) return std::string(column);
    const std::string loose = loose_name(column);
    return !loose.empty() && is_name(loose) ? loose : '_' + loose;
}

bool is_gnu_placeholder(std::string_view word) {
    if (word.size() < 3 || !word.starts_with('{') || !word.ends_with('}')) return false;
    const std::string_view column = parse_reference(word.substr(1, word.size() - 2)).column;
    return word == "{%}" || (!column.empty() && column.size() <= 2 && column.front() != '0' &&
                             column.find_first_not_of("0123456789") == std::string_view::npos);
}

bool Placeholder::names_column(std::string_view name) const {
    const std::string_view column = parse_reference(inside_).column;
    return !is_task_number(inside_) && column.empty() == name.empty() &&
           loose_name(column) == loose_name(name);
}

const std::string& Placeholder::column(const std::vector<Cell>& cells) const {
    const std::string_view name = parse_reference(inside_).column;
    if (name.empty()) {
        if (cells.size() == 1) return cells.front().text;
        if (cells.empty())
            bad_input(
                "{} needs a row: give --range, --lines, --rows or --sweep, or write {{{}}} for the "
                "braces themselves",
                text(), text());
        bad_input("{} is ambiguous, since the row has several columns: use {:.300}", text(),
                  list_columns(cells));
    }
    if (cells.size() == 1 && cells.front().name.empty() && name == "value")
        return cells.front().text;
    const auto exact = [&](const Cell& cell) { return cell.name == name; };
    if (const auto count = std::ranges::count_if(cells, exact); count == 1)
        return std::ranges::find_if(cells, exact)->text;
    const auto loose = [expected = loose_name(name)](const Cell& cell) {
        return loose_name(cell.name) == expected;
    };
    const auto count = std::ranges::count_if(cells, loose);
    if (count == 1) return std::ranges::find_if(cells, loose)->text;
    if (count > 1) bad_input("{} is ambiguous, since several columns have that name", text());
    bad_input("unknown placeholder {}: {:.300}; write {{{}}} for the text {} itself", text(),
              cells.empty() ? "the job has no rows" : "the row has " + list_columns(cells), text(),
              text());
}

std::string Placeholder::value(const std::vector<Cell>& cells, TaskNumber task) const {
    if (inside_ == "#") return std::to_string(task.number);
    if (inside_ == "##") return task_folder(task.number, task.task_count);
    // A column's name may itself end like a modifier, as "No." does.
    const auto [name, modifier] = parse_reference(inside_);
    if (!name.empty() && !modifier.empty())
        for (const Cell& cell : cells)
            if (cell.name.ends_with(modifier) && loose_name(cell.name) == loose_name(name))
                return cell.text;
    std::string_view text = column(cells);
    if (modifier == "//") return std::string(folder_name(text));
    if (modifier.starts_with('/')) text = base_name(text);
    if (modifier.ends_with('.')) text = without_extension(text);
    return std::string(text);
}

Piece next_piece(std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("${")) return {2, rest.substr(0, 2)};
    if (const std::size_t length = placeholder_length(rest))
        return {length, {}, Placeholder(std::string(rest.substr(1, length - 2)))};
    if (rest.starts_with('{'))
        if (const std::size_t length = placeholder_length(rest.substr(1));
            length > 0 && rest.substr(1 + length).starts_with('}'))
            return {length + 2, rest.substr(1, length)};
    // A word that is refused, such as {1}, has the same escape.
    if (rest.starts_with("{{") &&
        (at == 0 || std::string_view(" \t\n'\"=/").contains(text[at - 1])))
        if (const std::size_t end = rest.substr(0, 10).find("}}");
            end != std::string_view::npos && is_gnu_placeholder(rest.substr(1, end)))
            return {end + 2, rest.substr(1, end)};
    return {1, rest.substr(0, 1)};
}

Template::Template(std::string_view text) : literals_(1) {
    for (std::size_t at = 0; at < text.size();) {
        Piece piece = next_piece(text, at);
        at += piece.length;
        literals_.back() += piece.literal;
        if (!piece.placeholder) continue;
        placeholders_.push_back(std::move(*piece.placeholder));
        literals_.emplace_back();
    }
}

Template Template::literal(std::string text) {
    Template result("");
    result.literals_.front() = std::move(text);
    return result;
}

std::string Template::expand(const std::vector<Cell>& cells, TaskNumber task,
                             std::string (*escape)(const std::string&)) const {
    std::string text = literals_.front();
    for (std::size_t i = 0; i < placeholders_.size(); ++i) {
        const std::string value = placeholders_[i].value(cells, task);
        text.append(escape != nullptr ? escape(value) : value).append(literals_[i + 1]);
    }
    return text;
}

} // namespace peergrid
