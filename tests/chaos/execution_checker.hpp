// Promise 3: a task runs once. Every pair of executions of one task needs a reason that the
// promises name, and that reason must concern this task's worker or leaders, between the two
// assignments.
#pragma once

#include "chaos/decision_log.hpp"
#include "chaos/term_history.hpp"

namespace peergrid::sim {

class ExecutionChecker {
public:
    ExecutionChecker(const Cluster& cluster, const Availability& availability,
                     const TermHistory& terms, DecisionLog& jobs, Counters& excuses)
        : cluster_(cluster), availability_(availability), terms_(terms), jobs_(jobs),
          excuses_(excuses) {}

    /// `term` is the one in which `peer` serves, if any.
    void on_event(const Peer& peer, const Term* term);
    void on_enrolled(PeerId worker, const FactId& fact) { enrolments_[worker] = fact; }
    void on_report(const Peer& worker, wire::Report::Reader report);
    void on_orders(const Term& term, wire::Orders::Reader orders);
    /// `may_fail`: the task fails, or has an output that a cache may refuse.
    void on_task_start(const Peer& worker, const Start& start, bool may_fail);

private:
    struct Order {
        const Term* term = nullptr;
        const Peer* worker = nullptr;
        Duration sent_at{};
        std::uint32_t generation = 0;
        std::uint32_t attempt = 0;
        Marks known; ///< By the leader.
        std::optional<FactId> enrolment;
        StreamId stream = StreamId::none; ///< The leader's.
    };
    struct Assignment {
        std::shared_ptr<const Order> order;
        bool has_started = false;
        bool may_fail = false;
    };
    /// An interval in which a worker counts as lost.
    struct Loss {
        std::string_view excuse;
        const Term* term = nullptr; ///< Null if it holds for every group.
        Duration begin{};
        Duration end{};
    };
    struct Session {
        const Peer* worker = nullptr;
        std::uint64_t epoch = 0;
        std::set<JobId> sent_specs;
    };

    void record_loss(const Peer& worker, std::string_view excuse, const Term* term);
    void record_worker_lost(const Term& term, const Contact& contact);
    void record_replacement(const Peer& clone, std::uint64_t epoch);
    void record_lost_contact(const Term& term, const Peer& worker);
    void check_dependencies(const Start& start);
    void check_undecided(const Order& order, const JobId& job, std::uint64_t task);
    /// Empty if there is none, apart from the job's retries and speculation.
    [[nodiscard]] std::string_view find_excuse(const Start& start, const Assignment& first,
                                               const Order& second) const;
    [[nodiscard]] bool is_missed(const Order& order, const FactId& fact) const;

    const Cluster& cluster_;
    const Availability& availability_;
    const TermHistory& terms_;
    DecisionLog& jobs_;
    Counters& excuses_;
    std::unordered_map<std::uint64_t, Session> sessions_; // by tenure
    std::unordered_map<PeerId, FactId> enrolments_;
    std::unordered_map<const Peer*, std::vector<Loss>> losses_;
    std::unordered_map<const Peer*, JobTasks> undeliverable_;
    std::unordered_map<JobId, std::unordered_map<std::uint64_t, std::vector<Assignment>>>
        assignments_;
};

} // namespace peergrid::sim
