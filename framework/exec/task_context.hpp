// What surrounds each task in a runner: its folders and its variables. They are reused, and cleared
// only if the task before touched them.
#pragma once

#include <array>
#include <cstdlib>

#include "exec/workspace.hpp"

namespace peergrid {

class TaskContext : Pinned {
public:
    explicit TaskContext(const RunnerSetup& setup)
        : workspace(setup), setup_(setup), tmp_{setup.folder / "tmp"} {}

    /// Throws Refused if the job's folder is not there.
    void enter(const JobSpec& spec, const Batch& batch);
    /// Returns why this task cannot start, if its own `--cwd` is not there.
    [[nodiscard]] std::string begin_task(const JobSpec& spec, const Batch& batch,
                                         std::size_t position, const Row& row);

    Workspace workspace; ///< Unless the job has a folder of its own.

private:
    using Variable = std::array<char, 128>;

    [[nodiscard]] fs::path prepare_short_tmpdir() const;

    const RunnerSetup& setup_;
    bool has_entered_ = false;
    bool has_own_tmpdir_ = std::getenv("TMPDIR") != nullptr; // from --env
    std::chrono::steady_clock::time_point tmpdir_check_at_;
    WatchedFolder tmp_;
    Fd cwd_;
    // Part of the environment itself, so that setting one is a copy and not an allocation.
    Variable job_{};
    Variable attempt_{};
    Variable task_{};
};

} // namespace peergrid
