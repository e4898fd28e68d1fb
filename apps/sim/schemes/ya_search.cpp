// A search takes from its own branch, the fastest and nearest first, and passes the remainder up.
// As many branches are asked at once as their counts say are needed. The tree knows only speed, so
// the other minimums are left to each machine.
#include <algorithm>
#include <ranges>

#include "sim/schemes/ya.hpp"

namespace peergrid::sim {

struct Ya::Search {
    Demand demand;
    Done done;
    std::uint64_t lacking = 0;
    float least_speed = 0;
    std::vector<Branch> below;
    std::optional<Place> above;
    std::set<std::pair<std::uint64_t, std::uint64_t>> seen;
    std::uint64_t expected = 0; // of the branches that are being asked
    std::vector<Stop> found;
};

void Ya::look_up(Lookup lookup, Done done) {
    const float speed = Sieve(lookup.demand).least().amounts[Profile::speed];
    search(std::make_shared<Search>(Search{std::move(lookup.demand),
                                           std::move(done),
                                           std::max<std::uint64_t>(lookup.to_borrow, 1),
                                           speed,
                                           {digest(0, nodes_.at(0))},
                                           nodes_.at(0).parent}));
}

void Ya::search(const std::shared_ptr<Search>& state) {
    while (state->expected < state->lacking && (!state->below.empty() || state->above)) {
        const bool climbs = state->below.empty();
        const Branch branch =
            climbs ? Branch{*std::exchange(state->above, std::nullopt), 0, state->lacking}
                   : state->below.back();
        if (!climbs) state->below.pop_back();
        if (!state->seen.insert(branch.place.id()).second && !climbs) continue;
        state->expected += std::max<std::uint64_t>(branch.idle, 1);
        const auto go_on = [this, state, share = std::max<std::uint64_t>(branch.idle, 1)] {
            state->expected -= share;
            search(state);
        };
        if (branch.place.node == 0) {
            check(branch.place.host, state->demand, [state, go_on](const Stop& stop) {
                state->lacking -= std::min(state->lacking, stop.verdict.spare);
                if (stop.verdict.spare > 0) state->found.push_back(stop);
                go_on();
            });
            continue;
        }
        ask(branch.place, Kind::DESCRIBE, {},
            [this, state, climbs, go_on](std::optional<Reader> node) {
                std::vector<Branch> children = node ? branches_in(*node) : std::vector<Branch>{};
                std::erase_if(children, [&](const Branch& child) {
                    return child.idle == 0 || child.speed < state->least_speed;
                });
                std::ranges::sort(children, {}, [&](const Branch& child) {
                    return std::pair(child.speed, ~(child.lowest ^ self().key));
                });
                state->below.append_range(std::views::as_rvalue(children));
                if (climbs && node) state->above = parent_in(*node);
                go_on();
            });
    }
    if (state->done && (state->lacking == 0 || state->expected == 0))
        std::exchange(state->done, nullptr)(std::move(state->found));
}

} // namespace peergrid::sim
