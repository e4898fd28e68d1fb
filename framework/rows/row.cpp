#include "rows/row.hpp"

#include <array>
#include <ranges>

#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "rows/json_text.hpp"

namespace peergrid {
namespace {

using Json = nlohmann::ordered_json;
using Format = Source::Format;

// The parser rejects NaN and the infinities, so they pass through it as strings with this prefix.
constexpr std::string_view non_finite_mark = "non-finite-7c1e94d2a85b4f36:";

std::string quote_non_finite(std::string_view json, std::string_view prefix) {
    if (!json.contains("NaN") && !json.contains("Infinity")) return std::string(json);
    std::string quoted;
    for (bool is_in_string = false; !json.empty();) {
        std::size_t length = is_in_string && json.front() == '\\' ? 2 : 1;
        is_in_string ^= json.front() == '"';
        bool is_number = false;
        for (const std::string_view name : {"NaN", "Infinity", "-Infinity"})
            if (!is_in_string && json.starts_with(name) &&
                !trim(json.substr(name.size())).starts_with(':')) {
                length = name.size();
                is_number = true;
            }
        const std::string_view token = json.substr(0, length);
        is_number ? quoted += fmt::format("\"{}{}\"", prefix, token) : quoted += token;
        json.remove_prefix(token.size());
    }
    return quoted;
}

Json parse_row(std::string_view json) {
    const std::string quoted = quote_non_finite(json, non_finite_mark);
    if (quoted.size() == json.size()) return Json::parse(json);
    return Json::parse(quoted, [](int /*depth*/, Json::parse_event_t /*event*/, Json& value) {
        if (const auto* text = value.get_ptr<const std::string*>();
            text != nullptr && text->starts_with(non_finite_mark))
            value = std::strtod(&(*text)[non_finite_mark.size()], nullptr);
        return true;
    });
}

// A parsed document would turn 1.50 into 1.5; the parser's events still have the digits.
class CellCollector {
public:
    std::vector<Cell> cells = std::vector<Cell>(1);

    bool null() { return token("null"); }
    bool boolean(bool value) { return token(value ? "true" : "false"); }
    bool number_integer(std::int64_t value) { // it had a minus sign
        return token(value == 0 ? "-0" : std::to_string(value));
    }
    bool number_unsigned(std::uint64_t value) { return token(std::to_string(value)); }
    bool number_float(double /*value*/, const std::string& typed) { return token(typed); }
    bool string(std::string& text) {
        if (text.starts_with(non_finite_mark)) return token(text.substr(non_finite_mark.size()));
        return token(depth_ == cell_depth_ ? text : json_string(text));
    }
    static bool binary(Json::binary_t& /*bytes*/) { return false; }

    bool start_object(std::size_t /*size*/) {
        if (depth_ > 0) return open("{");
        cells.clear();
        depth_ = cell_depth_ = 1;
        return true;
    }
    bool key(std::string& name) {
        if (depth_ > cell_depth_) return token(json_string(name) + ':');
        cells.push_back({name, {}});
        return true;
    }
    bool end_object() { return close('}'); }
    bool start_array(std::size_t /*size*/) { return open("["); }
    bool end_array() { return close(']'); }

    static bool parse_error(std::size_t position, const std::string& /*token*/,
                            const Json::exception& error) {
        const std::string_view what = error.what();
        const std::size_t cause = what.find(" - ");
        bad_input("not valid JSON at column {}: {:.120}", position,
                  what.substr(cause != std::string_view::npos ? cause + 3 : what.find("] ") + 2));
    }

private:
    bool token(std::string_view text) {
        std::string& cell = cells.back().text;
        if (!cell.empty() && cell.back() != '[' && cell.back() != '{' && cell.back() != ':')
            cell += ',';
        cell += text;
        return true;
    }
    bool open(std::string_view bracket) {
        if (++depth_ > limits::value_depth)
            bad_input("it nests deeper than {} levels", limits::value_depth);
        return token(bracket);
    }
    bool close(char bracket) {
        if (depth_-- > cell_depth_) cells.back().text += bracket;
        return true;
    }

    std::size_t depth_ = 0;
    std::size_t cell_depth_ = 0;
};

std::string unnamed_column(std::size_t& count) {
    return ++count == 1 ? "value" : fmt::format("value{}", count);
}

std::int64_t range_value(const Source& source, std::uint64_t index) {
    return source.first + static_cast<std::int64_t>(index);
}

std::string range_text(const Source& source, std::uint64_t index) {
    return fmt::format("{:0{}}", range_value(source, index), std::max<int>(source.width, 1));
}

template <class Visit>
void for_each_cell(const Source& source, std::string_view stored, Visit visit) {
    for (const std::string& name : source.columns) {
        const std::string_view text = stored.substr(0, stored.find('\0'));
        visit(name, text);
        stored.remove_prefix(std::min(stored.size(), text.size() + 1));
    }
}

// An integer too long for 64 bits stays text, which loses no digit.
Json typed(std::string_view text) {
    if (text == "true" || text == "false") return text == "true";
    if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos)
        return text;
    Json number = Json::parse(text, nullptr, false);
    const bool is_exact =
        number.is_number_integer() || text.find_first_of(".eE") != std::string_view::npos;
    return number.is_number() && is_exact ? std::move(number) : Json(text);
}

Json typed_for_printing(std::string_view text) {
    Json value = typed(text);
    return value.is_number() && value.dump() != text ? Json(text) : value;
}

Json value_of(const Source& source, std::uint64_t index, std::string_view stored,
              Json (*convert_cell)(std::string_view) = typed) {
    switch (source.format) {
    case Format::range: {
        Json value =
            source.width > 0 ? Json(range_text(source, index)) : Json(range_value(source, index));
        return source.columns.empty() ? std::move(value)
                                      : Json::object({{source.columns.front(), value}});
    }
    case Format::cells: {
        // Appended, since the names differ, and each lookup would walk through all of them.
        Json::object_t row;
        row.reserve(source.columns.size());
        for_each_cell(source, stored, [&](const std::string& name, std::string_view text) {
            row.emplace_back(name, convert_cell(text));
        });
        return Json(std::move(row));
    }
    case Format::lines: return stored;
    case Format::json: return parse_row(stored);
    case Format::cbor: return Json::from_cbor(stored);
    }
    return {};
}

std::string format_value(const Source& source, std::uint64_t index, std::string_view stored) {
    if (source.format == Format::cbor) return cbor_to_json(stored);
    if (source.format == Format::json) { // with its numbers as they were written
        std::string text =
            quote_non_finite(trim(stored.substr(stored.starts_with("\xEF\xBB\xBF") ? 3 : 0)), {});
        std::erase(text, '\r');
        return text;
    }
    std::string cbor;
    Json::to_cbor(value_of(source, index, stored, typed_for_printing), cbor);
    return cbor_to_json(cbor);
}

} // namespace

std::vector<Cell> json_cells(std::string_view json) {
    // The parser would take it for the end.
    if (const std::size_t nul = json.find('\0'); nul != std::string_view::npos)
        bad_input("not valid JSON at column {}: a NUL byte", nul + 1);
    CellCollector collector;
    Json::sax_parse(quote_non_finite(json, non_finite_mark), &collector);
    return std::move(collector.cells);
}

void name_unnamed(std::vector<Cell>& cells) {
    std::size_t count = 0;
    for (Cell& cell : cells)
        if (cell.name.empty() && cells.size() > 1) cell.name = unnamed_column(count);
}

template <class Visit>
void Row::for_each_source(Visit visit) const {
    std::size_t next = first_;
    for (std::size_t index = 0; index < spec_.sources.size(); ++index) {
        const Source& source = spec_.sources[index];
        if (source.is_stored())
            visit(source, 0, rows_.at(next++));
        else
            visit(source, spec_.row_index(index, task_), {});
    }
}

std::vector<Cell> Row::cells() const {
    std::vector<Cell> cells;
    for_each_source([&](const Source& source, std::uint64_t index, std::string_view stored) {
        if (source.format == Format::range)
            cells.push_back(
                {source.columns.empty() ? "" : source.columns.front(), range_text(source, index)});
        else if (source.format == Format::cells)
            for_each_cell(source, stored, [&](const std::string& name, std::string_view text) {
                cells.push_back({name, std::string(text)});
            });
        else if (source.format == Format::lines)
            cells.push_back({{}, std::string(stored)});
        else
            cells.append_range(std::views::as_rvalue(
                json_cells(source.format == Format::json ? stored : cbor_to_json(stored))));
    });
    name_unnamed(cells);
    return cells;
}

std::string Row::json() const {
    if (spec_.sources.empty()) return "null";
    std::string members;
    std::size_t unnamed = 0;
    for_each_source([&](const Source& source, std::uint64_t index, std::string_view stored) {
        std::string value = format_value(source, index, stored);
        if (spec_.sources.size() > 1)
            value = value.starts_with('{')
                        ? std::string(trim(std::string_view(value).substr(1, value.size() - 2)))
                        : fmt::format("\"{}\":{}", unnamed_column(unnamed), value);
        members += (members.empty() || value.empty() ? "" : ",") + value;
    });
    return spec_.sources.size() > 1 ? '{' + members + '}' : members;
}

void Row::append_cbor(std::string& cbor) const {
    const bool is_single = spec_.sources.size() == 1;
    if (is_single && spec_.sources[0].format == Format::cbor) {
        cbor += rows_.at(first_);
        return;
    }
    Json row;
    std::size_t unnamed = 0;
    for_each_source([&](const Source& source, std::uint64_t index, std::string_view stored) {
        Json value = value_of(source, index, stored);
        if (is_single || (row.is_null() && value.is_object()))
            row = std::move(value);
        else if (value.is_object())
            row.update(value);
        else
            row[unnamed_column(unnamed)] = std::move(value);
    });
    Json::to_cbor(row, cbor);
}

} // namespace peergrid
