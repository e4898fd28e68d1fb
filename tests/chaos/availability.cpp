#include "chaos/availability.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {

// How long peers take to notice a new peer, and a new scheduler.
constexpr Duration join_time = 1s;
constexpr Duration scheduler_discovery_time = limits::redial_settled + limits::dial_time;
// A returning peer is redialled and reopens its stores. One that missed an invitation waits longer.
constexpr Duration holder_recovery_time = scheduler_discovery_time + limits::disk_rest;
constexpr Duration candidate_recovery_time = scheduler_discovery_time + limits::candidate_rest;

} // namespace

bool is_capable_of(const Peer& peer, Role role) {
    const PeerPlan& plan = peer.plan;
    if (plan.key != 0) return false;
    if (plan.role.value_or(Role::worker) == role) return true;
    return plan.role.value_or(Role::worker) == Role::worker && plan.promote && !plan.behind_nat;
}

bool is_healthy(const Peer& peer) {
    const Platter& disk = peer.platter;
    return peer.is_running() && !peer.is_paused() && !peer.node().is_stopping() &&
           disk.health == Platter::Health::sound && !disk.is_nearly_full && !disk.is_log_unlinked &&
           !disk.are_pins_unlinked && !disk.is_log_damaged;
}

void Availability::on_event(const Peer& peer) {
    const Duration now = cluster_.world.now();
    const auto [entry, is_new] = histories_.try_emplace(&peer, History{now});
    History& history = entry->second;
    if (!is_healthy(peer)) history.disturbed_at = now;
    if (!peer.is_running()) {
        history.roles = {};
        return;
    }
    const Member& self = peer.member();
    if (const std::uint64_t boot = std::exchange(history.boot, self.boot);
        boot != 0 && boot != self.boot)
        history.restarted_at = now;
    if (self.roles.has(Role::scheduler) && !history.roles.has(Role::scheduler) && !self.founder)
        history.became_scheduler_at = now;
    if ((history.roles.bits & ~self.roles.bits) != 0) history.disturbed_at = now;
    history.roles = self.roles;
    if (history.group == self.group && history.alias_count == self.aliases.size()) return;
    (history.group.empty() ? history.added_at : history.disturbed_at) = now;
    history.group = self.group;
    history.alias_count = self.aliases.size();
}

Duration Availability::get_network_fault_time(const Member& member) const {
    Duration latest = -1h;
    for (const auto& [peer, history] : histories_)
        if (member.is_in(history.group) || peer->plan.role == Role::monitor)
            latest = std::max(latest, cluster_.wires.get_last_fault_time(peer->plan.host));
    return latest;
}

bool Availability::has_recovered(const Peer& peer, Duration since, Duration recovery_time,
                                 Duration network_fault_at) const {
    const auto history = histories_.find(&peer);
    return history != histories_.end() && is_healthy(peer) &&
           since - history->second.added_at > join_time &&
           since - std::max(history->second.disturbed_at, network_fault_at) > recovery_time;
}

bool Availability::is_fault_free(const Peer& peer, Duration since, Duration recovery_time) const {
    return has_recovered(peer, since, recovery_time,
                         cluster_.wires.get_last_fault_time(peer.plan.host)) &&
           since - get_network_fault_time(peer.member()) > recovery_time &&
           // After a long outage, it has yet to find the others.
           since - histories_.at(&peer).restarted_at > scheduler_discovery_time;
}

Quorum Availability::count_usable_peers(const Member& member, Role role, Duration since) const {
    const Duration network_fault_at = get_network_fault_time(member);
    std::size_t peer_count = 0;
    std::set<std::string_view> hosts;
    for (const Peer& peer : cluster_.peers) {
        const auto history = histories_.find(&peer);
        if (history == histories_.end() || !member.is_in(history->second.group)) continue;
        // A leader that has only just become a scheduler may not know the others yet.
        if (since - history->second.became_scheduler_at < scheduler_discovery_time &&
            (history->second.disturbed_at >= history->second.added_at || !peer.is_running() ||
             peer.member().leads))
            return {0, 0};
        const bool is_named = peer.plan.role == role;
        const bool counts = is_named || (is_capable_of(peer, role) && peer.plan.redundancy != 1 &&
                                         !peer.plan.terms.lifetime);
        if (!counts ||
            !has_recovered(peer, since, is_named ? holder_recovery_time : candidate_recovery_time,
                           network_fault_at) ||
            !peer.mesh().ever_linked())
            continue;
        ++peer_count;
        hosts.insert(peer.plan.host);
    }
    return {peer_count, hosts.size()};
}

Quorum Availability::get_required_copies(const Member& member, Role role, Duration since) const {
    const auto [peer_count, host_count] = count_usable_peers(member, role, since);
    return {std::clamp<std::size_t>(peer_count, 1, 2), std::clamp<std::size_t>(host_count, 1, 2)};
}

} // namespace peergrid::sim
