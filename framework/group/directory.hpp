// The other peers, as one peer knows them.
#pragma once

#include <map>
#include <vector>

#include "core/member.hpp"

namespace peergrid {

struct Contact {
    enum class DialBack : std::uint8_t { unknown, answered, failed };

    Member member;
    Health health = Health::suspect;
    Time heard;                 ///< Or when we began to listen for it.
    LinkId link = LinkId::none; ///< A new link is a new session: what was in flight may be lost.
    bool dialled = false;       ///< The link is ours.
    bool wanted = false;        ///< A role asked for a link.
    bool gone = false;          ///< It used to answer at its address, where now it is not.
    /// It has no link, and a scheduler, which dials all holders, has lost it.
    bool written_off = false;
    std::vector<PeerId> lost_holders; ///< Of a scheduler: those that it last reported as lost.
    DialBack dial_back = DialBack::unknown;
    Time dial_back_at;                         ///< When it last answered a dial.
    DialBack reverse_dial = DialBack::unknown; ///< Whether it could dial this peer, as it reports.
    Time passed_over_until;                    ///< It ignored an invitation.

    [[nodiscard]] bool linked() const { return link != LinkId::none; }
    [[nodiscard]] bool lost() const { return health == Health::lost; }
};

class Directory {
public:
    using Contacts = std::map<PeerId, Contact>;

    /// The group's own peers.
    [[nodiscard]] Contacts& contacts() { return contacts_; }
    [[nodiscard]] const Contacts& contacts() const { return contacts_; }
    /// Clients and borrowed workers. They are kept apart, since there may be thousands.
    [[nodiscard]] Contacts& visitors() { return visitors_; }
    [[nodiscard]] const Contacts& visitors() const { return visitors_; }
    /// Its contact, new or old, among those where it now belongs.
    [[nodiscard]] Contact& admit(const Member& member);
    void erase(PeerId id);
    [[nodiscard]] Contact* find(PeerId id);
    [[nodiscard]] const Contact* find(PeerId id) const;

    /// Takes in another peer's word. A link is better informed, except about addresses.
    void learn(const Sighting& sighting, Time now);
    /// Drops the contacts that were lost long ago, and returns the group's own among them.
    [[nodiscard]] std::vector<PeerId> expire(Time now);

    /// Rises with every change that an Actor could care about.
    [[nodiscard]] std::uint64_t revision() const { return revision_; }
    void touch() { ++revision_; }
    void set_health(Contact& contact, Health health);

private:
    /// The one that was lost first, if there are more than `most`.
    [[nodiscard]] const Contact* oldest_lost_holder(std::size_t most) const;

    Contacts contacts_;
    Contacts visitors_;
    std::uint64_t revision_ = 1;
    Time next_expiry_;
};

} // namespace peergrid
