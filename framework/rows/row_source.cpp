#include "rows/row_source.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "rows/input_file.hpp"
#include "rows/json_text.hpp"
#include "rows/table_reader.hpp"

namespace peergrid {
namespace {

using Format = Source::Format;

class RangeSource final : public RowSource {
public:
    explicit RangeSource(const rows::Range& range) : RowSource(describe(range)) {
        if (!range.name.empty()) name_columns({range.name});
    }

private:
    static Source describe(const rows::Range& range) {
        if (range.last < range.first) return {};
        const std::uint64_t steps =
            static_cast<std::uint64_t>(range.last) - static_cast<std::uint64_t>(range.first);
        return {Format::range, std::min(steps, limits::tasks_per_job) + 1, range.first,
                range.width};
    }
};

class LineSource : public RowSource {
public:
    LineSource(const rows::Lines& lines, const Idle& idle, Format format = Format::lines)
        : RowSource({format}), file_(lines.path, idle, lines.is_null_separated),
          blanks_(lines.is_null_separated ? "" : " \t\r") {}

    std::optional<std::string_view> next() override {
        auto line = file_.line();
        while (line && line->find_first_not_of(blanks_) == std::string_view::npos)
            line = file_.line();
        if (line && source().format == Format::lines && line->contains('\0'))
            bad_input("{}: it holds a NUL byte. Give -0 if NULs separate the items, as from `find "
                      "-print0`; or save UTF-16 text as UTF-8",
                      position());
        return line;
    }
    [[nodiscard]] std::string position() const override { return file_.position(); }

private:
    InputFile file_;
    std::string_view blanks_;
};

class JsonLinesSource final : public LineSource {
public:
    JsonLinesSource(const std::string& path, const Idle& idle)
        : LineSource({path}, idle, Format::json) {}

    std::optional<std::string_view> next() override {
        const auto line = LineSource::next();
        try {
            if (line) set_columns(json_cells(*line));
        } catch (const Error& error) {
            bad_input("{}: {}; JSON Lines has one whole value on each line", position(),
                      error.what());
        }
        return line;
    }
};

class ValueSource final : public RowSource {
public:
    ValueSource(const rows::Values& values, bool with_columns)
        : RowSource({Format::cbor}), values_(values), with_columns_(with_columns) {}

    std::optional<std::string_view> next() override {
        value_.clear();
        if (!values_.next(value_)) return std::nullopt;
        ++count_;
        if (with_columns_) set_columns(json_cells(cbor_to_json(value_)));
        return value_;
    }
    [[nodiscard]] std::string position() const override {
        return fmt::format("argument {}", count_);
    }

private:
    const rows::Values& values_;
    bool with_columns_;
    std::string value_;
    std::uint64_t count_ = 0;
};

class SweepSource final : public RowSource {
public:
    explicit SweepSource(const rows::Sweep& sweep) : RowSource({Format::cells}), sweep_(sweep) {
        name_columns({sweep.name});
    }

    std::optional<std::string_view> next() override {
        if (taken_ == sweep_.values.size()) return std::nullopt;
        if (sweep_.values[taken_].contains('\0'))
            bad_input("{}: a value holds a NUL byte", position());
        return sweep_.values[taken_++];
    }
    [[nodiscard]] std::string position() const override { return "the sweep of " + sweep_.name; }

private:
    const rows::Sweep& sweep_;
    std::size_t taken_ = 0;
};

class TableSource final : public RowSource {
public:
    TableSource(const std::string& path, const Idle& idle, char separator,
                const ColumnFilter& names_column)
        : RowSource({Format::cells}), table_(path, idle, separator, names_column) {
        name_columns(table_.header());
    }

    std::optional<std::string_view> next() override {
        const TableReader::Record* record = table_.next();
        if (record == nullptr) return std::nullopt;
        row_.clear();
        for (const std::string& cell : *record) row_.append(cell).push_back('\0');
        row_.pop_back();
        return row_;
    }
    [[nodiscard]] std::string position() const override { return table_.position(); }

private:
    TableReader table_;
    std::string row_;
};

// Null if `kind` names no format.
std::unique_ptr<RowSource> open_as(std::string kind, const std::string& path, const Idle& idle,
                                   const ColumnFilter& names_column) {
    std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::tolower(c); });
    if (kind == "jsonl" || kind == "ndjson" || kind == "json")
        return std::make_unique<JsonLinesSource>(path, idle);
    if (kind == "csv" || kind == "tsv")
        return std::make_unique<TableSource>(path, idle, kind == "csv" ? ',' : '\t', names_column);
    return nullptr;
}

std::unique_ptr<RowSource> open_table(const std::string& named, const Idle& idle,
                                      const ColumnFilter& names_column) {
    std::unique_ptr<RowSource> source;
    if (const std::size_t colon = named.find(':'); colon != std::string::npos)
        source = open_as(named.substr(0, colon), named.substr(colon + 1), idle, names_column);
    if (const std::size_t dot = named.rfind('.'); !source && dot != std::string::npos)
        source = open_as(named.substr(dot + 1), named, idle, names_column);
    if (!source)
        bad_input("cannot tell the format of the rows in '{0}': end its name in .csv, .tsv or "
                  ".jsonl, or write csv:{0}",
                  named);
    return source;
}

} // namespace

void RowSource::name_columns(const std::vector<std::string>& names) {
    source_.columns = names;
    columns_.clear();
    for (const std::string& name : names) columns_.push_back({name, {}});
}

std::unique_ptr<RowSource> RowSource::open(const Rows& rows, bool with_columns, const Idle& idle,
                                           const ColumnFilter& names_column) {
    if (const auto* range = std::get_if<rows::Range>(&rows))
        return std::make_unique<RangeSource>(*range);
    if (const auto* lines = std::get_if<rows::Lines>(&rows))
        return std::make_unique<LineSource>(*lines, idle);
    if (const auto* table = std::get_if<rows::Table>(&rows))
        return open_table(table->path, idle, names_column);
    if (const auto* sweep = std::get_if<rows::Sweep>(&rows))
        return std::make_unique<SweepSource>(*sweep);
    return std::make_unique<ValueSource>(std::get<rows::Values>(rows), with_columns);
}

} // namespace peergrid
