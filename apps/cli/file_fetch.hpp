// Fetches tasks' files for a command, and says in the end how that went.
#pragma once

#include <peergrid/job.hpp>

#include "core/task_set.hpp"
#include "terminal.hpp"

namespace peergrid::cli {

class FileFetch {
public:
    /// `is_last_chance`: the job ends with this command. So the files of failed tasks, and those
    /// that cannot go to their place, are fetched into directories named after the job.
    FileFetch(const JobHandle& job, Into into, Terminal& terminal, bool is_last_chance = false)
        : job_(job), into_(std::move(into)), terminal_(terminal), is_last_chance_(is_last_chance) {}

    [[nodiscard]] bool needs_rows() const { return into_.folder.contains('{'); }
    /// Of the reader's task. A file that cannot be written is told of, and the others go on.
    void take(const ResultReader& reader);
    /// For each task in order: takes its files if it succeeded, unless `look_ahead` has.
    void pass(const ResultReader& reader, const TaskResult& result);
    /// For a reader in task order that is held up: takes those that have succeeded behind it.
    void look_ahead(const JobStatus& status);
    /// Before the end of each reader that has `defers_sync`.
    void sync(const ResultReader& reader);
    /// Returns whether all is here.
    [[nodiscard]] bool finish();

private:
    /// Returns false if it has reported an error.
    bool try_write(const std::function<void()>& write);
    void rescue(const ResultReader& reader, const std::string& suffix);
    void rescue_unfetched();

    const JobHandle& job_;
    Into into_;
    Terminal& terminal_;
    bool is_last_chance_;
    std::map<std::string, std::uint64_t> rescued_file_counts_; // by directory
    std::uint64_t in_order_ = 0; // the last task that the reader has reached
    std::uint64_t in_order_before_ = 0;
    TaskSet ahead_;
    std::uint64_t succeeded_ = 0;
    std::uint64_t files_ = 0;
    std::uint64_t failures_ = 0; // tasks
    std::uint64_t error_count_ = 0;
};

} // namespace peergrid::cli
