// Reads a job's rows and results back from the log.
#pragma once

#include <peergrid/status.hpp>

#include "scheduler/fact_log.hpp"

namespace peergrid {

class RowReader {
public:
    RowReader(const FactLog& log, JobId job) : log_(log), job_(std::move(job)) {}

    /// Appends the stored rows of `tasks`, stopping after the task that reaches `most_bytes`.
    /// Returns the tasks that it covered.
    TaskRange read(const JobSpec& spec, TaskRange tasks, std::size_t most_bytes, Strings& rows);
    /// The same for a batch, with its tasks' own inputs. Sets its tasks.
    void fill(const JobSpec& spec, TaskRange tasks, Batch& batch);

private:
    struct Chunk {
        TaskRange span;
        Strings rows;
    };

    std::string_view row(std::size_t source, std::uint64_t index);

    const FactLog& log_;
    JobId job_;
    std::vector<Chunk> latest_; // by source
};

/// The state of each of the first few of `tasks`: at least one, and about a page. A task without
/// a result is cancelled or waiting.
[[nodiscard]] std::vector<TaskResult> read_results(const FactLog& log, const JobId& id,
                                                   const JobRecord& job, TaskRange tasks);

} // namespace peergrid
