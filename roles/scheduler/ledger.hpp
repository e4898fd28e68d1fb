// What the facts say: the state of every job, and the roster. The order of facts does not matter.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/fact.hpp"
#include "core/job.hpp"
#include "scheduler/failure_groups.hpp"

namespace peergrid {

/// Holds ranges and counts; the results themselves stay on disk.
struct JobRecord {
    std::string packed_spec; ///< Empty until the job is submitted.
    std::string name;
    std::string owner;
    JobId library_holder; ///< Stays for a while when the job is forgotten.
    TaskRange tasks;
    std::uint64_t stamp = 0;
    bool whole = false; ///< Submitted, with all of its rows.
    bool forgotten = false;

    std::uint32_t generation = 0;
    bool cancelled = false; ///< In this generation.
    TaskSet succeeded;
    TaskSet decided;   ///< Succeeded, or failed in this generation.
    TaskTally losses;  ///< In this generation.
    TaskTally spent;   ///< Attempts that failed or were lost, in any generation.
    TaskTally retries; ///< Failures that were excused, in this generation.
    /// By attempt, so that a failure that is reported again is not counted again.
    std::map<std::uint32_t, TaskSet> excused;
    std::map<std::uint32_t, TaskSet> excused_in_generation;
    std::string why_cancelled; ///< Empty if a user asked for it.
    FailureGroups failures;    ///< In this generation.
    std::vector<PeerId> succeeded_on;
    std::set<std::string> awaited_in; ///< Other groups.
    std::set<JobId> cleared;          ///< Of those that it follows.

    /// By worker process: one that drops out again and again is still one loss.
    std::map<std::pair<PeerId, std::uint64_t>, TaskSet> lost_on;
    std::map<std::pair<PeerId, std::uint64_t>, TaskSet> lost_in_generation;

    /// The latest word on each worker that could be lost together with the lead, in this
    /// generation.
    std::map<PeerId, FactPtr> running_on;

    std::vector<TaskSet> rows; ///< By source.
    /// Where the lead itself failed many tasks at once, in this generation. They are kept here,
    /// since every read of the store looks back as far as the widest of the other results.
    std::vector<FactPtr> wide_failures;
    std::uint64_t widest_result = 0;
    Marks marks;                                     ///< Its facts lie below these.
    std::pair<StreamId, std::uint64_t> first_fact{}; ///< The first to reach this scheduler.

    [[nodiscard]] bool has_ended() const {
        return whole && (cancelled || decided.size() >= tasks.size());
    }
    [[nodiscard]] bool has_succeeded() const { return whole && succeeded.size() >= tasks.size(); }
    [[nodiscard]] std::uint64_t failed_count() const { return decided.size() - succeeded.size(); }
    [[nodiscard]] std::uint64_t undecided_count() const {
        return tasks.size() - std::min(tasks.size(), decided.size());
    }
    [[nodiscard]] bool has_rows_for(const JobSpec& spec) const;
    /// Those of `candidates` that have used at least `count` retries in this generation. Each
    /// excused failure uses one, as does each lost worker from limits::lost_workers_per_task on.
    [[nodiscard]] TaskSet find_with_retries_used(const TaskSet& candidates,
                                                 std::uint32_t count) const;
};

class Ledger {
public:
    /// Who has taken the lead, or been promoted.
    struct Appointments {
        std::uint64_t leads = 0;
        std::uint64_t promotions = 0;
        std::map<std::pair<std::uint64_t, StreamId>, Fact> latest; ///< By stamp.
    };

    void apply(const Fact& fact);

    /// Valid until the job has been forgotten, and another after it.
    [[nodiscard]] const JobRecord* find(const JobId& job) const;
    /// Without those that were forgotten long ago.
    [[nodiscard]] const std::unordered_map<JobId, JobRecord>& jobs() const { return jobs_; }
    /// The submitted jobs, oldest first.
    [[nodiscard]] const std::map<std::pair<std::uint64_t, JobId>, const JobRecord*>&
    listed() const {
        return listed_;
    }
    /// The jobs, not forgotten, that have this as their library's holder or take this job's files.
    [[nodiscard]] const std::set<JobId>& users_of(const JobId& holder) const;
    [[nodiscard]] bool was_used(const JobId& holder) const { return users_.contains(holder); }
    /// The workers that may hold tasks, with the fact that says so.
    [[nodiscard]] const std::map<PeerId, Marks>& roster() const { return roster_; }
    [[nodiscard]] const Appointments& appointments() const { return appointments_; }
    [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
    /// The highest epoch with more entries than its claim.
    [[nodiscard]] std::uint64_t get_served_epoch() const { return served_epoch_; }
    /// Whether the log goes back to a lead that knew every job.
    [[nodiscard]] bool has_roots() const { return has_roots_; }

private:
    void apply_to_job(const Fact& fact, JobRecord& job);
    void submit(const Fact& fact, JobRecord& job);
    void forget(const JobId& id, JobRecord& job);

    std::unordered_map<JobId, JobRecord> jobs_;
    std::deque<JobId> fresh_tombstones_; // among those
    std::set<JobId> long_forgotten_;
    JobRecord common_tombstone_{.forgotten = true}; // theirs, with the marks of all
    std::map<std::pair<std::uint64_t, JobId>, const JobRecord*> listed_;
    std::map<JobId, std::set<JobId>> users_;
    std::map<PeerId, Marks> roster_;
    // The latest of each, and whether it holds.
    std::map<PeerId, std::tuple<std::uint64_t, bool, StreamId>> enrolments_;
    Appointments appointments_;
    std::uint64_t epoch_ = 0;
    std::uint64_t served_epoch_ = 0;
    bool has_roots_ = false;
};

} // namespace peergrid
