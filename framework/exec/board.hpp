// Memory that a worker shares with one runner. Results are written here as tasks end, so a crash
// loses none of them; and tasks are claimed here, so the worker can take back those not begun.
#pragma once

#include <atomic>
#include <optional>

#include "core/launcher.hpp"
#include "os/process.hpp"

namespace peergrid {

/// The descriptors that a runner starts with, after the usual three.
namespace runner_fd {
constexpr int bell = 3; ///< A byte from the worker: start. From the runner: there is news.
constexpr int board = 4;
constexpr int request = 5; ///< The packed Batch.
constexpr int output = 6;  ///< The spool of a command's stdout. That of stderr is stderr itself.
} // namespace runner_fd

/// Why a runner ended the task that it was running.
enum class Verdict : std::uint8_t { none, timed_out, over_memory, cancelled };

/// The error of such a task.
[[nodiscard]] std::string describe(Verdict verdict, const JobSpec& spec);

class Board : Pinned {
public:
    using Clock = std::chrono::steady_clock;
    /// How the process that ran the tasks ended.
    struct Death {
        int status = 0;
        Usage usage;          ///< Of all its tasks.
        Duration last_time{}; ///< How long its last task had run.
    };

    /// Sizes `file` and maps it; the file stays the caller's.
    explicit Board(int file);
    ~Board() override;

    // The worker's side.
    void open(std::uint32_t tasks, std::size_t request_bytes);
    /// By position in the batch.
    [[nodiscard]] TaskRange unclaimed() const;
    [[nodiscard]] TaskRange withdraw(std::uint64_t most);
    void request_cancellation();
    /// Appends what was posted since the last call. Returns false if a task has scribbled on it.
    [[nodiscard]] bool take(Run::News& news, bool& has_parcel);
    /// Nothing until it is known.
    [[nodiscard]] std::optional<Death> death() const;

    /// When the task that is running began, if one is. No two begin at the same time.
    [[nodiscard]] std::optional<Clock::time_point> running_since() const;
    [[nodiscard]] Verdict verdict() const;
    /// The memory that was seen in use, with the verdict `over_memory`.
    [[nodiscard]] std::uint64_t memory_seen() const;

    // The runner's side.
    [[nodiscard]] std::size_t request_bytes() const;
    /// The position of the next task, unless there is none or the board is full.
    [[nodiscard]] std::optional<std::uint32_t> claim();
    void begin_task(Clock::time_point now);
    /// Returns false if the task has a verdict, and then no other may begin.
    [[nodiscard]] bool end_task();
    /// Returns false if the task that began then has ended, and so must be left alone.
    [[nodiscard]] bool condemn(Clock::time_point began, Verdict verdict, std::uint64_t memory = 0);
    [[nodiscard]] bool is_cancellation_requested() const;
    /// `has_parcel` ends the batch.
    void post(const TaskResult& result, bool has_parcel);
    /// Ends the batch, and gives the claimed task back. The keeper may call it too.
    void post_changed_input();
    /// Gives the claimed task back, and ends the batch.
    void post(const Refusal& refusal);
    /// Ends the batch, so that the worker fetches its inputs again.
    void post_missing_input();
    void close();
    [[nodiscard]] bool is_closed() const;
    void record_death(int status, const Usage& usage);

private:
    struct Shared;
    struct Entry;

    void append(Entry entry, std::initializer_list<std::string_view> parts);

    int file_;
    Shared* shared_;
    std::size_t taken_ = 0;
};

} // namespace peergrid
