// All that a user has typed for a job and that may hold placeholders, at its submission.
#pragma once

#include <peergrid/work.hpp>

#include "rows/shell_script.hpp"

namespace peergrid {

class JobText {
public:
    /// `script` is that of the job's Command, if it has one. Throws Error if a script for /bin/sh
    /// needs bash.
    JobText(const JobSpec& spec, const ShellScript& script, const Files& files);

    /// Whether a placeholder names that column. {} names the one with the empty name.
    [[nodiscard]] bool names_column(std::string_view name) const;
    /// Throws Error for text that is meant as a placeholder, and would reach the tasks as typed.
    void check_literal_braces(const std::vector<Cell>& columns) const;

private:
    std::vector<std::string> words_;
    std::vector<Placeholder> placeholders_;
    std::string gnu_placeholder_; // the first
    bool has_gnu_separator_ = false;
};

} // namespace peergrid
