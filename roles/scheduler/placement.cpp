#include "scheduler/placement.hpp"

#include <algorithm>

namespace peergrid {

Placement::Placement(Pool& pool, const std::vector<WorkerDesk*>& able) : pool_(pool) {
    const Resources unknown_job{.cpus = 1};
    openings_.reserve(able.size());
    for (WorkerDesk* worker : able) {
        const Room whole(worker->member().offer);
        Opening& opening = openings_.emplace_back(Opening{worker, whole, {}, whole, whole});
        total_.add(worker->member().offer);
        for (const auto& [id, tasks] : worker->held()) {
            const JobQueue* job = pool.queue(id);
            const Resources& needs = job != nullptr ? job->spec().needs : unknown_job;
            const double weight = job != nullptr ? weight_on(*worker, *job) : 1;
            const auto count = static_cast<double>(tasks.size());
            opening.room.take(needs, count * weight);
            opening.idle.take(needs, count);
            if (weight == 1) opening.firm.take(needs, count);
        }
        opening.at_first = opening.room;
        if (opening.room.cpus() > 0 && !pool.mesh.is_congested(worker->id()))
            open_.insert(&opening);
    }
}

// Idle cpus first. Then the emptiest worker, so that a small job spreads out.
bool Placement::ByAppeal::operator()(const Opening* a, const Opening* b) const {
    const auto appeal = [](const Opening& open) {
        return std::tuple(open.idle.cpus() > 0, open.room.cpus() / open.worker->member().offer.cpus,
                          ~raw(open.worker->id()));
    };
    return appeal(*a) > appeal(*b);
}

// Quick failures must not bring a suspect worker ever more tasks to spoil. Tasks with inputs of
// their own come two to a slot, so that the next one's are fetched while this one computes.
double Placement::weight_on(const WorkerDesk& worker, const JobQueue& job) const {
    const bool is_stalled = worker.is_stalled() && !worker.held().empty();
    if (pool_.is_suspect(worker.id(), job)) return 1;
    return std::min(is_stalled ? 1 : job.weight(worker.round_trip()),
                    job.fetches_per_task() ? 0.5 : 1);
}

// Of the resource that the tasks take most of.
double Placement::share_of(const JobQueue& job, double tasks) const {
    return tasks / std::max(1.0, total_.holds(job.spec().needs));
}

TaskRange Placement::next_tasks(const WorkerDesk& worker, const JobQueue& job) const {
    if (!pool_.accepts(worker, job)) return {};
    const Standing& standing = job.standing(worker.id());
    TaskRange tasks = job.first_pending(standing.failed_here, worker.held(job.id()));
    const auto slots = static_cast<std::uint64_t>(std::max(1.0, total_.holds(job.spec().needs)));
    const std::uint64_t most = weight_on(worker, job) == 1 ? 1 : job.batch_size(slots);
    tasks.end = std::min(tasks.end, tasks.begin + most);
    return tasks;
}

// Among the next few: one whose inputs this worker has; or else one whose inputs no other has.
std::uint64_t Placement::nearest_task(const WorkerDesk& worker, JobQueue& job) const {
    const TaskSet& avoided = job.standing(worker.id()).failed_here;
    std::optional<std::uint64_t> unclaimed;
    std::size_t looked_at = 0;
    for (const TaskRange range : job.pending.ranges()) {
        for (std::uint64_t task = range.begin;
             task < range.end && looked_at < limits::locality_lookahead; ++task) {
            ++looked_at;
            if (avoided.contains(task) || worker.held(job.id()).contains(task)) continue;
            const std::vector<std::string>& inputs = job.inputs_of(task);
            if (worker.count_inputs(inputs) == inputs.size() && !inputs.empty()) return task;
            if (!unclaimed && std::ranges::none_of(openings_, [&](const Opening& other) {
                    return other.worker->count_inputs(inputs) > worker.count_inputs(inputs);
                }))
                unclaimed = task;
        }
        if (looked_at == limits::locality_lookahead) break;
    }
    return unclaimed.value_or(next_tasks(worker, job).begin);
}

double Placement::batch_weight(const WorkerDesk& worker, const JobQueue& job) const {
    return static_cast<double>(next_tasks(worker, job).size()) * weight_on(worker, job);
}

void Placement::fill(FairShare& order, std::set<JobId>& unfit) {
    order.begin_round();
    for (const auto& [peer, worker] : pool_.workers)
        for (const auto& [id, tasks] : worker.held())
            if (JobQueue* job = pool_.queue(id))
                order.charge(*job, share_of(*job, static_cast<double>(tasks.size()) *
                                                      weight_on(worker, *job)));

    while (!open_.empty()) {
        JobQueue* job = order.next();
        if (job == nullptr) return;
        if (job->pending.empty()) {
            order.drop(*job);
        } else if (const double weight = give_batch(*job); weight > 0) {
            order.charge(*job, share_of(*job, weight));
        } else if (pool_.fits_nowhere(*job)) {
            unfit.insert(job->id());
            order.drop(*job);
        } else {
            reserve(*job);
            order.pass(*job);
        }
    }
}

double Placement::give_batch(JobQueue& job) {
    const Resources& needs = job.spec().needs;
    const auto has_room = [&](const Opening* opening) {
        if (!opening->room.fits(needs, weight_on(*opening->worker, job))) return false;
        const double weight = batch_weight(*opening->worker, job);
        return weight > 0 && opening->room.fits(needs, weight);
    };
    // Where they can start at once, or recalled tasks would go straight back. Among those, where
    // the most of their inputs are.
    const bool has_inputs = job.fetches_per_task() || !job.large_inputs().empty();
    Opening* best = nullptr;
    std::pair<bool, std::size_t> best_merit;
    for (Opening* opening : open_) {
        if (!has_room(opening)) continue;
        const WorkerDesk& worker = *opening->worker;
        std::pair merit(opening->idle.fits(needs), worker.count_inputs(job.large_inputs()));
        if (job.fetches_per_task())
            merit.second += worker.count_inputs(job.inputs_of(next_tasks(worker, job).begin));
        if (best == nullptr || merit > best_merit)
            std::tie(best, best_merit) = std::pair(opening, merit);
        if (merit.first && !has_inputs) break;
    }
    if (best == nullptr) return 0;
    Opening& opening = *best;
    open_.erase(best);

    const TaskRange tasks = job.fetches_per_task() ? only(nearest_task(*opening.worker, job))
                                                   : next_tasks(*opening.worker, job);
    opening.worker->note_inputs(job.large_inputs());
    if (job.fetches_per_task()) opening.worker->note_inputs(job.inputs_of(tasks.begin));
    Batch batch = job.take(tasks, job.stragglers.contains(tasks.begin) &&
                                      !pool_.held(job.id(), TaskSet(only(tasks.begin))).empty());
    const auto count = static_cast<double>(batch.tasks.size());
    const double weight = weight_on(*opening.worker, job);
    opening.room.take(needs, count * weight);
    opening.idle.take(needs, count);
    if (weight == 1) opening.firm.take(needs, count);
    opening.worker->assign(std::move(batch), job.record().packed_spec);
    if (pool_.failing_everywhere && job.standing(opening.worker->id()).failures_in_a_row == 0)
        pool_.failing_everywhere->erase(job.id());
    if (opening.room.cpus() > 0 && !pool_.mesh.is_congested(opening.worker->id()))
        open_.insert(&opening);
    return count * weight;
}

// A job whose turn it is keeps what becomes free, or smaller tasks would starve its own. It does so
// on the workers that are nearest to having room, which therefore stay the nearest. Where it has
// just lost the room to another job, it lets that one fill the worker: its turn comes next.
void Placement::reserve(const JobQueue& job) {
    const Resources& needs = job.spec().needs;
    std::vector<std::pair<Opening*, double>> candidates;
    for (Opening* opening : open_)
        if (const double weight = batch_weight(*opening->worker, job);
            weight > 0 && !opening->at_first.fits(needs, weight))
            candidates.emplace_back(opening, weight);
    std::ranges::sort(candidates, std::greater{}, [&](const auto& candidate) {
        return std::pair(candidate.first->firm.holds(needs), candidate.first->worker->id());
    });
    candidates.resize(std::min<std::uint64_t>(candidates.size(), job.pending.size()));
    for (const auto& [opening, weight] : candidates) {
        open_.erase(opening);
        opening->room.reserve(needs, weight);
        if (opening->room.cpus() > 0) open_.insert(opening);
    }
}

// A long task never waits on a worker. A short one moves once another worker has nothing to do.
bool Placement::should_recall(const Opening& from, const JobId& id) const {
    const JobQueue* job = pool_.queue(id);
    if (job == nullptr || from.idle.fits(job->spec().needs, 0)) return false;
    if (!from.firm.fits(job->spec().needs, 0) && weight_on(*from.worker, *job) == 1) return true;
    return job->pending.empty() && std::ranges::any_of(open_, [&](const Opening* to) {
               return to->idle.fits(job->spec().needs) && to->room.fits(job->spec().needs) &&
                      pool_.accepts(*to->worker, *job) &&
                      job->standing(to->worker->id()).failed_here.empty();
           });
}

void Placement::recall() {
    std::vector<const Opening*> crowded;
    auto wanted = std::ranges::count_if(open_, [](auto* open) { return open->idle.cpus() > 0; });
    for (const Opening& opening : openings_) {
        if (opening.worker->recalling)
            --wanted;
        else if (opening.idle.is_overbooked() && pool_.mesh.now() > opening.worker->next_recall)
            crowded.push_back(&opening);
    }
    std::ranges::sort(crowded, {}, [](const Opening* opening) {
        return std::pair(opening->idle.holds({.cpus = 1}), opening->worker->id());
    });
    for (const Opening* opening : crowded) {
        if (wanted <= 0 && !opening->firm.is_overbooked()) continue;
        // Its jobs take turns, since we do not know whose tasks have started.
        WorkerDesk& worker = *opening->worker;
        const JobTasks& held = worker.held();
        const auto moves = [&](const auto& entry) { return should_recall(*opening, entry.first); };
        auto job = std::find_if(held.upper_bound(worker.last_recalled), held.end(), moves);
        if (job == held.end()) job = std::ranges::find_if(held, moves);
        if (job == held.end()) continue;
        worker.recall(job->first);
        --wanted;
    }
}

} // namespace peergrid
