// Reads the rows that users bring, one at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <peergrid/work.hpp>

#include "core/ambient.hpp"
#include "rows/row.hpp"

namespace peergrid {

/// Called while input is slow to come. It may throw.
using Idle = std::function<void()>;
/// Whether the job's placeholders name a column.
using ColumnFilter = std::function<bool(std::string_view name)>;

class RowSource : public Pinned {
public:
    /// Throws Error, as does everything here, naming the file, the line and the cause.
    /// Without `with_columns`, a source need not work them out.
    [[nodiscard]] static std::unique_ptr<RowSource> open(
        const Rows& rows, bool with_columns, const Idle& idle,
        const ColumnFilter& names_column = [](std::string_view) { return false; });

    /// The count of a stored source is left at 0.
    [[nodiscard]] const Source& source() const { return source_; }
    /// The next row to store, valid until the next call. Nothing at the end.
    [[nodiscard]] virtual std::optional<std::string_view> next() { return std::nullopt; }
    /// The columns of the latest row. Only their names count.
    [[nodiscard]] const std::vector<Cell>& columns() const { return columns_; }
    /// Such as "rows.jsonl, line 7".
    [[nodiscard]] virtual std::string position() const { return "the range"; }

protected:
    explicit RowSource(Source source) : source_(std::move(source)) {}
    /// For a source whose rows all have these.
    void name_columns(const std::vector<std::string>& names);
    void set_columns(std::vector<Cell> columns) { columns_ = std::move(columns); }

private:
    Source source_;
    std::vector<Cell> columns_ = std::vector<Cell>(1);
};

} // namespace peergrid
