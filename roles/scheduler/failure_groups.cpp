#include "scheduler/failure_groups.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {
namespace {

void merge(Failures& into, const Failures& more) {
    Failures both = more.task < into.task ? more : into;
    both.count = into.count + more.count;
    if (into.peer != more.peer) both.peer = 0;
    into = std::move(both);
}

} // namespace

void FailureGroups::count(const Cause& cause, const TaskSet& tasks, PeerId peer) {
    if (tasks.empty()) return;
    Group own{{tasks.size(), tasks.span().begin, cause.error, cause.last_words, raw(peer)},
              cause_key(cause.error, cause.last_words)};
    auto known = std::ranges::find(groups_, own.key, &Group::key);
    if (known == groups_.end())
        known = std::ranges::find_if(groups_, [&](const Group& group) {
            return group.takes_any_message && group.key.kind == own.key.kind;
        });
    if (known != groups_.end()) {
        merge(known->failures, own.failures);
        return;
    }
    // When each task has a message of its own, the message is not the cause.
    const auto is_lone = [&](const Group& group) {
        return group.key.kind == own.key.kind && group.failures.count == 1;
    };
    if (std::ranges::count_if(groups_, is_lone) >= limits::lone_causes) {
        own.takes_any_message = true;
        for (const Group& group : groups_)
            if (is_lone(group)) merge(own.failures, group.failures);
        std::erase_if(groups_, is_lone);
    }
    if (groups_.size() < limits::causes_per_job) groups_.push_back(std::move(own));
}

} // namespace peergrid
