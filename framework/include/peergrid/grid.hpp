// The way into a grid.
//
//     auto grid = peergrid::Grid::connect();
//     auto job = grid.map(add, ranges);
//     for (std::int64_t part : job.results()) total += part;
//
// A Grid, its copies and its jobs share their connections and start no work in the background. Use
// them from one thread at a time; other threads connect on their own.
#pragma once

#include <atomic>
#include <iterator>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <peergrid/job.hpp>
#include <peergrid/value.hpp>
#include <peergrid/work.hpp>

namespace peergrid {

/// The value of a command: what it printed.
struct Stdout {
    std::string text;
};

/// How one task ended: with a value or with an error.
template <class Value>
class Outcome {
public:
    explicit Outcome(TaskResult result) : result_(std::move(result)) {}

    [[nodiscard]] bool has_value() const noexcept { return result_.state == State::succeeded; }
    explicit operator bool() const noexcept { return has_value(); }
    /// Throws TaskError if the task failed or was cancelled.
    [[nodiscard]] Value value() const { return value_of(result_); }
    /// Empty if the task succeeded.
    [[nodiscard]] const std::string& error() const noexcept { return result_.error; }
    /// The task's number, its worker, its time and what it printed.
    [[nodiscard]] const TaskResult& details() const noexcept { return result_; }

    static Value value_of(const TaskResult& result) {
        if (result.state != State::succeeded) throw TaskError(result.task, result.error);
        if constexpr (std::is_same_v<Value, Stdout>)
            return {result.output};
        else
            return decode<Value>(result.output);
    }

private:
    TaskResult result_;
};

/// An input range with an element for each task, in task order. Advancing waits for the task.
template <class Element, Element (*Convert)(const TaskResult&)>
class TaskRangeOf {
public:
    class iterator {
    public:
        using value_type = Element;
        using difference_type = std::ptrdiff_t;

        iterator() = default;
        explicit iterator(ResultReader& reader) : reader_(&reader), current_(reader.next()) {}
        Element operator*() const { return Convert(*current_); }
        iterator& operator++() {
            current_ = reader_->next();
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t /*end*/) const { return current_ == nullptr; }

    private:
        ResultReader* reader_ = nullptr;
        const TaskResult* current_ = nullptr;
    };

    explicit TaskRangeOf(ResultReader reader) : reader_(std::move(reader)) {}
    iterator begin() { return iterator(reader_); }
    static std::default_sentinel_t end() { return {}; }

private:
    ResultReader reader_;
};

/// A job whose tasks return `Value`; for commands, use `Stdout`.
template <class Value>
class Job : public JobHandle {
public:
    explicit Job(JobHandle handle) : JobHandle(std::move(handle)) {}

    /// The values, as they come. Throws TaskError at a task that failed or was cancelled.
    [[nodiscard]] auto results() const {
        return TaskRangeOf<Value, &Outcome<Value>::value_of>(read());
    }
    /// An Outcome for every task, as they come.
    [[nodiscard]] auto outcomes() const { return TaskRangeOf<Outcome<Value>, &outcome_of>(read()); }

private:
    static Outcome<Value> outcome_of(const TaskResult& result) { return Outcome<Value>(result); }
};

struct ConnectOptions {
    /// The ticket's path. By default $PEERGRID_TICKET, else $PEERGRID_HOME/ticket.
    std::string ticket;
    /// While this is true, which a signal handler may make it, calls that wait throw Error.
    const std::atomic<bool>* interrupt = nullptr;
    /// Told, on the calling thread, why a call is taking long.
    std::function<void(std::string_view)> notice;
    /// Where this program is, such as "eu/paris". Among groups with room, jobs go to the nearest.
    std::string site;
    /// How long a call waits for a group that has no lead, before it throws Error.
    std::chrono::microseconds patience = std::chrono::minutes(1);
};

struct JobQuery {
    /// Of each group's jobs that have ended, only the latest so many.
    std::uint64_t ended = UINT64_MAX;
};

struct PeerQuery {
    /// Such as "memory>=64G, load<1, gpus>0". A peer that is lost meets no condition.
    std::string where;
    std::uint64_t limit = UINT64_MAX;
};

struct LocalOptions {
    /// The cpus that it offers to tasks. By default, those that this process may use.
    unsigned cpus = 0;
    const std::atomic<bool>* interrupt = nullptr;
    /// The peergrid program. The CMake target peergrid::peergrid supplies its path.
#ifdef PEERGRID_PROGRAM
    std::string program = PEERGRID_PROGRAM;
#else
    std::string program = "peergrid";
#endif
    /// Detects the GPUs, for jobs with `Needs::gpus`. That can take a second.
    bool offers_gpus = true;
};

class Client;

class Grid {
public:
    /// Throws Error if there is no ticket. The first call that needs the grid throws it if nobody
    /// answers, or the ticket is refused.
    [[nodiscard]] static Grid connect(const ConnectOptions& options = {});

    /// A private grid on this machine: a child process with one copy and no port. It ends with the
    /// last Grid or Job that uses it, or with this process. Its tasks get this process's
    /// environment and working folder.
    [[nodiscard]] static Grid local(const LocalOptions& options = {});

    /// Whether `connect()` would find a ticket.
    [[nodiscard]] static bool has_ticket();

    /// Returns once the job is safe. If it throws Error for bad input, no job is left behind.
    [[nodiscard]] JobHandle submit(const Work& work, const std::vector<Rows>& rows = {},
                                   const JobOptions& options = {}) const;

    /// Submits a task for each element of `arguments`, which are streamed. `function` must be
    /// marked PEERGRID_TASK in a shared library of this process; that library is shipped if the
    /// grid lacks it. Returns once the job is safe.
    template <class Value, class Argument, std::ranges::input_range Arguments>
    [[nodiscard]] auto map(Value (*function)(Argument), Arguments&& arguments,
                           const JobOptions& options = {}) const {
        auto at = std::ranges::begin(arguments);
        auto next = [&](std::string& cbor) {
            if (at == std::ranges::end(arguments)) return false;
            encode<std::remove_cvref_t<Argument>>(*at, cbor);
            ++at;
            return true;
        };
        using Returned = std::conditional_t<std::is_void_v<Value>, std::nullptr_t, Value>;
        return Job<std::remove_cvref_t<Returned>>(
            submit(locate(reinterpret_cast<void (*)()>(function)), {rows::Values{next}}, options));
    }

    /// A job submitted earlier, from any machine: by its ID, which is checked at the first call on
    /// it; by a name that only it has; or "last", for this user's latest.
    template <class Value = nlohmann::json>
    [[nodiscard]] Job<Value> job(const std::string& id) const {
        return Job<Value>(find(id));
    }

    /// Of all groups, oldest first.
    [[nodiscard]] std::vector<JobStatus> jobs(const JobQuery& query = {}) const;
    /// After `jobs`: whether it may have missed some, which are on a scheduler that is down.
    [[nodiscard]] bool may_lack_jobs() const;
    [[nodiscard]] std::vector<PeerStatus> peers(const PeerQuery& query = {}) const;
    /// Removes a lost peer that will never return, so that its group stops waiting for it. If it
    /// does return, it joins again. Throws Error unless `id` is the ID of a lost peer.
    void remove_peer(const std::string& id) const;
    /// The same for a work group whose peers are all lost.
    void remove_group(const std::string& name) const;
    /// By name.
    [[nodiscard]] std::vector<GroupStatus> groups() const;

    explicit Grid(std::shared_ptr<Client> client) : client_(std::move(client)) {}

private:
    [[nodiscard]] JobHandle find(const std::string& id) const;
    [[nodiscard]] Function locate(void (*function)()) const;

    std::shared_ptr<Client> client_;
};

} // namespace peergrid
