// A runner's working directory. The job's shared inputs stay in it from task to task; all else is
// put there for one task, or is what that task leaves.
#pragma once

#include <chrono>

#include "exec/shared_inputs.hpp"
#include "rows/row.hpp"

namespace peergrid {

/// A folder whose being touched costs one system call to notice.
struct WatchedFolder {
    fs::path path;
    Fd fd;
    struct stat original{}; ///< When it was made.

    [[nodiscard]] bool is_untouched() const;
    /// Empties it, or makes it.
    void clear();
    void mark_untouched() const;
};

/// Its functions throw MissingInput or ChangedInput if the task must start again.
class Workspace {
public:
    explicit Workspace(const RunnerSetup& setup) : setup_(setup), folder_{setup.folder / "work"} {}

    [[nodiscard]] const fs::path& path() const { return folder_.path; }
    /// Before a batch: throws if the disk is full, and restores what another process has deleted.
    void check_before_batch();
    /// Returns the directory, ready for the task. `own_inputs` are packed bundles, or empty.
    [[nodiscard]] int prepare(const JobSpec& spec, std::string_view own_inputs);
    /// Attaches the task's files to its result, or fails it. Returns whether they are too large for
    /// the result, and are in the parcel. Throws if the worker's scratch directory was deleted
    /// during the task, whose result is then worthless.
    [[nodiscard]] bool collect(const JobSpec& spec, const Row& row, TaskResult& result);

private:
    [[nodiscard]] bool collect_changes(const Listing& changes, const JobSpec& spec, const Row& row,
                                       TaskResult& result);
    void move_to_parcel(Listing outputs) const;
    void restore(const Listing& changes);
    [[nodiscard]] bool is_disk_full() const;
    [[nodiscard]] bool has_sentinel() const;

    const RunnerSetup& setup_;
    WatchedFolder folder_;
    bool is_built_ = false;
    fs::path sentinel_ = setup_.folder / "sentinel"; // beside the folder, where no task deletes it
    std::chrono::steady_clock::time_point checked_at_;
    SharedInputs shared_{setup_, folder_.path};
    InputFiles own_{folder_.path};
};

} // namespace peergrid
