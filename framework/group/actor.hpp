// A state machine that lives on a Mesh: a role, a whole peer, or a client.
#pragma once

#include "core/courier.hpp"
#include "core/directions.hpp"

namespace peergrid {

/// Where the answer to a letter goes.
struct Envelope {
    LinkId link = LinkId::none;
    std::uint64_t id = 0;
};

class Actor : public Pinned {
public:
    /// May throw at a malformed message, which costs its sender the link.
    virtual void on_message(PeerId from, wire::Message::Reader message) = 0;
    /// To be answered with `Mesh::answer`, now or later. May throw likewise.
    virtual void on_letter(Envelope /*from*/, Letter /*letter*/) {}
    /// The mesh, being without a lead, has asked the rest of the grid about its group.
    virtual void on_directions(const Directions& /*directions*/) {}
    /// A member, its health or its link changed. Comes before any message sent after the change.
    virtual void on_change() {}
    /// Another live process has this peer's ID, because its state directory was copied.
    virtual void on_duplicate_id() {}
    /// Every limits::tick.
    virtual void on_tick() {}
    /// All that was ready has been delivered: the moment to send and commit in batches.
    virtual void settle() {}
};

} // namespace peergrid
