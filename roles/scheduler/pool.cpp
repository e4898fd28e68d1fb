#include "scheduler/pool.hpp"

#include <algorithm>

namespace peergrid {

bool Pool::is_large_enough(const WorkerDesk& worker, const JobQueue& job) {
    return Room(worker.member().offer).fits(job.spec().needs);
}

bool Pool::lives_long_enough(const WorkerDesk& worker, const JobQueue& job) {
    return worker.time_to_live().value_or(Duration::max()) >= job.spec().policy.timeout;
}

JobQueue* Pool::queue(const JobId& job) {
    const auto found = queues.find(job);
    return found == queues.end() ? nullptr : &found->second;
}

const JobQueue* Pool::queue(const JobId& job) const {
    const auto found = queues.find(job);
    return found == queues.end() ? nullptr : &found->second;
}

bool Pool::suits(const WorkerDesk& worker, const JobQueue& job) {
    return worker.has_reported() && (!job.spec().is_pinned || !worker.member().is_visitor()) &&
           is_large_enough(worker, job) && job.spec().runs_on(worker.member().platform) &&
           job.where().matches(worker.member()) && lives_long_enough(worker, job);
}

bool Pool::accepts(const WorkerDesk& worker, const JobQueue& job) const {
    return job.standing(worker.id()).refusal.empty() && !worker.delivery.has_failed(job.id()) &&
           suits(worker, job) && !rests(worker, job);
}

bool Pool::fits_nowhere(const JobQueue& job) const {
    return std::ranges::none_of(workers,
                                [&](const auto& entry) { return suits(entry.second, job); });
}

std::vector<const Member*> Pool::lent_for(const Demand& demand) const {
    const Where where(demand.where);
    std::vector<const Member*> lent = mesh.linked(Role::worker);
    std::erase_if(lent, [&](const Member* worker) {
        const auto desk = workers.find(worker->id);
        const bool is_here = desk != workers.end() && !desk->second.is_promised_elsewhere() &&
                             !worker->moving && worker->works_here();
        return is_here || worker->draining || !demand.is_met_by(*worker, where);
    });
    return lent;
}

bool Pool::may_get_help(const JobQueue& job) const {
    if (!mesh.is_wide()) return false;
    return !lent_for(job.demand()).empty() ||
           (!job.spec().is_pinned && job.refusers.size() < limits::refusers &&
            !job.prospects.are_hopeless);
}

// When every worker fails, the fault is the job's, and nobody is suspect.
bool Pool::is_suspect(PeerId worker, const JobQueue& job) const {
    if (const Standing& own = job.standing(worker); own.has_succeeded || own.failures_in_a_row == 0)
        return false;
    if (failing_everywhere && failing_everywhere->contains(job.id())) return false;
    const bool has_better = std::ranges::any_of(workers, [&](const auto& entry) {
        const auto& [id, other] = entry;
        const Standing& standing = job.standing(id);
        const bool does_better =
            standing.has_succeeded
                ? standing.failures_in_a_row < limits::failures_before_rest
                : standing.failures_in_a_row == 0 && !other.held(job.id()).empty();
        return does_better && other.takes_tasks() && standing.refusal.empty() && suits(other, job);
    });
    if (failing_everywhere && !has_better) failing_everywhere->insert(job.id());
    return has_better;
}

TaskSet Pool::running(const JobId& job) const {
    TaskSet tasks;
    if (!queues.contains(job)) return tasks;
    for (const auto& [id, worker] : workers) {
        const TaskSet own = worker.running_in(job);
        tasks.add(worker.delivery.has_failed(job) ? worker.exclude_uploading(job, own) : own);
    }
    return tasks;
}

std::string Pool::get_delivery_error(const JobId& job) const {
    if (!queues.contains(job)) return {};
    for (const auto& [id, worker] : workers)
        if (std::string reason = worker.delivery.get_reason(job); !reason.empty()) return reason;
    return {};
}

TaskSet Pool::held(const JobId& job, const TaskSet& tasks, PeerId but) const {
    TaskSet found;
    if (tasks.empty()) return found;
    for (const auto& [id, worker] : workers)
        if (id != but) found.add(tasks.common(worker.held(job)));
    return found;
}

} // namespace peergrid
