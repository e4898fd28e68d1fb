#include <algorithm>
#include <cmath>

#include "scheduler/loans.hpp"

namespace peergrid {

void Loans::on_tick(const std::string& site) {
    if (pool_.queues.empty() || dispatcher_.awaits_reports()) return;
    if (notice_waiting()) {
        next_round_ = {};
        pause_ = limits::borrow_every;
    }
    if (wants_.empty() && lookups_ == 0 && mesh_.now() >= next_round_) {
        gather_wants(site);
        next_round_ = mesh_.now() + pause_;
        pause_ = std::min(2 * pause_, limits::borrow_at_least_every);
    }
    for (; !wants_.empty() && lookups_ < limits::borrowing_lookups; wants_.pop_front()) {
        const Want& want = wants_.front();
        if (!is_worth_a_loan(want)) continue;
        call_home(want);
        if (want.is_pinned) continue;
        if (mesh_.now() < want.next_lookup) {
            next_round_ = std::min(next_round_, want.next_lookup);
            continue;
        }
        ++lookups_;
        index_.look_up({want.demand, want.tasks}, [this, want](std::vector<Stop> path) {
            --lookups_;
            borrow(want, std::move(path));
        });
    }
}

// Returns whether a job has just become due for a loan.
bool Loans::notice_waiting() {
    bool is_due = false;
    for (auto& [id, queue] : pool_.queues) {
        Duration& waited = queue.prospects.waited;
        waited =
            queue.pending.empty() || !queue.follows.empty() ? Duration{} : waited + limits::tick;
        is_due = is_due || waited == limits::borrow_after;
    }
    return is_due;
}

void Loans::gather_wants(const std::string& site) {
    std::map<std::string, Want> by_demand;
    for (const auto& [id, queue] : pool_.queues) {
        if (queue.prospects.waited < limits::borrow_after) continue;
        Demand demand = queue.demand();
        demand.site = site;
        for (const auto& [worker, standing] : queue.standings)
            if (standing.rests_until > mesh_.now() && pool_.is_suspect(worker, queue))
                demand.refusers.push_back(worker);
        std::ranges::sort(demand.refusers);
        Outgoing key;
        write(key->initLetter().initVisit(), demand);
        Want& want = by_demand[key.frame() + (queue.spec().is_pinned ? "pinned" : "")];
        want.demand = std::move(demand);
        want.is_pinned = queue.spec().is_pinned;
        want.jobs.push_back(id);
        want.next_lookup = std::min(want.next_lookup, queue.prospects.next_lookup);
        want.tasks += queue.pending.size();
        const auto usual = queue.usual_time();
        want.micros +=
            usual ? static_cast<double>(usual->count()) * static_cast<double>(queue.pending.size())
                  : HUGE_VAL;
    }
    for (auto& [key, want] : by_demand) wants_.push_back(std::move(want));
}

// Not if the workers that are here will be through before another could arrive. But those that are
// busy with other jobs may never get to it.
bool Loans::is_worth_a_loan(const Want& want) const {
    double slots = 0;
    for (const auto& [id, worker] : pool_.workers)
        if (std::ranges::any_of(worker.held(), [&](const auto& held) {
                return std::ranges::binary_search(want.jobs, held.first);
            }))
            slots += Room(worker.member().offer).holds(want.demand.needs);
    return want.micros >= slots * static_cast<double>(limits::worth_a_loan.count());
}

// Each first finishes what it has begun, which may take long. So a few more are called than are
// needed, and others are borrowed all the same.
void Loans::call_home(const Want& want) {
    constexpr double surplus = 4;
    const std::vector<const Member*> lent = pool_.lent_for(want.demand);
    const auto slots = [&](const Member* worker) {
        return Room(worker->offer).holds(want.demand.needs);
    };
    auto lacking = static_cast<double>(want.tasks);
    for (const Member* worker : lent)
        if (worker->moving) lacking -= slots(worker) / surplus;
    Outgoing order;
    order->setComeHome();
    for (const Member* worker : lent) {
        if (worker->moving || lacking <= 0) continue;
        lacking -= slots(worker);
        mesh_.send(worker->id, order);
        pause_ = limits::borrow_every;
    }
}

// A tree that is being mended may hide a group, so one lookup that finds nothing proves nothing.
void Loans::note_prospects(const Want& want, const Stop* best, bool has_missed_some) {
    for (const JobId& job : want.jobs) {
        JobQueue* queue = pool_.queue(job);
        if (queue == nullptr || queue->demand().refusers != want.demand.refusers) continue;
        Prospects& prospects = queue->prospects;
        if (best != nullptr || has_missed_some || prospects.group != "")
            prospects.none_since = mesh_.now();
        prospects.group = best != nullptr ? best->group.name : "";
        prospects.are_hopeless =
            mesh_.now() - prospects.none_since > limits::report_every + limits::report_gap;
    }
}

void Loans::borrow(const Want& want, std::vector<Stop> path) {
    std::erase_if(path, [&](const Stop& stop) { return mesh_.self().is_in(stop.group.name); });
    note_prospects(want, best_stop(path, want.demand.site),
                   std::ranges::any_of(path, [](const Stop& stop) { return stop.group.is_lost; }));
    // However far it had to go, a waiting job costs the grid a few letters a second.
    const auto in_vain =
        std::ranges::count(path, 0, [](const Stop& stop) { return stop.verdict.spare; });
    for (const JobId& job : want.jobs)
        if (JobQueue* queue = pool_.queue(job))
            queue->prospects.next_lookup = mesh_.now() + in_vain * limits::tick;

    std::ranges::stable_sort(path, std::greater{}, [&](const Stop& stop) {
        return nearness(want.demand.site, stop.verdict.site);
    });
    std::uint64_t lacking = want.tasks;
    for (const Stop& lender : path) {
        const std::uint64_t tasks = std::min(lacking, lender.verdict.spare);
        if (tasks == 0) continue;
        lacking -= tasks;
        Outgoing letter;
        auto request = letter->initLetter().initBorrow();
        write(request.initBorrower(), mesh_.own_group());
        write(request.initDemand(), want.demand);
        request.setTasks(tasks);
        courier_.ask(lender.group, letter, limits::lookup_patience, {});
        // They need that long to arrive, and must not be asked for twice.
        pause_ = limits::borrow_every;
        next_round_ = mesh_.now() + pause_;
    }
}

} // namespace peergrid
