#include "chaos/layout.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {
constexpr std::uint64_t wide_host_count = 8;
} // namespace

void Layout::build() {
    const std::uint64_t kind = world_.between(1, 20);
    kind <= 3 ? build_groups() : kind <= 6 ? build_named_roles() : build_one_group();
}

void Layout::add_peer(PeerPlan plan, std::uint64_t host_count) {
    plan.host = fmt::format("h{}", world_.between(1, host_count));
    plan.cpus = static_cast<std::uint32_t>(world_.between(1, 3));
    plan.extras = {.memory = world_.between(2, 4) * limits::MiB,
                   .gpus = static_cast<std::uint32_t>(world_.between(1, 2)),
                   .max_tasks = world_.one_in(10) ? 1U : 0U};
    plan.clock_drift =
        world_.one_in(3) ? static_cast<std::int64_t>(world_.between(0, 200)) - 100 : 0;
    plan.redundancy = redundancy_;
    // Leads disagree about the bounds, so that some split what others merge.
    if (reshapes)
        plan.terms.bounds = world_.one_in(2) ? GroupBounds{2, 5, 4s} : GroupBounds{6, 16, 4s};
    Peer& peer = cluster_.add(std::move(plan));
    peer.platter.most_delay = world_.one_in(3) ? 80ms : 2ms;
    referee_.watch(peer);
    world_.run_for(world_.between(0ms, 100ms));
}

std::string Layout::draw_site() {
    return std::array{"", "a", "a/x", "a/y", "b"}.at(world_.random() % 5);
}

void Layout::build_one_group() {
    const std::uint64_t host_count = world_.between(1, 5);
    if (world_.one_in(5)) redundancy_ = world_.one_in(3) ? 1 : 3;
    if (world_.one_in(3))
        for (const Role role :
             {Role::monitor, Role::worker, Role::scheduler, Role::cache, Role::scheduler})
            add_peer({.role = role}, host_count);
    for (std::uint64_t count = cluster_.peers.empty() ? world_.between(1, 5) : world_.between(0, 2);
         count > 0; --count)
        add_peer({}, host_count);
    if (world_.one_in(4)) add_peer({.promote = false}, host_count);
    if (world_.one_in(4)) add_peer({.behind_nat = true}, host_count);
    if (world_.one_in(16)) add_peer({.key = 1}, host_count);
    // A ticket is worth nothing until one peer has a role that stores.
    std::ignore = world_.run_until([&] { return cluster_.lead() != nullptr; }, 10s);
}

void Layout::build_groups() {
    reshapes = world_.one_in(2);
    for (std::uint64_t count = reshapes ? world_.between(7, 9) : 0; count > 0; --count)
        add_peer({.site = draw_site()}, wide_host_count);
    for (std::uint64_t number = reshapes ? world_.between(0, 1) : world_.between(2, 4); number > 0;
         --number) {
        PeerPlan plan;
        plan.group = named_groups.emplace_back(fmt::format("g{}", number));
        plan.site = draw_site();
        for (std::uint64_t count = world_.between(1, 3); count > 0; --count)
            add_peer(plan, wide_host_count);
        plan.behind_nat = true;
        if (world_.one_in(4)) add_peer(plan, wide_host_count);
    }
    wait_until_healed();
    world_.run_for(world_.between(0s, 6s));
}

// Any mix of commands that gives the group a worker, and a peer for each of the stores.
std::vector<PeerPlan> Layout::draw_named_group(const std::string& name) {
    std::vector<PeerPlan> plans;
    const std::uint64_t kind = world_.between(0, 2);
    if (kind < 2)
        plans.push_back({.role = kind == 0 ? std::nullopt : std::optional(Role::worker)});
    else
        plans = {{.role = Role::worker, .promote = false},
                 {.role = Role::scheduler},
                 {.role = Role::cache}};
    for (std::uint64_t count = world_.between(0, 2); count > 0; --count)
        plans.push_back({.role = all_roles.at(world_.random() % all_roles.size())});
    const std::string site = world_.one_in(3) ? draw_site() : "";
    for (PeerPlan& plan : plans) std::tie(plan.group, plan.site) = std::tie(name, site);
    return plans;
}

// Monitors found the grid, and may be all that its first group has. The others start in any order.
void Layout::build_named_roles() {
    ++referee_.probes["named roles"];
    const std::uint64_t host_count = world_.between(1, wide_host_count);
    for (std::uint64_t count = world_.between(1, 3); count > 0; --count)
        add_peer({.role = Role::monitor, .site = world_.one_in(3) ? draw_site() : ""}, host_count);
    named_groups = {world_.one_in(4) ? first_group : "g0"};
    if (world_.one_in(3)) named_groups.emplace_back("g1");
    std::vector<PeerPlan> plans;
    for (const std::string& name : named_groups) plans.append_range(draw_named_group(name));
    for (; !plans.empty(); plans.pop_back()) {
        std::swap(plans.back(), plans.at(world_.random() % plans.size()));
        add_peer(plans.back(), host_count);
    }
    wait_until_healed();
}

void Layout::wait_until_healed() {
    const Duration deadline = world_.now() + healing_timeout;
    while (!std::ranges::all_of(cluster_.peers, &Peer::is_running) ||
           !referee_.get_convergence_error().empty()) {
        require(world_.now() <= deadline, "promise 4: {}",
                world_.now() <= deadline ? "" : referee_.get_convergence_error());
        world_.run_for(250ms);
    }
}

} // namespace peergrid::sim
