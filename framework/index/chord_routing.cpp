// Finding a key. The seeker asks each member on the way itself, so it can go round a dead one.
#include <algorithm>
#include <ranges>

#include "core/limits.hpp"
#include "index/chord.hpp"

namespace peergrid {

struct Chord::Trip {
    std::uint64_t key = 0;
    std::string name;
    OnFound done;
    std::optional<GroupRef> owner; // as far as anyone has said
    std::vector<GroupRef> closer;
    std::set<std::uint64_t> tried;
    std::size_t hops = 0;
    std::uint64_t left = UINT64_MAX; // from the closest that has answered; those behind know less

    std::optional<GroupRef> next() {
        if (tried.size() > limits::lookup_hops) return std::nullopt;
        if (owner && !tried.contains(owner->key)) return owner;
        std::erase_if(closer, [&](const GroupRef& member) {
            return tried.contains(member.key) || key - member.key > left;
        });
        if (closer.empty()) return std::nullopt;
        return std::ranges::min(closer, {},
                                [&](const GroupRef& member) { return key - member.key; });
    }
};

std::optional<GroupRef> Chord::likely_owner(std::uint64_t key, const std::string& name) const {
    if (own_aliases_.contains(name)) return self_;
    if (owns(key)) {
        const auto alias = aliases_.find(name);
        return alias == aliases_.end() ? std::nullopt : std::optional(alias->second.first);
    }
    for (const GroupRef& member : successors_)
        if (lies_between(self_.key, key, member.key)) return member;
    return std::nullopt;
}

std::vector<GroupRef> Chord::closest_before(std::uint64_t key) const {
    constexpr std::size_t enough = 4;
    std::map<std::uint64_t, const GroupRef*> by_distance;
    const auto add = [&](const GroupRef& member) {
        if (lies_between(self_.key, member.key, key)) by_distance[key - member.key] = &member;
    };
    for (const auto& [halvings, finger] : fingers_) add(finger);
    for (const GroupRef& member : successors_) add(member);
    std::vector<GroupRef> closest;
    for (const auto& [distance, member] : by_distance)
        if (closest.size() < enough) closest.push_back(*member);
    return closest;
}

void Chord::route(wire::Route::Reader route, wire::Routed::Builder routed) const {
    const std::string name = read(route.getName());
    write(routed.initSelf(), self_);
    routed.setOwns(owns(route.getKey()) || own_aliases_.contains(name));
    if (const auto owner = likely_owner(route.getKey(), name)) write(routed.initOwner(), *owner);
    if (routed.getOwns()) return;
    if (predecessor_) write(routed.initPredecessor(), *predecessor_);
    const std::vector<GroupRef> closer = closest_before(route.getKey());
    write_each(routed.initCloser(length(closer)), closer);
}

void Chord::find(std::uint64_t key, OnFound done, const std::optional<GroupRef>& guess) {
    set_out({key, {}, std::move(done)}, guess);
}

void Chord::resolve(const std::string& name, OnFound done) {
    set_out({stable_hash(name), name, std::move(done)}, {});
}

void Chord::set_out(Trip trip, const std::optional<GroupRef>& guess) {
    trip.owner = likely_owner(trip.key, trip.name);
    if (owns(trip.key) || own_aliases_.contains(trip.name)) {
        trip.done({trip.name.empty() || trip.name == self_.name ? self_ : trip.owner});
        return;
    }
    if (!trip.owner) trip.owner = guess;
    trip.closer = closest_before(trip.key);
    trip.tried = {self_.key};
    travel(std::make_shared<Trip>(std::move(trip)));
}

// The ring may know this member already, so the key after its own is the one to ask for.
void Chord::introduce(const GroupRef& member) {
    const auto join = [this](const Found& found) {
        if (found.group && (successors_.empty() || successors_.front().key != found.group->key))
            stabilize(*found.group);
    };
    travel(std::make_shared<Trip>(
        Trip{.key = self_.key + 1, .done = join, .closer = {member}, .tried = {self_.key}}));
}

void Chord::travel(const std::shared_ptr<Trip>& trip) {
    const std::optional<GroupRef> member = trip->next();
    if (!member) {
        trip->done({{}, trip->hops});
        return;
    }
    const bool was_named_owner = trip->hops > 0 && member == trip->owner;
    trip->tried.insert(member->key);
    Outgoing letter;
    letter->initLetter().initRoute().setKey(trip->key);
    letter->getLetter().getRoute().setName(trip->name);
    const auto on_answer = [this, trip, key = member->key,
                            was_named_owner](std::optional<Letter> answer) {
        if (!answer) {
            std::erase_if(fingers_, [&](const auto& finger) { return finger.second.key == key; });
            travel(trip);
            return;
        }
        const auto routed = answer->getRouted();
        ++trip->hops;
        trip->left = std::min(trip->left, trip->key - key);
        if (routed.getOwns()) {
            const GroupRef owner = read(routed.getSelf());
            const bool is_it = trip->name.empty() || trip->name == owner.name;
            trip->done({is_it ? owner : read_if_set(routed.getOwner()), trip->hops});
            return;
        }
        // One that was named wrongly has a newcomer before it.
        if (auto owner = read_if_set(was_named_owner ? routed.getPredecessor() : routed.getOwner()))
            trip->owner = std::move(owner);
        trip->closer.append_range(std::views::as_rvalue(read_each(routed.getCloser())));
        travel(trip);
    };
    courier_.ask(*member, letter, limits::lookup_patience, on_answer);
}

} // namespace peergrid
