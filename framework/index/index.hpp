// What an index of work groups does: it finds groups that have a machine for a task. Each group
// runs one member, which knows only what other members have told it.
#pragma once

#include "core/courier.hpp"
#include "index/demand.hpp"
#include "index/summary.hpp"

namespace peergrid {

/// A group's machines, as it tells the index.
struct Inventory {
    std::vector<Profile> machines;
    std::vector<Profile> idle; ///< What is free on those that have a cpu to spare.
    Traits places;
    std::string site;
};

/// What a member is made with.
struct Seat {
    GroupRef self;
    Courier& courier;
    Ambient& ambient;
    /// From the group's present state, and not from what it last advertised.
    std::function<Verdict(const Demand&)> assess;
};

class Index : public Pinned {
public:
    /// Gets the groups that were visited, in order.
    using Done = std::function<void(std::vector<Stop> path)>;

    /// Joins the index that this other member is in.
    virtual void introduce(const GroupRef& member) = 0;
    virtual void leave() = 0;
    virtual void advertise(const Inventory& inventory) = 0;
    /// `done` may be called at once.
    virtual void look_up(Lookup lookup, Done done) = 0;

    /// May throw at a malformed letter.
    virtual void answer(Letter letter, wire::Letter::Builder reply) = 0;
    virtual void on_tick() = 0;
};

} // namespace peergrid
