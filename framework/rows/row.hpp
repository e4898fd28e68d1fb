// A task's row, as placeholders, functions and `results` see it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <peergrid/status.hpp>

#include "core/job.hpp"

namespace peergrid {

/// The cells of one line of JSON: an object's fields, or the one value that it is.
/// NaN, Infinity and -Infinity are numbers, as Python writes them. Throws Error, saying what is
/// wrong, if it is no JSON or nests too deeply.
[[nodiscard]] std::vector<Cell> json_cells(std::string_view json);

/// Where several values have no name they are called value, value2 and so on.
void name_unnamed(std::vector<Cell>& cells);

struct TaskNumber {
    std::uint64_t number = 1;
    std::uint64_t task_count = 1; ///< Of its job, for padding.
};

/// A view of the `index`th task among `rows`.
class Row {
public:
    Row(const JobSpec& spec, std::uint64_t task, const Strings& rows, std::size_t index)
        : spec_(spec), task_(task), rows_(rows), first_(index * spec.stored_sources()) {}

    [[nodiscard]] TaskNumber get_task_number() const { return {task_, spec_.tasks().size()}; }
    [[nodiscard]] std::vector<Cell> cells() const;
    /// For printing: a cell is a number only if that prints as it was typed.
    [[nodiscard]] std::string json() const;
    /// Appends the argument of a function.
    void append_cbor(std::string& cbor) const;

private:
    template <class Visit>
    void for_each_source(Visit visit) const;

    const JobSpec& spec_;
    std::uint64_t task_;
    const Strings& rows_;
    std::size_t first_;
};

} // namespace peergrid
