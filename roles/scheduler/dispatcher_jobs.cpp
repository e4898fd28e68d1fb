// Keeps a queue for each unfinished job, and carries out the job's policy.
#include <algorithm>

#include "scheduler/dispatcher.hpp"

namespace peergrid {

void Dispatcher::on_fact(const Fact& fact, bool own) {
    has_news_ = true;
    has_seen_other_leader_ = has_seen_other_leader_ || !own;
    if (fact.job.empty()) {
        // Another leader may have given it tasks, even if our own later entry has released it.
        if (const Contact* worker = mesh_.contact(fact.peer);
            !own && fact.kind == Fact::Kind::enrolled && worker != nullptr && !worker->lost())
            pool_.workers.try_emplace(fact.peer, mesh_, fact.peer);
        roster_changed_ = true;
        return;
    }
    if (fact.kind == Fact::Kind::results) {
        JobQueue* queue = pool_.queue(fact.job);
        const TaskSet decided = TaskSet(fact.span()).common(log_.ledger().find(fact.job)->decided);
        if (queue != nullptr) queue->pending.remove(decided);
        if (!own || queue == nullptr || queue->contested)
            for (auto& [id, worker] : pool_.workers) worker.drop(fact.job, decided);
        if (queue != nullptr && !fact.failed.empty()) to_review_.insert(fact.job);
    }
    refresh(fact.job);
}

// Brings a job's queue in line with its record.
void Dispatcher::refresh(const JobId& id) {
    const JobRecord& job = *log_.ledger().find(id);
    const bool is_over = job.forgotten || job.has_ended();
    if (const JobQueue* queue = pool_.queue(id)) {
        if (!is_over && queue->generation() == job.generation) return;
        order_.remove(*queue);
        pool_.queues.erase(id);
        for (std::set<JobId>* jobs : {&unfit_, &watched_, &to_review_}) jobs->erase(id);
    }
    if (is_over) {
        drop_ended_job(id);
        if (auto followers = followers_.extract(id)) to_review_.merge(followers.mapped());
    } else if (job.whole) {
        JobQueue& queue = pool_.queues.try_emplace(id, log_, id, job).first->second;
        const TaskSet held = pool_.held(id, queue.pending);
        queue.pending.remove(held);
        queue.contested = !held.empty();
        if (queue.spec().policy.speculate) watched_.insert(id);
        to_review_.insert(id);
        offer(queue);
    }
}

// Not before the job's end is committed: the next leader would run the dropped tasks again.
void Dispatcher::drop_ended_job(const JobId& id) {
    gate_.when_safe(log_.ledger().find(id)->marks, [this, id] {
        if (pool_.queues.contains(id)) return; // it has been retried
        const TaskSet everything({0, limits::tasks_per_job + 1});
        const bool is_cancelled = log_.ledger().find(id)->cancelled;
        for (auto& [peer, worker] : pool_.workers) {
            if (is_cancelled) worker.cancel_running_tasks(id);
            worker.drop(id, everything);
            worker.release_spec(id);
        }
    });
}

void Dispatcher::offer(JobQueue& queue) {
    if (queue.follows.empty()) order_.add(queue);
}

void Dispatcher::requeue(const JobId& job, TaskSet tasks) {
    JobQueue* queue = pool_.queue(job);
    if (queue == nullptr) return;
    tasks.remove(queue->record().decided);
    tasks.remove(pool_.held(job, tasks));
    if (tasks.empty()) return;
    queue->pending.add(tasks.common(TaskSet(queue->record().tasks)));
    offer(*queue);
    if (watched_.contains(job)) to_review_.insert(job);
}

// Each step may end the job, and its queue with it.
void Dispatcher::review_jobs() {
    while (!to_review_.empty()) {
        const JobId id = to_review_.extract(to_review_.begin()).value();
        for (const auto step : {&Dispatcher::review_predecessors, &Dispatcher::find_stragglers,
                                &Dispatcher::review_blame})
            if (JobQueue* queue = pool_.queue(id)) (this->*step)(*queue);
    }
}

void Dispatcher::review_predecessors(JobQueue& queue) {
    using enum ForeignJobs::Outcome;
    if (queue.follows.empty()) return;
    for (const JobId& id : std::vector(queue.follows)) {
        const JobRecord* before = log_.ledger().find(id);
        if (before == nullptr || !(before->forgotten || before->has_ended())) {
            followers_[id].insert(queue.id());
            if (!mesh_.self().is_in(group_of(id))) foreign_.watch(id);
        } else if (!gate_.is_safe(before->marks)) {
            gate_.when_safe(before->marks, [this, own = queue.id()] { to_review_.insert(own); });
        } else if (!resolve_dependency(queue, id,
                                       before->forgotten         ? forgotten
                                       : before->has_succeeded() ? succeeded
                                                                 : failed)) {
            return;
        }
    }
}

void Dispatcher::on_foreign_end(const JobId& before, ForeignJobs::Outcome outcome) {
    const auto followers = followers_.extract(before);
    if (!followers) return;
    for (const JobId& id : followers.mapped())
        if (JobQueue* queue = pool_.queue(id)) resolve_dependency(*queue, before, outcome);
}

// A dependency cannot be forgotten while a submitted job waits for it. So one that is forgotten
// without a `cleared` entry ended during the submission, in an unknown state. A retry overrides
// that.
bool Dispatcher::resolve_dependency(JobQueue& queue, const JobId& before,
                                    ForeignJobs::Outcome outcome) {
    using enum ForeignJobs::Outcome;
    if (outcome == failed) {
        cancel(queue, fmt::format("job {}, which it was to follow, did not succeed", before));
        return false;
    }
    if (outcome == forgotten && queue.spec().logs_dependencies && queue.generation() == 0 &&
        !queue.record().cleared.contains(before)) {
        cancel(queue, fmt::format("job {}, which it was to follow, was forgotten before it was "
                                  "known to have succeeded",
                                  before));
        return false;
    }
    std::erase(queue.follows, before);
    log_.append({.kind = Fact::Kind::cleared, .job = queue.id(), .error = before});
    offer(queue);
    return true;
}

void Dispatcher::cancel(const JobQueue& queue, std::string why) {
    log_.append({.kind = Fact::Kind::cancelled,
                 .job = queue.id(),
                 .generation = queue.generation(),
                 .error = std::move(why)});
}

// A second attempt takes only room that no first attempt of the job wants.
void Dispatcher::find_stragglers(JobQueue& queue) {
    if (!queue.spec().policy.speculate || !queue.pending.without(queue.stragglers).empty()) return;

    const auto usual = queue.usual_time();
    const Duration patience =
        usual ? std::max<Duration>(limits::straggler_least, *usual * limits::straggler_factor)
              : limits::straggler_unmeasured;
    for (const auto& [id, worker] : pool_.workers) {
        const TaskSet late = worker.running_in(queue.id(), patience).without(queue.stragglers);
        if (late.empty()) continue;
        queue.stragglers.add(late);
        queue.pending.add(late);
        queue.contested = true;
        offer(queue);
    }
}

} // namespace peergrid
