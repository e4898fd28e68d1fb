#include "chaos/chunk_checker.hpp"

#include <algorithm>

#include "chaos/term_history.hpp"
#include "core/pack.hpp"
#include "transfer/homes.hpp"

namespace peergrid::sim {
namespace {

std::vector<const Member*> list_homes(const Mesh& mesh, const ChunkHash& hash) {
    std::vector<const Member*> homes = caches_for(mesh, hash);
    homes.resize(std::min(homes.size(), std::max<std::size_t>(chunk_rule(mesh).homes, 2)));
    return homes;
}

} // namespace

bool has_valid_copy(const Peer& peer, const Pin& pin) {
    const auto chunk = peer.platter.chunks.find(pin.hash);
    return chunk != peer.platter.chunks.end() &&
           peer.platter.pins.contains({pin.hash, pin.holder}) && is_sealed(chunk->second, pin.hash);
}

bool has_durable_copy(const Peer& peer, const Pin& pin) {
    if (!has_valid_copy(peer, pin) || peer.platter.doomed.contains(pin)) return false;
    return !peer.is_running() ||
           (peer.member().keeps(Role::cache) &&
            std::ranges::contains(list_homes(peer.mesh(), pin.hash), &peer.member()));
}

void ChunkChecker::on_pinned(const Peer& peer, const Pin& pin) {
    PinHistory& history = pins_.try_emplace(pin, PinHistory{cluster_.world.now()}).first->second;
    if (history.caches.insert(&peer).second && !history.naming_facts.empty())
        ++probes_["chunk repair"];
}

bool ChunkChecker::is_needed(const Pin& pin, const PinHistory& history) const {
    return !jobs_[pin.holder].is_forgotten &&
           std::ranges::any_of(history.naming_facts,
                               [&](const FactId& fact) { return contains(promised_, fact); });
}

void ChunkChecker::on_unpinned(const Peer& peer, const Pin& pin) {
    ++probes_[jobs_[pin.holder].is_forgotten ? "chunk freed" : "chunk moved"];
    const auto history = pins_.find(pin);
    require(history == pins_.end() || !is_needed(pin, history->second) ||
                std::ranges::any_of(cluster_.peers,
                                    [&](const Peer& other) { return has_valid_copy(other, pin); }),
            "promise 1: {} deleted the last copy of a chunk of {}", peer.address, pin.holder);
}

void ChunkChecker::on_named(const Fact& fact, const Blob& blob, const Member& member) {
    for (const ChunkHash& hash : blob.chunks) {
        PinHistory& history = pins_[{fact.job, hash}];
        history.naming_facts.emplace_back(fact.stream, fact.number);
        std::set<std::string_view> hosts;
        for (const Peer* cache : history.caches) hosts.insert(cache->plan.host);
        if (hosts.size() >= 2) continue;
        const Quorum required =
            availability_.get_required_copies(member, Role::cache, history.first_pinned_at);
        require(history.caches.size() >= required.copies && hosts.size() >= required.hosts,
                "promise 1: a chunk of {} has {} copies on {} hosts, and {} on {} were possible",
                fact.job, history.caches.size(), hosts.size(), required.copies, required.hosts);
        ++excuses_[history.caches.size() < 2 ? "one copy of a chunk: no second peer was healthy"
                                             : "one host for a chunk: no second host was healthy"];
    }
}

void ChunkChecker::on_report(wire::Report::Reader report) const {
    if (report.hasJoin()) return; // it repeats old results
    for (const auto finished : report.getFinished()) {
        if (finished.getFailed().size() == 0) continue;
        const JobId job = read(finished.getJob());
        for (const TaskResult& result : unpack_results(view(finished.getBody())))
            require(!result.error.contains("is full") ||
                        availability_
                                .count_usable_peers({.group = group_of(job)}, Role::cache,
                                                    cluster_.world.now())
                                .copies == 0,
                    "task {} of {} failed on a full cache, although another peer had room",
                    result.task, job);
    }
}

void ChunkChecker::on_cloned(const Peer& original, const Peer& clone) {
    for (const auto& [hash, sealed] : clone.platter.chunks)
        if (has_unread_damage(original, hash)) on_damaged(clone, hash);
}

bool ChunkChecker::has_unread_damage(const Peer& peer, const ChunkHash& hash) const {
    const auto damaged = damaged_.find({&peer, hash});
    const auto chunk = peer.platter.chunks.find(hash);
    return damaged != damaged_.end() && chunk != peer.platter.chunks.end() &&
           damaged->second.contains(chunk->second);
}

std::string ChunkChecker::get_convergence_error(const std::string& group) const {
    const Peer& lead = *cluster_.lead(group);
    const std::vector<Peer*> caches = cluster_.playing(Role::cache, group);
    // A tombstone may have been lost with the only disk that had it, before it was acknowledged.
    std::set<JobId> tombstones;
    for (const auto& [id, fact] : lead.platter.facts)
        if (fact->kind == Fact::Kind::forgotten) tombstones.insert(fact->job);
    for (const Peer* cache : caches)
        for (const auto& [hash, holder] : cache->platter.pins)
            if (tombstones.contains(holder))
                return cache->address + " keeps a chunk of the forgotten " + holder;

    for (const auto& [pin, history] : pins_) {
        if (!is_needed(pin, history) || !lead.member().is_in(group_of(pin.holder))) continue;
        const std::vector<const Member*> homes = list_homes(lead.mesh(), pin.hash);
        for (const Peer* cache : caches)
            if (std::ranges::contains(homes, cache->member().id, &Member::id) &&
                !has_valid_copy(*cache, pin) && !has_unread_damage(*cache, pin.hash))
                return cache->address + " lacks a chunk of " + pin.holder;
    }
    return {};
}

} // namespace peergrid::sim
