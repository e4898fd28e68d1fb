// One member of a Chord ring, with Zave's corrections: a successor is adopted only once it has
// answered, together with its list, and a predecessor gives way to a farther one only if it is
// dead.
#pragma once

#include <map>
#include <set>

#include "core/courier.hpp"

namespace peergrid {

/// Whether `key` lies in (from, to], going round the ring.
[[nodiscard]] constexpr bool lies_between(std::uint64_t from, std::uint64_t key, std::uint64_t to) {
    return key - from - 1 < to - from;
}

class Chord : Pinned {
public:
    struct Found {
        std::optional<GroupRef> group;
        std::size_t hops = 0;
    };
    using OnFound = std::function<void(Found)>;

    Chord(GroupRef self, Courier& courier, Ambient& ambient);

    /// Goes on where an earlier lead of this group left off.
    void resume(std::vector<GroupRef> neighbours);
    /// Looks itself up through that member. This joins a ring, and mends one that was cut in two.
    void introduce(const GroupRef& member);
    void leave();
    /// Takes all but the name and the key.
    void update(GroupRef self);
    /// Names that should lead here too.
    void set_aliases(const std::set<std::string>& aliases);
    /// Called with a member that has this one's name, and none of its addresses.
    std::function<void(const GroupRef&)> on_namesake;

    /// The first member at or after `key`. Either may call back at once.
    void find(std::uint64_t key, OnFound done, const std::optional<GroupRef>& guess = {});
    /// The member with this name or alias.
    void resolve(const std::string& name, OnFound done);

    [[nodiscard]] const GroupRef& self() const { return self_; }
    [[nodiscard]] const std::optional<GroupRef>& predecessor() const { return predecessor_; }
    [[nodiscard]] const std::vector<GroupRef>& successors() const { return successors_; }
    [[nodiscard]] bool is_alone() const { return successors_.empty() && !predecessor_; }
    [[nodiscard]] bool owns(std::uint64_t key) const;

    void answer(Letter letter, wire::Letter::Builder reply);
    void on_tick();

private:
    // chord.cpp: keeping the ring.
    void stabilize(const GroupRef& member);
    void on_links(wire::Links::Reader links);
    void on_silence(const GroupRef& member);
    void set_successors(std::vector<GroupRef> members);
    void tell_predecessor(const GroupRef& successor);
    void rectify(const GroupRef& candidate);
    void check_predecessor(const std::optional<GroupRef>& heir);
    void consider(const GroupRef& member);
    void forget(std::uint64_t key);
    void refresh_finger();
    void publish_aliases();

    // chord_routing.cpp: finding a key.
    struct Trip;
    [[nodiscard]] std::optional<GroupRef> likely_owner(std::uint64_t key,
                                                       const std::string& name) const;
    [[nodiscard]] std::vector<GroupRef> closest_before(std::uint64_t key) const;
    void route(wire::Route::Reader route, wire::Routed::Builder routed) const;
    void set_out(Trip trip, const std::optional<GroupRef>& guess);
    void travel(const std::shared_ptr<Trip>& trip);

    GroupRef self_;
    Courier& courier_;
    Ambient& ambient_;

    std::vector<GroupRef> successors_;
    std::uint64_t digest_ = 0;       // of that list
    std::uint64_t heard_digest_ = 0; // of the first successor's
    std::set<std::uint64_t> asked_;  // those that `stabilize` waits for
    Time next_stabilize_;

    std::optional<GroupRef> predecessor_;
    Time predecessor_heard_;
    bool checks_predecessor_ = false;

    std::map<unsigned, GroupRef> fingers_; // by how often the ring is halved to reach them
    unsigned last_finger_ = 0;
    Time next_finger_;

    std::set<std::string> own_aliases_;
    Time next_aliases_;
    std::map<std::string, std::pair<GroupRef, Time>> aliases_; // of others, and until when
};

} // namespace peergrid
