// A job that has tasks left, as its lead sees it. None of this is stored: a new lead rebuilds it.
#pragma once

#include <map>
#include <optional>

#include "index/demand.hpp"
#include "scheduler/job_reader.hpp"

namespace peergrid {

/// How a job has fared on one worker.
struct Standing {
    std::string refusal;               ///< Why the worker cannot start its tasks, if it cannot.
    std::optional<Time> refused_until; ///< None if that is for good.
    TaskSet failed_here;               ///< These are to be tried again on another worker,
    Time avoided_until;                ///< unless none has taken them by then.

    bool has_succeeded = false;
    std::uint64_t failures_in_a_row = 0;
    Time rests_until; ///< It has only ever failed.
    Duration last_rest{};

    void note(std::uint64_t succeeded, std::uint64_t failed, Time now);
};

/// What other groups could do for a job.
struct Prospects {
    Duration waited{}; ///< Since it last had no task waiting.
    /// One that has a worker that fits: empty if none has, and nothing until a lookup has told.
    std::optional<std::string> group;
    Time none_since;
    Time next_lookup;
    bool are_hopeless = false; ///< None has, as lookups have kept saying.
};

class JobQueue {
public:
    JobQueue(const FactLog& log, JobId id, const JobRecord& record);

    [[nodiscard]] const JobId& id() const { return id_; }
    [[nodiscard]] const JobRecord& record() const { return record_; }
    [[nodiscard]] const JobSpec& spec() const { return spec_; }
    [[nodiscard]] const Where& where() const { return where_; }
    [[nodiscard]] std::uint32_t generation() const { return generation_; }

    /// Neither decided nor held by a worker, or else in `stragglers`.
    TaskSet pending;
    /// Were on a lost worker. They go out singly, so that one that kills workers is found out.
    TaskSet suspects;
    /// Have had a second attempt queued while the first still ran.
    TaskSet stragglers;
    /// Two workers may hold the same task, after a partition or for a straggler.
    bool contested = false;
    /// The jobs that must succeed first, and have yet to.
    std::vector<JobId> follows;

    std::map<PeerId, Standing> standings;
    [[nodiscard]] const Standing& standing(PeerId worker) const;
    /// Workers that cannot start its tasks, and why. Borrowed and lent ones stay here as they
    /// leave.
    std::map<PeerId, std::string> refusers;
    void forgive(PeerId worker) {
        standings.erase(worker);
        refusers.erase(worker);
    }
    Prospects prospects;
    [[nodiscard]] Demand demand() const;

    void measure(std::uint64_t tasks, Duration time);
    /// Nothing until a task has been measured.
    [[nodiscard]] std::optional<Duration> usual_time() const;
    /// The share of a slot's prefill that one task takes up: 1 for a long task, or an unknown one.
    /// A worker that is further away has more in hand.
    [[nodiscard]] double weight(Duration round_trip = {}) const;
    [[nodiscard]] std::uint64_t batch_size(std::uint64_t slots_in_group) const;
    /// Whether a worker has to fetch something for each task, and not just for the job.
    [[nodiscard]] bool fetches_per_task() const { return spec_.stored_bytes_per_task > 0; }
    /// The names of what it fetches for that task, and of the large ones for all.
    [[nodiscard]] const std::vector<std::string>& inputs_of(std::uint64_t task);
    [[nodiscard]] const std::vector<std::string>& large_inputs() const { return large_inputs_; }
    /// The first run of pending tasks that are in neither set.
    [[nodiscard]] TaskRange first_pending(const TaskSet& but, const TaskSet& nor) const;
    /// Takes the first few of `tasks`. `are_held`: by another worker, whose attempt goes on.
    [[nodiscard]] Batch take(TaskRange tasks, bool are_held);

private:
    JobId id_;
    const JobRecord& record_;
    JobSpec spec_;
    Where where_;
    std::uint32_t generation_;
    RowReader rows_;
    std::uint64_t measured_ = 0;
    double task_micros_ = 0;
    double row_bytes_ = 0;
    double run_length_ = 64; // of pending tasks, lately: a batch cannot skip any
    std::vector<std::string> large_inputs_;
    std::map<std::uint64_t, std::vector<std::string>> inputs_ahead_;
};

} // namespace peergrid
