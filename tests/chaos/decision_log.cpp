#include "chaos/decision_log.hpp"

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid::sim {

void JobHistory::add(const Fact& fact, const std::vector<TaskResult>& task_results) {
    const FactId id{fact.stream, fact.number};
    latest_generation = std::max(latest_generation, fact.generation);
    is_forgotten = is_forgotten || fact.kind == Fact::Kind::forgotten;
    if (fact.kind == Fact::Kind::submitted) {
        submissions.push_back(id);
        task_count = unpack_spec(fact.body).tasks().size();
    } else if (fact.kind == Fact::Kind::cancelled) {
        bulk_decisions.emplace_back(
            TaskSet({0, limits::tasks_per_job + 1}),
            Decision{id, fact.generation, State::cancelled, get_outcome({.error = "cancelled"})});
    } else if (fact.kind == Fact::Kind::cancelled_output) {
        for (const TaskResult& result : task_results)
            cancelled_outputs.emplace(std::pair(result.task, result.output), id);
    } else if (fact.kind == Fact::Kind::results && fact.body.empty()) {
        bulk_decisions.emplace_back(fact.failed, Decision{id, fact.generation, State::failed,
                                                          get_outcome({.error = fact.error})});
    } else if (fact.kind == Fact::Kind::results) {
        succeeded.add(fact.tasks);
        for (const TaskResult& result : task_results)
            if (fact.tasks.contains(result.task) || fact.failed.contains(result.task))
                results[result.task].push_back(
                    {id, fact.generation, result.state, get_outcome(result)});
    }
}

std::vector<const Decision*> JobHistory::list_decisions(std::uint64_t task) const {
    std::vector<const Decision*> decisions;
    if (const auto own = results.find(task); own != results.end())
        for (const Decision& decision : own->second) decisions.push_back(&decision);
    for (const auto& [tasks, decision] : bulk_decisions)
        if (tasks.contains(task)) decisions.push_back(&decision);
    return decisions;
}

} // namespace peergrid::sim
