// Tells users why a job waits.
#include <algorithm>

#include <fmt/ranges.h>

#include "core/units.hpp"
#include "scheduler/pool.hpp"

namespace peergrid {
namespace {

using Desks = std::vector<const WorkerDesk*>;

// Keeps the workers for which `holds`, unless that is none. Returns whether it was.
template <class Holds>
bool none_left(Desks& workers, Holds holds) {
    if (std::ranges::none_of(workers, holds)) return true;
    std::erase_if(workers, [&](const WorkerDesk* worker) { return !holds(worker); });
    return false;
}

// Empty if some worker suits the job, and then `workers` are those that do.
std::string why_none_suits(Desks& workers, const JobQueue& job) {
    const JobSpec& spec = job.spec();
    const std::size_t all = workers.size();
    if (none_left(workers, [&](auto* worker) { return spec.runs_on(worker->member().platform); })) {
        std::set<std::string> built;
        std::set<std::string> present;
        for (const Library& library : spec.libraries) built.insert(library.platform);
        for (const WorkerDesk* worker : workers) present.insert(worker->member().platform);
        return fmt::format("its library is built for {}, and the workers are {}; give --lib once "
                           "for each platform",
                           fmt::join(built, " and "), fmt::join(present, " and "));
    }
    if (none_left(workers, [&](auto* worker) { return job.where().matches(worker->member()); })) {
        std::vector<const Member*> members;
        for (const WorkerDesk* worker : workers) members.push_back(&worker->member());
        return fmt::format("--where '{}' matches none of the group's {}: {}", spec.where,
                           count_of(all, "worker"), job.where().why_none(members));
    }
    if (none_left(workers, [&](auto* worker) { return Pool::is_large_enough(*worker, job); })) {
        const WorkerDesk* largest = std::ranges::max(workers, {}, [&](const WorkerDesk* worker) {
            const Resources& offer = worker->member().offer;
            return std::pair(Room(offer).holds(spec.needs), offer.cpus);
        });
        return fmt::format("each task needs {}, and the largest {}worker has {}", spec.needs.text(),
                           workers.size() < all ? "matching " : "",
                           largest->member().offer.text_against(spec.needs));
    }
    if (none_left(workers, [&](auto* worker) { return Pool::lives_long_enough(*worker, job); }))
        return fmt::format(
            "--timeout is {}, and no worker that fits has more than {} left to live",
            format_time(spec.policy.timeout),
            format_time(*std::ranges::max(workers, {}, &WorkerDesk::time_to_live)->time_to_live()));
    return {};
}

} // namespace

std::string Pool::why_waiting(const JobQueue& job) const {
    if (!job.follows.empty()) return fmt::format("job {} must succeed first", job.follows.front());
    Desks able;
    for (const auto& [id, worker] : workers)
        if (worker.takes_tasks() && (!job.spec().is_pinned || !worker.member().is_visitor()))
            able.push_back(&worker);
    std::string why_not = !able.empty() ? why_none_suits(able, job)
                          : workers.empty()
                              ? "the group has no worker; start one with `peergrid up`"
                              : "the group's workers are draining, or out of reach";
    if (!why_not.empty() && mesh.is_wide()) {
        if (const auto lent = lent_for(job.demand()); !lent.empty())
            return fmt::format(
                "{} is finishing tasks for {}, and will then be back", describe(*lent.front()),
                lent.front()->lent_to.empty() ? "another group" : "group " + lent.front()->lent_to);
        if (able.empty() && !lent_for({.needs = {.cpus = 1}}).empty())
            why_not = "the group's workers are lent to others, and none of them fits";
        if (!job.prospects.group.value_or("").empty())
            return fmt::format("group {} has a worker that fits, to be borrowed once it is idle",
                               *job.prospects.group);
        if (job.prospects.group) why_not += "; no other group has a worker that fits";
    }
    if (!why_not.empty()) return why_not;

    std::string excuse;
    std::uint64_t slots = 0;
    std::uint64_t others = 0;
    for (const WorkerDesk* worker : able) {
        if (worker->running.empty() && !worker->held(job.id()).empty())
            return worker->name() + " is getting them ready, or fetching their inputs";
        const Standing& standing = job.standing(worker->id());
        if (!standing.refusal.empty()) {
            excuse = standing.refusal;
        } else if (rests(*worker, job)) {
            excuse = fmt::format("{} rests from this job, having failed all of its {}",
                                 worker->name(), count_of(standing.failures_in_a_row, "attempt"));
        } else {
            slots +=
                static_cast<std::uint64_t>(Room(worker->member().offer).holds(job.spec().needs));
            for (const auto& [other, tasks] : worker->running)
                if (other != job.id()) others += tasks.size();
        }
    }
    if (slots == 0) return excuse;
    return fmt::format(
        "each needs {}, and the workers have room for {} at a time{}{}", job.spec().needs.text(),
        slots, others > 0 ? fmt::format(", less {} of other jobs", count_of(others, "task")) : "",
        excuse.empty() ? "" : "; " + excuse);
}

} // namespace peergrid
