#include "sim/study/lookups.hpp"

#include <algorithm>

namespace peergrid::sim {

void Costs::add(const Trace& trace) {
    ++lookups;
    visited += trace.visited.size();
    messages += trace.messages;
    time += trace.took.value();
}

void run_lookups(Lab& lab, Targets targets, std::uint64_t count, Costs& costs,
                 const std::function<void(std::uint64_t)>& on_progress) {
    constexpr std::uint64_t at_once = 20;
    const std::vector<Profile> scarce = scarce_machines(lab);
    lab.is_frozen = true;
    for (std::uint64_t done = 0; done < count;) {
        std::vector<Profile> wanted;
        std::vector<std::shared_ptr<const Trace>> traces;
        for (; traces.size() < at_once && done < count; ++done) {
            wanted.push_back(targets == Targets::uniform
                                 ? draw_machine(lab.dice)
                                 : scarce[lab.dice.random() % scarce.size()]);
            traces.push_back(lab.start_lookup(lab.any(), {demand_for(wanted.back())}));
        }
        lab.finish(traces);
        for (std::size_t i = 0; i < traces.size(); ++i) {
            costs.add(*traces[i]);
            if (!traces[i]->has_found() && std::ranges::any_of(scarce, [&](const Profile& best) {
                    return best.covers(wanted[i]);
                }))
                ++costs.missed;
        }
        if (on_progress) on_progress(done);
    }
    lab.is_frozen = false;
}

double missed_under_churn(Lab& lab, std::uint64_t count) {
    constexpr Duration warm_up = 20s;
    constexpr Duration span = 60s;
    const std::vector<Profile> scarce = scarce_machines(lab);
    const Duration gap = Duration(1000s) / static_cast<Duration::rep>(lab.live().size());
    for (Duration at = gap; at < warm_up + span; at += gap)
        lab.world.after(at, [&lab] {
            Lab::Cluster& victim = lab.any();
            lab.dice.one_in(2) ? lab.kill(victim) : lab.leave(victim);
            lab.add(draw_cluster(lab.dice));
        });
    const std::vector<Lab::Cluster*> at_first = lab.live();
    lab.world.run_for(warm_up);

    std::vector<Profile> wanted;
    std::vector<std::shared_ptr<const Trace>> traces;
    for (; traces.size() < count; lab.world.run_for(span / static_cast<Duration::rep>(count))) {
        wanted.push_back(scarce[lab.dice.random() % scarce.size()]);
        traces.push_back(lab.start_lookup(lab.any(), {demand_for(wanted.back())}));
    }
    lab.finish(traces);
    Skyline lasting;
    for (const Lab::Cluster* cluster : at_first)
        if (cluster->index)
            for (const Profile& one : cluster->inventory.machines) lasting.add(one);
    Costs costs;
    for (std::size_t i = 0; i < traces.size(); ++i) {
        if (!traces[i]->took || !std::ranges::contains(lasting.profiles(), wanted[i])) continue;
        costs.add(*traces[i]);
        costs.missed += traces[i]->has_found() ? 0 : 1;
    }
    return costs.mean(costs.missed);
}

} // namespace peergrid::sim
