// Who leads. There is no vote: two leads cost duplicate work and corrupt nothing, so a scheduler
// that hears of no lead, and of no better successor, takes over. When two meet, the lower yields.
#pragma once

#include <optional>
#include <set>

#include "scheduler/replicator.hpp"

namespace peergrid {

class Election {
public:
    /// `was_complete`: when it last stopped, this log had every job. So has a founder's empty one.
    Election(Mesh& mesh, FactLog& log, const Replicator& replicator, bool was_complete);

    /// Updates `leads`, `serves`, `epoch` and `complete` in this peer's record.
    void step();
    /// Steps down if there is a higher lead. Must come before that lead is told how far we are.
    void yield();

private:
    void review_completeness();
    void note_live_schedulers();
    void on_merge();
    void stand();
    void hand_over();
    void step_down();

    Mesh& mesh_;
    FactLog& log_;
    const Replicator& replicator_;
    bool was_complete_;
    Time since_ = mesh_.now();
    std::string group_ = mesh_.self().group;
    std::size_t aliases_ = mesh_.self().aliases.size();
    Time merged_until_;
    Time stands_from_;
    std::set<PeerId> live_at_start_; // or at a merge
    std::set<PeerId> heard_out_;     // schedulers that we have caught up with
    std::uint64_t claimed_epoch_ = 0;
    Marks claim_;
    std::optional<Marks> to_hand_over_;
};

} // namespace peergrid
