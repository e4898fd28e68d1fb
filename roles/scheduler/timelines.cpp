#include "scheduler/timelines.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {
namespace {

using WallTime = std::chrono::system_clock::time_point;

Duration since_1970(WallTime time) {
    return std::chrono::duration_cast<Duration>(time.time_since_epoch());
}

void write_stretch(wire::Timeline::Stretch::Builder to, const Stretch& stretch) {
    to.setPeer(stretch.peer);
    to.setBeginMicros(since_1970(stretch.begin).count());
    to.setEndMicros(since_1970(stretch.end).count());
    to.setBusyMicros(stretch.busy.count());
    to.setTask(stretch.task);
    to.setSucceeded(stretch.succeeded);
    to.setFailed(stretch.failed);
}

std::vector<Timeline::Running> running_tasks(const JobId& job, const Pool& pool) {
    const Duration now = pool.mesh.ambient().wall_clock();
    std::vector<Timeline::Running> found;
    for (const auto& [id, worker] : pool.workers) {
        const TaskSet tasks = worker.running_in(job);
        for (const TaskRange range : tasks.ranges())
            for (std::uint64_t task = range.begin;
                 task < range.end && found.size() < limits::timeline_stretches; ++task)
                found.push_back({raw(id), task, WallTime(now - worker.running_for(job, task))});
    }
    return found;
}

} // namespace

void Timelines::Watched::add(const Fact& results) {
    if (results.body.empty()) return; // the lead failed them, and nobody ran them
    merge({.peer = raw(results.peer),
           .begin = WallTime(results.written_at - results.busy),
           .end = WallTime(results.written_at),
           .busy = results.busy,
           .task = (results.failed.empty() ? results.tasks : results.failed).span().begin,
           .succeeded = results.tasks.size(),
           .failed = results.failed.size()});
    while (is_too_fine()) {
        grain *= 2;
        for (const auto& [key, stretch] : std::exchange(stretches, {})) merge(stretch);
    }
}

void Timelines::Watched::merge(const Stretch& stretch) {
    const auto [entry, is_new] =
        stretches.try_emplace({PeerId{stretch.peer}, since_1970(stretch.end) / grain}, stretch);
    if (is_new) return;
    Stretch& merged = entry->second;
    if (merged.failed == 0 && stretch.failed > 0) merged.task = stretch.task;
    merged.begin = std::min(merged.begin, stretch.begin);
    merged.end = std::max(merged.end, stretch.end);
    merged.busy += stretch.busy;
    merged.succeeded += stretch.succeeded;
    merged.failed += stretch.failed;
}

bool Timelines::Watched::is_too_fine() const {
    // Counting workers takes a walk, so it is done only now and then.
    if (stretches.empty() || stretches.size() % limits::timeline_stretches != 0) return false;
    std::set<PeerId> workers;
    for (const auto& [key, stretch] : stretches) workers.insert(key.first);
    return stretches.size() > 2 * workers.size() && grain < limits::longest_time;
}

void Timelines::on_fact(const Fact& fact) {
    const auto watched = std::ranges::find(watched_, fact.job, &Watched::job);
    if (watched == watched_.end()) return;
    if (fact.kind == Fact::Kind::results) watched->add(fact);
    if (fact.kind == Fact::Kind::forgotten) watched_.erase(watched);
}

Timelines::Watched& Timelines::watch(const JobId& id, const JobRecord& job) {
    if (const auto known = std::ranges::find(watched_, id, &Watched::job); known != watched_.end())
        watched_.splice(watched_.begin(), watched_, known);
    else
        watched_.push_front({id, job.marks, job.tasks});
    if (watched_.size() > limits::watched_timelines) watched_.pop_back();
    return watched_.front();
}

// A fact belongs to the slice in which its span begins.
void Timelines::gather(Watched& watched, const JobRecord& job) const {
    if (watched.left.empty()) return;
    TaskRange slice = watched.left;
    std::map<std::pair<StreamId, std::uint64_t>, FactPtr> facts;
    std::size_t bytes = 0;
    log_.read_shelf(watched.job, Fact::results_shelf, slice, job.widest_result,
                    [&](const FactPtr& fact) {
                        const std::uint64_t begin = fact->span().begin;
                        if (bytes >= limits::timeline_slice_bytes && begin > slice.begin) {
                            slice.end = std::min(slice.end, begin);
                            return false;
                        }
                        bytes += fact->weight();
                        facts[{fact->stream, fact->number}] = fact;
                        return true;
                    });
    for (const auto& [id, fact] : facts)
        if (fact->kind == Fact::Kind::results && TaskSet(slice).contains(fact->span().begin) &&
            fact->number <= watched.before.at(fact->stream))
            watched.add(*fact);
    watched.left.begin = slice.end;
}

void Timelines::write(wire::Timeline::Builder to, const JobId& id, const JobRecord& job,
                      const Pool& pool) {
    Watched& watched = watch(id, job);
    gather(watched, job);
    to.setGathered(watched.left.empty() ? 1
                                        : 1 - static_cast<double>(watched.left.size()) /
                                                  static_cast<double>(job.tasks.size()));
    auto stretches = to.initStretches(length(watched.stretches));
    for (unsigned i = 0; const auto& [key, stretch] : watched.stretches)
        write_stretch(stretches[i++], stretch);

    const std::vector<Timeline::Running> running = running_tasks(id, pool);
    auto tasks = to.initRunning(length(running));
    for (unsigned i = 0; i < tasks.size(); ++i) {
        tasks[i].setPeer(running[i].peer);
        tasks[i].setTask(running[i].task);
        tasks[i].setBeginMicros(since_1970(running[i].begin).count());
    }
}

} // namespace peergrid
