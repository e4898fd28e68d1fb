// Records what workers report, and tells a failing task from a failing worker.
#include <algorithm>

#include "scheduler/dispatcher.hpp"

namespace peergrid {

void Dispatcher::record(WorkerDesk& worker, wire::Report::Finished::Reader finished) {
    const JobId id = read(finished.getJob());
    Fact fact{.kind = Fact::Kind::results,
              .job = id,
              .generation = finished.getGeneration(),
              .peer = worker.id(),
              .tasks = read(finished.getSucceeded()),
              .failed = read(finished.getFailed()),
              .busy = Duration(finished.getMicros())};
    TaskSet all = fact.tasks;
    all.add(fact.failed);
    worker.note_result();
    if (JobQueue* queue = pool_.queue(id); queue != nullptr && !all.empty()) {
        queue->standings[worker.id()].note(fact.tasks.size(), fact.failed.size(), mesh_.now());
        // Batches of quick failures would run far past --max-failures.
        if (!fact.tasks.empty() ||
            (queue->spec().policy.max_failures == 0 && !pool_.is_suspect(worker.id(), *queue)))
            queue->measure(all.size(), fact.busy);
    }

    const JobRecord* job = log_.ledger().find(id);
    if (job != nullptr) {
        // A task that ran on through a retry fails in the new generation; but a failure that the
        // retry was for, sent again, is no news.
        if (fact.generation < job->generation)
            fact.failed.remove(job->spent.at_least(std::max(finished.getAttempt(), 1U)));
        fact.generation = std::max(fact.generation, job->generation);
        const TaskSet& decided = fact.generation > job->generation ? job->succeeded : job->decided;
        fact.tasks.remove(decided);
        fact.failed.remove(decided);
    }
    const bool is_closed = job != nullptr && (job->forgotten || job->cancelled) &&
                           (job->forgotten || fact.generation <= job->generation);
    if (is_closed && !job->forgotten) record_cancelled_output(*job, fact, finished);
    // These stay the worker's until it may forget their failure, so that it never holds two
    // attempts.
    TaskSet excused = is_closed ? TaskSet{} : excuse(fact, finished);
    TaskSet was_held = worker.let_go(id, all.without(excused));
    if (!is_closed && !(fact.tasks.empty() && fact.failed.empty())) {
        fact.body = read(finished.getBody());
        fact.causes = read(finished.getCauses());
        for (Cause& cause : fact.causes) cause.tasks = cause.tasks.common(fact.failed);
        log_.append(std::move(fact));
    }
    requeue(id, std::move(was_held));

    job = log_.ledger().find(id);
    gate_.when_safe(job != nullptr ? job->marks : Marks{},
                    [this, id, peer = worker.id(), serial = finished.getSerial(),
                     tenure = worker.tenure(), bytes = finished.getBody().size(),
                     excused = std::move(excused)] {
                        const auto still = pool_.workers.find(peer);
                        if (still == pool_.workers.end() || still->second.tenure() != tenure)
                            return;
                        still->second.acknowledge(serial, bytes);
                        if (!excused.empty()) try_again(still->second, id, excused);
                    });
}

// Also of the tasks that ended between the cancellation and the order to stop.
void Dispatcher::record_cancelled_output(const JobRecord& job, const Fact& results,
                                         wire::Report::Finished::Reader finished) {
    TaskSet tasks = read(finished.getCancelled()).without(job.decided);
    tasks.add(results.tasks);
    tasks.add(results.failed);
    if (tasks.empty()) return;
    log_.append({.kind = Fact::Kind::cancelled_output,
                 .job = results.job,
                 .generation = job.generation,
                 .peer = results.peer,
                 .tasks = std::move(tasks),
                 .body = read(finished.getBody())});
}

TaskSet Dispatcher::excuse(Fact& fact, wire::Report::Finished::Reader finished) {
    if (fact.failed.empty()) return {};
    static const JobRecord unknown;
    const JobRecord* found = log_.ledger().find(fact.job);
    const JobRecord& job = found != nullptr ? *found : unknown;
    const JobQueue* queue = pool_.queue(fact.job);
    const std::uint32_t retries = finished.getRetries();

    const auto earlier = job.excused.find(finished.getAttempt());
    const TaskSet fresh =
        earlier == job.excused.end() ? fact.failed : fact.failed.without(earlier->second);
    TaskSet last = job.find_with_retries_used(fresh, retries);
    if (queue != nullptr && queue->spec().policy.speculate) // its other attempt may yet succeed
        last.remove(pool_.held(fact.job, last, fact.peer)
                        .without(job.find_with_retries_used(last, retries + 1)));
    if (fresh != last)
        log_.append({.kind = Fact::Kind::excused,
                     .job = fact.job,
                     .generation = fact.generation,
                     .peer = fact.peer,
                     .tasks = fresh.without(last),
                     .attempt = finished.getAttempt()});
    return std::exchange(fact.failed, last).without(last);
}

void Dispatcher::try_again(WorkerDesk& worker, const JobId& job, const TaskSet& tasks) {
    if (JobQueue* queue = pool_.queue(job)) {
        queue->standings[worker.id()].failed_here.add(tasks);
        queue->standings[worker.id()].avoided_until = mesh_.now() + limits::retry_elsewhere_for;
        watched_.insert(job);
    }
    requeue(job, worker.let_go(job, tasks));
}

void Dispatcher::note_refusal(const WorkerDesk& worker, wire::Report::Refusal::Reader refusal) {
    JobQueue* queue = pool_.queue(read(refusal.getJob()));
    if (queue == nullptr) return;
    Standing& standing = queue->standings[worker.id()];
    standing.refusal =
        fmt::format("{} cannot start it: {}", worker.name(), view(refusal.getReason()));
    standing.refused_until.reset();
    if (!refusal.getLasting())
        standing.refused_until = mesh_.now() + limits::refusal_time;
    else if (queue->refusers.try_emplace(worker.id(), standing.refusal).second)
        queue->prospects = {queue->prospects.waited};
    watched_.insert(queue->id());
    to_review_.insert(queue->id());
}

void Dispatcher::review_blame(JobQueue& queue) {
    if (const std::uint64_t most = queue.spec().policy.max_failures; most > 0) {
        // What a worker that may be broken has failed says nothing about the job.
        std::uint64_t failures = queue.record().failed_count();
        for (const auto& [id, standing] : queue.standings)
            if (pool_.is_suspect(id, queue))
                failures -= std::min(failures, standing.failures_in_a_row);
        if (failures >= most) {
            cancel(queue, fmt::format("it reached --max-failures {}", most));
            return;
        }
    }
    if (!watched_.contains(queue.id())) return;
    for (auto& [id, standing] : queue.standings)
        if (standing.refused_until && *standing.refused_until < mesh_.now())
            standing.refusal.clear();

    std::optional<TaskSet> failed_everywhere;
    bool has_hope = false;
    for (const auto& [id, worker] : pool_.workers) {
        if (!Pool::suits(worker, queue)) continue;
        const Standing& standing = queue.standing(id);
        has_hope = has_hope || standing.refusal.empty() || standing.refused_until;
        if (worker.takes_tasks() && pool_.accepts(worker, queue))
            failed_everywhere = failed_everywhere ? failed_everywhere->common(standing.failed_here)
                                                  : standing.failed_here;
    }
    for (auto& [id, standing] : queue.standings) {
        standing.failed_here.remove(queue.record().decided);
        if (failed_everywhere) standing.failed_here.remove(*failed_everywhere);
        if (mesh_.now() > standing.avoided_until && pool_.workers.contains(id) &&
            !pool_.is_suspect(id, queue) && queue.first_pending(standing.failed_here, {}).empty())
            standing.failed_here = {};
    }
    if (queue.refusers.empty() || has_hope || pool_.may_get_help(queue)) return;
    const auto [refuser, why] = *queue.refusers.begin();
    fail(queue.id(), queue.pending.without(pool_.held(queue.id(), queue.pending)), refuser, why);
}

void Dispatcher::fail(const JobId& job, TaskSet tasks, PeerId peer, std::string error) {
    if (tasks.empty()) return;
    log_.append({.kind = Fact::Kind::results,
                 .job = job,
                 .generation = log_.ledger().find(job)->generation,
                 .peer = peer,
                 .failed = std::move(tasks),
                 .error = std::move(error)});
}

} // namespace peergrid
