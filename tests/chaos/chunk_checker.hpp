// Promise 1 for files: a chunk has its copies before a log entry names it, and keeps the last one.
#pragma once

#include "chaos/availability.hpp"
#include "chaos/decision_log.hpp"

namespace peergrid::sim {

[[nodiscard]] bool has_valid_copy(const Peer& peer, const Pin& pin);
/// A sound one that the peer is not about to give up.
[[nodiscard]] bool has_durable_copy(const Peer& peer, const Pin& pin);

class ChunkChecker {
public:
    /// `promised` are the log entries that may have been acknowledged.
    ChunkChecker(Cluster& cluster, const Availability& availability, DecisionLog& jobs,
                 const Marks& promised, Counters& probes, Counters& excuses)
        : cluster_(cluster), availability_(availability), jobs_(jobs), promised_(promised),
          probes_(probes), excuses_(excuses) {}

    void on_pinned(const Peer& peer, const Pin& pin);
    void on_unpinned(const Peer& peer, const Pin& pin);
    /// `fact`, which a scheduler of the group of `member` has synced, names `blob`.
    void on_named(const Fact& fact, const Blob& blob, const Member& member);
    /// No cache can know of the damage until something reads that copy.
    void on_damaged(const Peer& peer, const ChunkHash& hash) {
        damaged_[{&peer, hash}].insert(peer.platter.chunks.at(hash));
    }
    /// No upload fails on a full cache while another peer has room.
    void on_report(wire::Report::Reader report) const;
    void on_cloned(const Peer& original, const Peer& clone);
    [[nodiscard]] std::string get_convergence_error(const std::string& group) const;

private:
    struct PinHistory {
        Duration first_pinned_at{};
        std::set<const Peer*> caches;
        std::vector<FactId> naming_facts;
    };

    [[nodiscard]] bool is_needed(const Pin& pin, const PinHistory& history) const;
    [[nodiscard]] bool has_unread_damage(const Peer& peer, const ChunkHash& hash) const;

    Cluster& cluster_;
    const Availability& availability_;
    DecisionLog& jobs_;
    const Marks& promised_;
    Counters& probes_;
    Counters& excuses_;
    std::map<Pin, PinHistory> pins_;
    std::map<std::pair<const Peer*, ChunkHash>, std::set<std::string>>
        damaged_; // a backup may hold any
};

} // namespace peergrid::sim
