// A job's failures, counted by cause. It is for people, so it need not be exact after a merge.
#pragma once

#include "core/cause.hpp"
#include "core/ids.hpp"

namespace peergrid {

class FailureGroups {
public:
    struct Group {
        Failures failures;
        CauseKey key;
        bool takes_any_message = false;
    };

    /// `tasks` are those of the cause's that were not decided before.
    void count(const Cause& cause, const TaskSet& tasks, PeerId peer);
    [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

private:
    std::vector<Group> groups_;
};

} // namespace peergrid
