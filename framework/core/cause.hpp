// Why tasks failed, in few enough words to group them by.
#pragma once

#include <string>
#include <vector>

#include <peergrid/status.hpp>

#include "core/task_set.hpp"

namespace peergrid {

/// The same for failures that differ only in their particulars.
struct CauseKey {
    std::string kind; ///< The exit code or the signal, if that is the error.
    std::string message;

    bool operator==(const CauseKey&) const = default;
};

struct Cause {
    std::string error;      ///< Of the first of the tasks.
    std::string last_words; ///< The last line of its stderr.
    TaskSet tasks;
    CauseKey key; ///< Only where they are gathered.
};

[[nodiscard]] CauseKey cause_key(const std::string& error, const std::string& last_words);
/// Adds a failed task to its cause, unless that would be one too many.
void note_failure(std::vector<Cause>& causes, const TaskResult& result);

} // namespace peergrid
