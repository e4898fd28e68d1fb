// The lead's workers and unfinished jobs, and which of the one can take tasks of the other.
#pragma once

#include <map>
#include <set>

#include "scheduler/job_queue.hpp"
#include "scheduler/worker_desk.hpp"

namespace peergrid {

struct Pool {
    Mesh& mesh;
    std::map<PeerId, WorkerDesk> workers;
    std::map<JobId, JobQueue> queues;
    /// Only during a round: the jobs found to fail on every worker. Each of those asks.
    mutable std::optional<std::set<JobId>> failing_everywhere;

    [[nodiscard]] JobQueue* queue(const JobId& job);
    [[nodiscard]] const JobQueue* queue(const JobId& job) const;

    [[nodiscard]] static bool is_large_enough(const WorkerDesk& worker, const JobQueue& job);
    [[nodiscard]] static bool lives_long_enough(const WorkerDesk& worker, const JobQueue& job);
    /// Whether the worker, if it were idle, would have what the job's tasks need.
    [[nodiscard]] static bool suits(const WorkerDesk& worker, const JobQueue& job);
    /// That, and it has not refused the job, and does not rest from it.
    [[nodiscard]] bool accepts(const WorkerDesk& worker, const JobQueue& job) const;
    [[nodiscard]] bool fits_nowhere(const JobQueue& job) const;
    /// The group's workers that would do, and serve another group or are on their way to or fro.
    [[nodiscard]] std::vector<const Member*> lent_for(const Demand& demand) const;
    /// Whether a worker that fits may yet be called home, or borrowed.
    [[nodiscard]] bool may_get_help(const JobQueue& job) const;
    /// It has only failed while another worker has not, so the fault may be its own.
    [[nodiscard]] bool is_suspect(PeerId worker, const JobQueue& job) const;
    [[nodiscard]] bool rests(const WorkerDesk& worker, const JobQueue& job) const {
        return job.standing(worker.id()).rests_until > mesh.now() && is_suspect(worker.id(), job);
    }

    /// The job's tasks that workers last said they were running.
    [[nodiscard]] TaskSet running(const JobId& job) const;
    /// Those of `tasks` that some worker holds, other than `but`.
    [[nodiscard]] TaskSet held(const JobId& job, const TaskSet& tasks,
                               PeerId but = PeerId::none) const;
    /// Empty unless a worker cannot upload the job's outputs.
    [[nodiscard]] std::string get_delivery_error(const JobId& job) const;
    /// With the numbers.
    [[nodiscard]] std::string why_waiting(const JobQueue& job) const;
};

} // namespace peergrid
