// All that a scheduler does only while it leads. It ends with the epoch, and its clients and
// workers start over with the next lead.
#pragma once

#include "scheduler/embassy.hpp"
#include "scheduler/front_desk.hpp"
#include "scheduler/pin_keeper.hpp"

namespace peergrid {

class Lead final : public Actor {
public:
    Lead(Mesh& mesh, FactLog& log, const Replicator& replicator, GroupBounds bounds);
    ~Lead() override;

    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_letter(Envelope from, Letter letter) override { embassy_.on_letter(from, letter); }
    void record_workers_for_rival() { dispatcher_.record_workers_for_rival(); }
    void on_change() override;
    void on_tick() override;
    void settle() override;

    [[nodiscard]] const RnTree& index() const { return embassy_.index(); }

private:
    void staff();
    void publish_chunk_rule();
    void release_monitors();

    Mesh& mesh_;
    FactLog& log_;
    Gate gate_;
    PinKeeper pins_;
    Dispatcher dispatcher_;
    FrontDesk front_desk_;
    Recruiter recruiter_;
    Embassy embassy_;
    bool staffing_due_ = true;
};

} // namespace peergrid
