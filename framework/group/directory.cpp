#include "group/directory.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/limits.hpp"

namespace peergrid {

namespace {

// A tombstone has the version of the record that it replaces, and yields to a sighting of a link.
bool supersedes(const Sighting& sighting, const Contact& known) {
    const Member& member = sighting.member;
    const auto order =
        std::tie(member.boot, member.serial) <=> std::tie(known.member.boot, known.member.serial);
    if (member.is_removed == known.member.is_removed) {
        // The later process may have been a clone, which has taken another ID since.
        if (!member.is_removed && member.boot != known.member.boot) {
            if (sighting.health == Health::alive && known.lost()) return true;
            if (sighting.health == Health::lost && !known.lost()) return false;
        }
        return order > 0;
    }
    if (member.is_removed) return order >= 0 || (known.lost() && member.boot == known.member.boot);
    return member.boot > known.member.boot || (order >= 0 && sighting.health == Health::alive);
}

} // namespace

Contact* Directory::find(PeerId id) {
    return const_cast<Contact*>(std::as_const(*this).find(id));
}

const Contact* Directory::find(PeerId id) const {
    for (const Contacts* some : {&contacts_, &visitors_})
        if (const auto found = some->find(id); found != some->end()) return &found->second;
    return nullptr;
}

Contact& Directory::admit(const Member& member) {
    Contacts& own = member.is_visitor() ? visitors_ : contacts_;
    own.insert((member.is_visitor() ? contacts_ : visitors_).extract(member.id));
    return own[member.id];
}

void Directory::erase(PeerId id) {
    if (contacts_.erase(id) + visitors_.erase(id) > 0) touch();
}

void Directory::learn(const Sighting& sighting, Time now) {
    const Member& member = sighting.member;
    const bool lost = sighting.health == Health::lost;
    if (Contact* known = find(member.id)) {
        if (!supersedes(sighting, *known)) return;
        const bool has_moved = member.addresses != known->member.addresses;
        const bool may_be_clone =
            member.boot != known->member.boot && known->health == Health::alive;
        if (known->linked() && (!has_moved || lost || may_be_clone)) return;
        if (has_moved) known->dial_back = Contact::DialBack::unknown;
        if (known->linked()) {
            // The link may lead to its old address, and nobody will repeat the new one.
            known->member.addresses = member.addresses;
        } else {
            if (member.is_removed) known->health = Health::lost;
            admit(member).member = member;
        }
    } else {
        if (lost) {
            // Or peers would go on telling each other of those that they have just dropped.
            const Contact* oldest = oldest_lost_holder(limits::lost_holders - 1);
            if (sighting.silent_for > (oldest != nullptr ? now - oldest->heard - limits::vouched_for
                                                         : limits::remember_holder))
                return;
        }
        contacts_[member.id] = {.member = member,
                                .health = lost ? Health::lost : Health::suspect,
                                .heard = lost ? now - sighting.silent_for : now};
    }
    touch();
}

const Contact* Directory::oldest_lost_holder(std::size_t most) const {
    std::size_t count = 0;
    const Contact* oldest = nullptr;
    for (const auto& [id, contact] : contacts_) {
        if (!contact.lost() || !contact.member.is_persistent()) continue;
        ++count;
        // Tombstones go first, so that they never displace a scheduler that is still awaited.
        if (oldest == nullptr || std::pair(!contact.member.is_removed, contact.heard) <
                                     std::pair(!oldest->member.is_removed, oldest->heard))
            oldest = &contact;
    }
    return count > most ? oldest : nullptr;
}

std::vector<PeerId> Directory::expire(Time now) {
    if (now < next_expiry_) return {};
    next_expiry_ = now + limits::pause;
    std::erase_if(visitors_, [&](const auto& entry) {
        return entry.second.lost() && now - entry.second.heard > 2 * limits::vouched_for;
    });
    const Contact* one_too_many = oldest_lost_holder(limits::lost_holders);
    std::vector<PeerId> expired;
    for (const auto& [id, contact] : contacts_) {
        const Duration kept =
            contact.member.is_persistent() ? limits::remember_holder : limits::remember_worker;
        if (&contact == one_too_many || (contact.lost() && now - contact.heard > kept))
            expired.push_back(id);
    }
    for (const PeerId id : expired) erase(id);
    return expired;
}

void Directory::set_health(Contact& contact, Health health) {
    if (contact.health == health) return;
    contact.health = health;
    touch();
}

} // namespace peergrid
