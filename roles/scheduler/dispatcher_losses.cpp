// Counts the workers that each task was on when they were lost: it may be what kills them.
#include "scheduler/dispatcher.hpp"

namespace peergrid {

void Dispatcher::charge_loss(WorkerDesk& worker) {
    for (const auto& [id, tasks] : worker.held())
        if (JobQueue* queue = pool_.queue(id)) queue->suspects.add(tasks);
    for (const auto& [id, running] : worker.running)
        charge(id, worker.id(), worker.boot(), worker.exclude_uploading(id, worker.running_in(id)));
    if (!worker.has_reported()) charge_logged(worker);
}

// For a worker that this lead has yet to hear from.
void Dispatcher::charge_logged(WorkerDesk& worker) {
    std::vector<FactPtr> facts;
    for (const auto& [id, queue] : pool_.queues)
        if (const auto fact = queue.record().running_on.find(worker.id());
            fact != queue.record().running_on.end())
            facts.push_back(fact->second);
    const Member* member = mesh_.linked(worker.id());
    for (const FactPtr& fact : facts) {
        worker.logged.insert(fact->job);
        if (member == nullptr || member->boot != fact->boot)
            charge(fact->job, fact->peer, fact->boot, fact->tasks);
    }
}

void Dispatcher::charge(const JobId& id, PeerId worker, std::uint64_t boot, TaskSet tasks) {
    JobQueue* queue = pool_.queue(id);
    if (queue == nullptr) return;
    const JobRecord& job = queue->record();
    tasks.remove(job.decided);
    if (tasks.empty()) return;
    queue->suspects.add(tasks);
    log_.append({.kind = Fact::Kind::lost,
                 .job = id,
                 .generation = job.generation,
                 .peer = worker,
                 .boot = boot,
                 .tasks = tasks});
    const TaskSet exhausted = job.find_with_retries_used(tasks, queue->spec().policy.retries + 1);
    // One entry for each loss count, since the message names it.
    for (std::uint32_t count = limits::lost_workers_per_task;
         count <= limits::lost_workers_per_task + limits::retries; ++count) {
        const TaskSet at_least = exhausted.common(job.losses.at_least(count));
        if (at_least.empty()) break;
        fail(id, at_least.without(job.losses.at_least(count + 1)), worker,
             fmt::format("{} workers were lost while running it", count));
    }
}

// A task that takes down this host takes the lead with it, so the next lead must find it in the
// log.
void Dispatcher::log_running(WorkerDesk& worker) {
    const Member* member = mesh_.linked(worker.id());
    const bool is_at_risk =
        (member != nullptr ? *member : worker.member()).host_id == mesh_.self().host_id &&
        pool_.workers.contains(worker.id()) && !mesh_.self().leaving.has(Role::scheduler);
    std::set<JobId> jobs = std::exchange(worker.logged, {});
    if (is_at_risk)
        for (const auto& [id, tasks] : worker.running) jobs.insert(id);
    for (const JobId& id : jobs) {
        const JobQueue* queue = pool_.queue(id);
        if (queue == nullptr) continue;
        const JobRecord& job = queue->record();
        const TaskSet tasks =
            is_at_risk ? worker.exclude_uploading(id, worker.running_in(id, limits::tick / 2))
                             .without(job.decided)
                       : TaskSet{};
        if (!tasks.empty()) worker.logged.insert(id);
        const auto before = job.running_on.find(worker.id());
        const bool is_logged = before == job.running_on.end()
                                   ? tasks.empty()
                                   : before->second->tasks.without(job.decided) == tasks &&
                                         (tasks.empty() || before->second->boot == worker.boot());
        if (!is_logged)
            log_.append({.kind = Fact::Kind::running,
                         .job = id,
                         .generation = job.generation,
                         .peer = worker.id(),
                         .boot = worker.boot(),
                         .tasks = tasks});
    }
}

} // namespace peergrid
