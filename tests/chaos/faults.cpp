#include "chaos/faults.hpp"

#include <algorithm>

namespace peergrid::sim {

Faults::Faults(Cluster& cluster, Referee& referee)
    : cluster_(cluster), world_(cluster.world), referee_(referee),
      most_gap_(world_.between(500ms, 12s)) {
    // A few kinds at a time: with all of them, some fault would excuse every lapse.
    const std::uint64_t rarity = world_.between(3, 9);
    while (kinds_.empty())
        for (const Fault fault : {&Faults::kill,
                                  &Faults::kill_all,
                                  &Faults::power_off,
                                  &Faults::take_down,
                                  &Faults::lose_disk,
                                  &Faults::break_disk,
                                  &Faults::fill_disk,
                                  &Faults::pause,
                                  &Faults::reset_link,
                                  &Faults::partition,
                                  &Faults::cut_one_way,
                                  &Faults::slow_network,
                                  &Faults::exhaust_disk,
                                  &Faults::damage_bytes,
                                  &Faults::delete_state,
                                  &Faults::delete_scratch,
                                  &Faults::restore_backup,
                                  &Faults::clone_state,
                                  &Faults::change_address,
                                  &Faults::change_hostname,
                                  &Faults::block_incoming_dials,
                                  &Faults::cut_routes_to_role,
                                  &Faults::take_all_down,
                                  &Faults::restart_stale_scheduler})
            if (world_.one_in(rarity)) kinds_.push_back(fault);
    schedule();
}

void Faults::freeze() {
    // This fault stalls a job only while it persists, which would otherwise be rare.
    if (const Peer& peer = victim(); !peer.plays(Role::cache) && world_.one_in(2))
        cut_routes(peer, Role::cache, true);
    stopped_ = true;
}

void Faults::schedule() {
    world_.after(world_.one_in(4) ? world_.between(0ms, 10ms) : world_.between(0ms, most_gap_),
                 [this] {
                     if (stopped_) return;
                     const Fault fault = kinds_[world_.random() % kinds_.size()];
                     (this->*fault)(victim());
                     schedule();
                 });
}

Peer& Faults::victim() {
    Peer& any = *std::next(cluster_.peers.begin(),
                           static_cast<std::ptrdiff_t>(world_.random() % cluster_.peers.size()));
    Peer* lead = any.platter.memory ? cluster_.lead(any.platter.memory->self.group) : nullptr;
    return lead != nullptr && world_.one_in(3) ? *lead : any;
}

Duration Faults::outage() {
    return world_.one_in(3) ? world_.between(0ms, 500ms)
                            : world_.between(500ms, world_.one_in(4) ? 25s : 6s);
}

void Faults::later(std::function<void()> repair) {
    world_.after(outage(), [this, repair = std::move(repair)] {
        if (!stopped_) repair();
    });
}

void Faults::note(std::string_view fault, const Peer& peer) {
    world_.log("FAULT", fmt::format("{} {}", fault, peer.address));
}

void Faults::stop() {
    stopped_ = true;
    world_.log("FAULT", "no more");
    cluster_.wires.heal();
    cluster_.wires.most_delay = 300us;
    for (Peer& peer : cluster_.peers) {
        cluster_.wires.set_powered(peer.plan.host, true);
        peer.platter.health = Platter::Health::sound;
        peer.platter.is_nearly_full = false;
        peer.set_paused(false);
        peer.platter.reserve_bytes.reset();
    }
    // One that is draining and handing over must end before it can be started.
    for (Duration delay = 0s; delay < 90s; delay += 1s)
        world_.after(delay, [this] {
            for (Peer& peer : cluster_.peers) peer.start();
        });
}

void Faults::kill(Peer& peer) {
    note("kill", peer);
    peer.kill();
    later([&peer] { peer.start(); });
}

void Faults::kill_all(Peer& /*peer*/) {
    for (Peer& peer : cluster_.peers) kill(peer);
}

void Faults::power_off(Peer& peer) {
    note("power off the host of", peer);
    const std::string host = peer.plan.host;
    cluster_.wires.set_powered(host, false);
    for (Peer& neighbour : cluster_.peers)
        if (neighbour.plan.host == host) neighbour.kill();
    later([this, host] {
        cluster_.wires.set_powered(host, true);
        for (Peer& neighbour : cluster_.peers)
            if (neighbour.plan.host == host) neighbour.start();
    });
}

void Faults::take_down(Peer& peer) {
    const bool drains = world_.one_in(3);
    note(drains ? "drain" : "down", peer);
    drains ? peer.drain() : peer.stop();
    later([&peer] { peer.start(); });
}

void Faults::lose_disk(Peer& peer) {
    if (!referee_.may_lose_disk(peer)) return;
    note("lose the disk of", peer);
    if (!peer.platter.facts.empty()) ++referee_.probes["lost log"];
    peer.lose_disk();
    later([&peer] { peer.start(); });
}

void Faults::break_disk(Peer& peer) {
    note("break the disk of", peer);
    peer.platter.health = world_.one_in(2) ? Platter::Health::failing : Platter::Health::hanging;
    later([&peer] { peer.platter.health = Platter::Health::sound; });
}

void Faults::fill_disk(Peer& peer) {
    note("fill the disk of", peer);
    peer.platter.is_nearly_full = true;
    later([&peer] { peer.platter.is_nearly_full = peer.platter.reserve_bytes.has_value(); });
}

void Faults::pause(Peer& peer) {
    note("pause", peer);
    peer.set_paused(true);
    later([&peer] { peer.set_paused(false); });
}

void Faults::reset_link(Peer& /*peer*/) {
    world_.log("FAULT", "reset links");
    for (std::uint64_t count = world_.between(1, 6); count > 0; --count)
        cluster_.wires.reset_some_link();
}

void Faults::partition(Peer& peer) {
    std::set<std::string> inside{peer.plan.host};
    std::set<std::string> outside;
    for (const Peer& other : cluster_.peers)
        if (!inside.contains(other.plan.host) && !outside.contains(other.plan.host))
            (world_.one_in(3) ? inside : outside).insert(other.plan.host);
    (world_.one_in(2) ? inside : outside).insert("laptop");
    for (const std::string& near : inside) {
        world_.log("FAULT", "partition off " + near);
        for (const std::string& far : outside) {
            cluster_.wires.block(near, far);
            cluster_.wires.block(far, near);
        }
    }
    later([this] { cluster_.wires.heal(); });
}

void Faults::cut_one_way(Peer& peer) {
    const Peer& other = victim();
    if (other.plan.host == peer.plan.host) return;
    note("cut the way from " + other.address + " to", peer);
    cluster_.wires.block(other.plan.host, peer.plan.host);
    later([this] { cluster_.wires.heal(); });
}

void Faults::slow_network(Peer& /*peer*/) {
    world_.log("FAULT", "slow network");
    cluster_.wires.most_delay = world_.between(1ms, 400ms);
    later([this] { cluster_.wires.most_delay = 300us; });
}

void Faults::exhaust_disk(Peer& peer) {
    note("leave 0 bytes free on the disk of", peer);
    ++referee_.probes["disk at zero"];
    peer.platter.is_nearly_full = true;
    peer.platter.reserve_bytes = world_.one_in(2) ? world_.between(0, 4096) : 64 * limits::MiB;
    later([&peer] {
        peer.platter.is_nearly_full = false;
        peer.platter.reserve_bytes.reset();
    });
}

// Damage to a log shows at a read, and only when another disk has all of its entries.
void Faults::damage_bytes(Peer& peer) {
    Platter& disk = peer.platter;
    const std::uint64_t target = world_.between(0, 3);
    if (target == 0 && !peer.is_running()) {
        note("damage the memory file of", peer);
        disk.memory.reset();
    } else if (target == 1 && !disk.facts.empty() && !disk.is_log_damaged) {
        disk.is_log_damaged = [this, &peer, has_shown = false]() mutable {
            if (has_shown || stopped_ || !referee_.may_lose_log(peer)) return has_shown;
            note("damage the log of", peer);
            ++referee_.probes["damaged log"];
            referee_.on_log_lost(peer);
            return has_shown = true;
        };
    } else if (target > 1) {
        note("damage chunks of", peer);
        for (auto& [hash, sealed] : disk.chunks) {
            const auto is_replicated = [&](const auto& pin) {
                return pin.first != hash ||
                       std::ranges::any_of(cluster_.peers, [&](const Peer& other) {
                           return &other != &peer && has_durable_copy(other, {pin.second, hash});
                       });
            };
            if (!world_.one_in(4) || !std::ranges::all_of(disk.pins, is_replicated)) continue;
            sealed.front() = static_cast<char>(sealed.front() + 1);
            ++referee_.probes["damaged chunk"];
            referee_.chunks().on_damaged(peer, hash);
        }
    }
}

void Faults::delete_state(Peer& peer) {
    if (!peer.is_running() || !referee_.may_lose_disk(peer)) return;
    note("delete the state directory of", peer);
    ++referee_.probes["deleted state"];
    peer.delete_state();
}

void Faults::delete_scratch(Peer& peer) {
    note("delete the scratch files of", peer);
    if (peer.is_running()) peer.launcher().inputs.clear();
}

void Faults::restore_backup(Peer& peer) {
    note("back up", peer);
    Platter& disk = peer.platter;
    if (disk.is_log_unlinked || disk.are_pins_unlinked) return;
    later([this, &peer, &disk,
           backup = Platter{disk.facts, disk.chunks, disk.pins, disk.memory, disk.group}] {
        if (backup.group != disk.group || !referee_.may_lose_disk(peer)) return;
        note("restore the backup of", peer);
        ++referee_.probes["restored state"];
        peer.kill();
        std::tie(disk.facts, disk.chunks, disk.pins, disk.memory) =
            std::tie(backup.facts, backup.chunks, backup.pins, backup.memory);
        peer.start();
    });
}

void Faults::clone_state(Peer& peer) {
    constexpr unsigned max_clone_count = 2;
    if (clone_count_ == max_clone_count || !peer.platter.memory || peer.plan.key != 0) return;
    note("clone", peer);
    Peer& clone = cluster_.add_clone(peer, fmt::format("clone{}", ++clone_count_));
    referee_.watch(clone);
    referee_.chunks().on_cloned(peer, clone);
}

void Faults::change_address(Peer& peer) {
    note("change the address of", peer);
    ++referee_.probes["address change"];
    cluster_.wires.change_address(peer.plan.host);
}

// Several hosts may get the same name.
void Faults::change_hostname(Peer& peer) {
    note("rename the host of", peer);
    const std::string name = fmt::format("name{}", world_.between(1, 2));
    for (Peer& neighbour : cluster_.peers)
        if (neighbour.plan.host == peer.plan.host) neighbour.set_hostname(name);
}

void Faults::block_incoming_dials(Peer& peer) {
    note("block incoming dials to", peer);
    cluster_.wires.block_incoming_dials(peer.address);
    later([this] { cluster_.wires.heal(); });
}

void Faults::cut_routes_to_role(Peer& peer) {
    const Role role =
        world_.one_in(2) ? Role::cache : held_roles.at(world_.random() % held_roles.size());
    cut_routes(peer, role, role != Role::scheduler || world_.one_in(2));
}

void Faults::cut_routes(const Peer& peer, Role role, bool spares_leaders) {
    note(fmt::format("cut the routes to each {} from", to_string(role)), peer);
    for (const Peer& other : cluster_.peers) {
        if (&other == &peer || !other.plays(role) || (spares_leaders && other.member().leads))
            continue;
        cluster_.wires.block(peer.address, other.address);
        cluster_.wires.block(other.address, peer.address);
    }
    later([this] { cluster_.wires.heal(); });
}

void Faults::take_all_down(Peer& /*peer*/) {
    for (Peer& peer : cluster_.peers) {
        note("down", peer);
        peer.stop();
        later([&peer] { peer.start(); });
    }
}

// A scheduler misses some entries, and returns as the others stop. They are back later, or at once
// behind a slow route, so that it may lead before it has their entries.
void Faults::restart_stale_scheduler(Peer& peer) {
    if (!peer.is_running()) return;
    const std::string group = peer.member().group;
    const std::vector<Peer*> schedulers = cluster_.playing(Role::scheduler, group);
    if (schedulers.size() < 2) return;
    Peer& stale = *schedulers[world_.random() % schedulers.size()];
    note("kill", stale);
    stale.kill();
    later([this, &stale, group] {
        const bool is_route_slow = world_.one_in(2);
        for (Peer* other : cluster_.playing(Role::scheduler, group)) {
            if (other == &stale) continue;
            ++referee_.probes["stale scheduler"];
            kill(*other);
            if (!is_route_slow) continue;
            note("delay the route to " + stale.address + " from", *other);
            cluster_.wires.delay_route(other->address, stale.address, world_.between(100ms, 1s));
            other->start();
        }
        stale.start();
        if (is_route_slow) world_.after(2s, [this] { later([this] { cluster_.wires.heal(); }); });
    });
}

} // namespace peergrid::sim
