// Promises 1 and 2, as a client sees them: an acknowledged job is known, and a shown result stays.
#pragma once

#include "chaos/decision_log.hpp"
#include "chaos/term_history.hpp"

namespace peergrid::sim {

class ResultChecker {
public:
    ResultChecker(const Cluster& cluster, const TermHistory& terms, DecisionLog& jobs,
                  Counters& excuses)
        : cluster_(cluster), terms_(terms), jobs_(jobs), excuses_(excuses) {}

    void on_event(const Peer& peer);
    void on_reply(const Term& term, wire::Reply::Reader reply);
    void on_shown(const JobId& job, const TaskResult& result);
    /// The latest reply "no such job" was about the acknowledged `job`.
    void on_unknown_job(const JobId& job);
    void on_peer_removed(const std::string& id) { removed_peers_.insert(id); }
    /// The client begins to read the results of `job`, and uses no earlier page.
    void on_read(const JobId& job);
    [[nodiscard]] bool was_shown_to_succeed(const JobId& job, std::uint64_t task) const;

private:
    struct Reply {
        const Term* term = nullptr;
        Marks known;
    };
    struct Shown {
        State state = State::waiting;
        std::string outcome;
    };
    /// Of a process that has not met another scheduler yet: the disks of those that it remembers.
    struct Restart {
        std::uint64_t boot = 0;
        std::vector<std::tuple<const Peer*, PeerId, Marks>> remembered_disks;
    };

    [[nodiscard]] bool has_missed(const Reply& reply, const FactId& fact) const;
    [[nodiscard]] std::string_view find_excuse(const JobId& job, const Shown& before,
                                               const TaskResult& result) const;

    const Cluster& cluster_;
    const TermHistory& terms_;
    DecisionLog& jobs_;
    Counters& excuses_;
    std::unordered_map<JobId, std::unordered_map<std::uint64_t, Shown>> shown_;
    std::unordered_map<JobId, std::vector<Reply>> pages_;
    std::unordered_map<const Peer*, Restart> restarts_;
    std::unordered_map<std::uint64_t, Marks> known_at_read_; // by each scheduler, by its `boot`
    Reply last_unknown_;
    std::set<std::string> removed_peers_;
};

} // namespace peergrid::sim
