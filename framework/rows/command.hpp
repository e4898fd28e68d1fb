// The argv of a command task, from its job's words and its row.
#pragma once

#include "rows/shell_script.hpp"

namespace peergrid {

class Command {
public:
    /// Throws Error if the job's script cannot take its placeholders.
    explicit Command(const JobSpec& spec);

    /// Whether every task runs the same program.
    [[nodiscard]] bool has_fixed_program() const { return words_.front().is_constant(); }
    /// As in `-- {}`, which takes the whole value for the name of a program.
    [[nodiscard]] bool is_only_a_placeholder() const { return is_only_a_placeholder_; }
    /// That of `--shell`, `--bash` or `sh -c`, or an empty one.
    [[nodiscard]] const ShellScript& get_script() const { return script_; }
    /// Throws Error if a placeholder does not fit these columns, or its value holds a NUL byte.
    void check(const std::vector<Cell>& cells) const;
    /// Throws Error too if a value cannot be an argument.
    [[nodiscard]] std::vector<std::string> argv(const std::vector<Cell>& cells,
                                                TaskNumber task) const;

private:
    std::vector<Template> words_;
    ShellScript script_;
    /// The script of `sh -c` among `words_`. Its arguments are the user's, so the values are
    /// assigned in front of it. Those of `--shell` are passed as arguments.
    std::optional<std::size_t> inline_script_index_;
    /// The same word with its placeholders, unless it surely is a script: `grep sh -c FILE` has
    /// none.
    std::optional<Template> doubtful_script_;
    bool is_for_sh_ = false;         // that script
    bool runs_rows_with_sh_ = false; // as `sh -c {}` does
    bool is_only_a_placeholder_ = false;
};

} // namespace peergrid
