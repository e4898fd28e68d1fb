// A job on a grid, whatever its tasks return. <peergrid/grid.hpp> adds typed values.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include <peergrid/error.hpp>
#include <peergrid/overview.hpp>
#include <peergrid/status.hpp>
#include <peergrid/work.hpp>

namespace peergrid {

class Connection;

/// Called on the calling thread while it waits, several times a second. It may throw.
using Progress = std::function<void(const JobStatus&)>;

struct ReadOptions {
    /// Wait for each task to end. Otherwise tasks are reported as they are now.
    bool follow = true;
    /// Only the tasks that have succeeded, or failed. Not with `follow`.
    std::optional<State> only;
    /// Fetch the rows too, for `ResultReader::row_json`.
    bool rows = false;
    std::uint64_t first_task = 1;
    std::uint64_t last_task = std::numeric_limits<std::int64_t>::max();
    Progress progress;
    /// Called before each page is waited for: the moment to flush what was printed.
    std::function<void()> before_wait;
    /// Load even large outputs into each TaskResult. Otherwise use `ResultReader::stream`.
    bool load = true;
    TransferProgress on_download;
    /// `ResultReader::fetch` may return before the files are on disk, which is faster for many
    /// tasks. Call `ResultReader::sync_files` at the end.
    bool defers_sync = false;
};

/// Where fetched files go: to "folder/TASK/", with the number padded to the last one's width.
struct Into {
    /// With placeholders it names each task's own folder, as in "out/{/.}".
    std::string folder;
    bool flat = false; ///< All tasks' files go into `folder` itself.
};

enum class Stream : std::uint8_t { output, error_output };
using ByteSink = std::function<void(std::string_view)>;

/// The next piece of what a task printed. When `attempt` changes, the task has started over.
struct LogPiece {
    std::uint32_t attempt = 0;
    std::string_view output;
    std::string_view error_output;
};
using LogSink = std::function<void(const LogPiece&)>;

/// Reads a job's results in task order, a page at a time, so memory stays flat.
class ResultReader {
public:
    struct Impl;
    explicit ResultReader(std::unique_ptr<Impl> impl);
    ResultReader(ResultReader&&) noexcept;
    ResultReader& operator=(ResultReader&&) noexcept;
    ~ResultReader();

    /// The next task, valid until the next call; null after the last. Throws Error.
    [[nodiscard]] const TaskResult* next();
    /// The row of the task that `next` returned last, as JSON.
    [[nodiscard]] std::string row_json() const;
    /// The same row, as its placeholders see it.
    [[nodiscard]] std::vector<Cell> row() const;
    /// Whether all rows surely have the same columns as this one.
    [[nodiscard]] bool has_fixed_columns() const;
    /// Passes on one of that task's outputs in pieces, in flat memory.
    void stream(Stream which, const ByteSink& sink) const;
    /// Whether that output is too large to have come with the result.
    [[nodiscard]] bool is_large(Stream which) const;
    /// Fetches that task's files, and returns how many it has. Placeholders need
    /// `ReadOptions::rows`. A file is whole or absent, and one that was interrupted is resumed.
    /// Throws Error, after the other files, if one is there already and differs.
    std::uint64_t fetch(const Into& into) const;
    /// Returns once all that this reader has fetched is on disk. Throws Error.
    void sync_files() const;
    /// The job as it was when the current page was read. Call `next` first.
    [[nodiscard]] const JobStatus& status() const;

private:
    std::unique_ptr<Impl> impl_;
};

/// Keeps its grid alive; destroying it cancels nothing. Calls ride out a failover by themselves,
/// and throw Error if there is no such job or the grid stays away.
class JobHandle {
public:
    JobHandle(std::shared_ptr<Connection> connection, std::string id)
        : connection_(std::move(connection)), accepted_{.id = std::move(id)} {}
    JobHandle(std::shared_ptr<Connection> connection, JobStatus accepted)
        : connection_(std::move(connection)), accepted_(std::move(accepted)), exists_(true) {}

    [[nodiscard]] const std::string& id() const noexcept { return accepted_.id; }
    /// The job as it was when `submit` or `map` returned it. Of any other, only the ID.
    [[nodiscard]] const JobStatus& at_submission() const noexcept { return accepted_; }
    [[nodiscard]] JobStatus status() const;
    /// Returns once every task has ended.
    JobStatus wait(const Progress& progress = {}) const;
    [[nodiscard]] ResultReader read(ReadOptions options = {}) const;
    /// Fetches the files of the tasks that have succeeded, and returns how many there are.
    std::uint64_t fetch(const Into& into, const TransferProgress& progress = {}) const;
    /// Passes on what a task has printed so far; with `follow`, until it ends. Returns its state.
    State log(std::uint64_t task, const LogSink& sink, bool follow = false) const;
    /// Which worker ran its tasks when.
    [[nodiscard]] Timeline timeline() const;

    /// Stops the running tasks, and cancels them and those that wait. Results stay, as does what
    /// the running tasks have printed.
    JobStatus cancel() const;
    /// Runs the failed and cancelled tasks again.
    JobStatus retry() const;
    /// Deletes the job, which must have ended.
    void forget() const;

private:
    std::shared_ptr<Connection> connection_;
    JobStatus accepted_;
    mutable bool exists_ = false;
};

} // namespace peergrid
