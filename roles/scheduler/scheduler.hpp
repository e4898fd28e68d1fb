// Stores jobs and results. Every scheduler of a group holds the whole log; one of them leads.
// Any call may throw DiskError, after which the scheduler must be destroyed.
#pragma once

#include <memory>

#include "core/disk.hpp"
#include "group/mesh.hpp"

namespace peergrid {

class FactLog;
class RnTree;

class Scheduler final : public Actor {
public:
    /// `was_complete`: when it last stopped, the store had every job; or this peer founds the grid.
    Scheduler(Mesh& mesh, std::unique_ptr<FactLog> log, bool was_complete, GroupBounds bounds);
    ~Scheduler() override;

    void on_message(PeerId from, wire::Message::Reader message) override;
    /// Only while it has an `index`.
    void on_letter(Envelope from, Letter letter) override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    /// Null unless it serves as lead.
    [[nodiscard]] const RnTree* index() const;
    [[nodiscard]] const FactLog& log() const;
    /// Whether peers that stay have synced all that this one holds, in as many copies as they can.
    [[nodiscard]] bool has_handed_over() const;
    /// Whether no live peer could take what this one holds.
    [[nodiscard]] bool has_no_heir() const;

private:
    struct Parts;

    Mesh& mesh_;
    GroupBounds bounds_;
    std::unique_ptr<Parts> parts_;
};

} // namespace peergrid
