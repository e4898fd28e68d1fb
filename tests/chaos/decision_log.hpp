// What the log entries on the simulated disks say about each job, read without the product's
// ledger.
#pragma once

#include <peergrid/status.hpp>

#include <map>
#include <unordered_map>
#include <vector>

#include "chaos/violation.hpp"
#include "core/fact.hpp"

namespace peergrid::sim {

/// Each execution prints its own number, so this tells any two of them apart.
[[nodiscard]] inline std::string get_outcome(const TaskResult& result) {
    // What a cancelled task has printed arrives after its cancellation.
    return (result.state == State::cancelled ? "" : result.output) + '/' + result.error;
}

/// A log entry that ends a task.
struct Decision {
    FactId fact;
    std::uint32_t generation = 0;
    State state = State::failed;
    std::string outcome;
};

struct JobHistory {
    std::vector<FactId> submissions;
    std::uint64_t task_count = 0;
    std::uint32_t latest_generation = 0;
    bool is_forgotten = false;
    std::unordered_map<std::uint64_t, std::vector<Decision>> results; ///< By task.
    /// Those that end many tasks at once: cancellations, and failures that a leader has decided.
    std::vector<std::pair<TaskSet, Decision>> bulk_decisions;
    TaskSet succeeded;
    /// The entries that hold what cancelled tasks have printed, by task and output.
    std::multimap<std::pair<std::uint64_t, std::string>, FactId> cancelled_outputs;

    void add(const Fact& fact, const std::vector<TaskResult>& task_results);
    [[nodiscard]] std::vector<const Decision*> list_decisions(std::uint64_t task) const;
};

using DecisionLog = std::unordered_map<JobId, JobHistory>;

} // namespace peergrid::sim
