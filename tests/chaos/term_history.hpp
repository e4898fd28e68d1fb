// Who led which group when, and which log entries each leader was able to learn before it served.
// The promises about two leaders are limited to what this history shows.
#pragma once

#include <deque>
#include <unordered_map>

#include "chaos/availability.hpp"
#include "chaos/violation.hpp"

namespace peergrid::sim {

struct Term {
    const Peer* leader = nullptr;
    std::uint64_t epoch = 0;
    Member member; ///< The leader's record, for its group and aliases.
    Duration began_at{};
    Duration ended_at = Duration::max();
    /// What was on the disks that the leader could reach when it claimed its epoch.
    Marks reachable;

    [[nodiscard]] bool overlaps(const Term& other) const {
        return began_at <= other.ended_at && other.began_at <= ended_at;
    }
};

[[nodiscard]] inline bool contains(const Marks& marks, const FactId& fact) {
    return marks.at(fact.first) >= fact.second;
}

class TermHistory {
public:
    TermHistory(const Cluster& cluster, const Availability& availability, Counters& probes)
        : cluster_(cluster), availability_(availability), probes_(probes) {}

    /// Returns the term in which `peer` now serves, if any.
    const Term* update(const Peer& peer);
    [[nodiscard]] const std::deque<Term>& get_terms() const { return terms_; }
    /// Null for a stream whose writer never served.
    [[nodiscard]] const Term* find_writer(StreamId stream) const;
    /// Whether another leader wrote `fact`, and `term` began without a way to learn it.
    [[nodiscard]] bool may_lack_entry(const Term& term, const FactId& fact) const;
    /// Whether two leaders wrote these entries, each unable to learn the other's first.
    [[nodiscard]] bool are_concurrent(const FactId& a, const FactId& b) const;

private:
    struct Leadership {
        std::uint64_t claimed_epoch = 0;
        std::vector<std::pair<const Peer*, Marks>> disks_at_claim;
        Term* term = nullptr;
        StreamId stream = StreamId::none;
    };

    void begin_term(const Peer& peer, Leadership& leadership);

    const Cluster& cluster_;
    const Availability& availability_;
    Counters& probes_;
    std::deque<Term> terms_;
    std::unordered_map<const Peer*, Leadership> leaderships_;
    std::unordered_map<StreamId, const Term*> writers_;
};

} // namespace peergrid::sim
