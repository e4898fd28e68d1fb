#include "index/chord.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

Chord::Chord(GroupRef self, Courier& courier, Ambient& ambient)
    : self_(std::move(self)), courier_(courier), ambient_(ambient) {}

void Chord::resume(std::vector<GroupRef> neighbours) {
    std::erase_if(neighbours, [&](const GroupRef& member) {
        return member.is_lost || member.key == self_.key;
    });
    std::ranges::sort(neighbours, {},
                      [&](const GroupRef& member) { return member.key - self_.key; });
    set_successors(std::move(neighbours));
}

void Chord::leave() {
    Outgoing letter;
    write(letter->initLetter().initFarewell(), self_);
    if (predecessor_) courier_.ask(*predecessor_, letter, limits::lookup_patience, {});
    if (!successors_.empty())
        courier_.ask(successors_.front(), letter, limits::lookup_patience, {});
}

void Chord::update(GroupRef self) {
    self.name = self_.name;
    self.key = self_.key;
    if (std::exchange(self_, std::move(self)) != self_) tell_predecessor(self_);
}

void Chord::set_aliases(const std::set<std::string>& aliases) {
    if (aliases == own_aliases_) return;
    own_aliases_ = aliases;
    next_aliases_ = {};
}

bool Chord::owns(std::uint64_t key) const {
    return key == self_.key || is_alone() ||
           (predecessor_ && lies_between(predecessor_->key, key, self_.key));
}

void Chord::on_tick() {
    const Time now = ambient_.now();
    if (now >= next_stabilize_) {
        next_stabilize_ = now + limits::stabilize_every;
        if (!successors_.empty())
            stabilize(successors_.front());
        else if (predecessor_)
            stabilize(*predecessor_);
        if (now - predecessor_heard_ > 2 * limits::stabilize_every) check_predecessor({});
        std::erase_if(aliases_, [&](const auto& alias) { return alias.second.second < now; });
    }
    if (now >= next_finger_) refresh_finger();
    if (now >= next_aliases_ && !is_alone()) publish_aliases();
}

void Chord::answer(Letter letter, wire::Letter::Builder reply) {
    if (letter.isRoute()) route(letter.getRoute(), reply.initRouted());
    if (letter.isConsider()) consider(read(letter.getConsider()));
    if (letter.isFarewell()) on_silence(read(letter.getFarewell()));
    if (letter.isAlias())
        aliases_[read(letter.getAlias().getName())] = {read(letter.getAlias().getHeir()),
                                                       ambient_.now() + 3 * limits::alias_every};
    if (!letter.isStabilize()) return;
    auto links = reply.initLinks();
    write(links.initSelf(), self_);
    if (predecessor_) write(links.initPredecessor(), *predecessor_);
    links.setDigest(digest_);
    if (letter.getStabilize().getDigest() != digest_)
        write_each(links.initSuccessors(length(successors_)), successors_);
    rectify(read(letter.getStabilize().getFrom()));
}

void Chord::stabilize(const GroupRef& member) {
    if (member.key == self_.key || !asked_.insert(member.key).second) return;
    Outgoing letter;
    auto request = letter->initLetter().initStabilize();
    write(request.initFrom(), self_);
    if (!successors_.empty() && successors_.front().key == member.key)
        request.setDigest(heard_digest_);
    courier_.ask(member, letter, limits::letter_patience,
                 [this, member](std::optional<Letter> answer) {
                     asked_.erase(member.key);
                     answer ? on_links(answer->getLinks()) : on_silence(member);
                 });
}

void Chord::on_links(wire::Links::Reader links) {
    const GroupRef member = read(links.getSelf());
    if (!successors_.empty() && !lies_between(self_.key, member.key, successors_.front().key))
        return;
    // One that has no list yet, or whose list we have, leaves the rest of ours as it is.
    std::vector<GroupRef> list = read_each(links.getSuccessors());
    if (!list.empty()) heard_digest_ = links.getDigest();
    if (!list.empty() || successors_.empty() || successors_.front() != member) {
        if (list.empty()) list = successors_;
        std::erase_if(list, [&](const GroupRef& other) { return other.key == member.key; });
        list.insert(list.begin(), member);
        set_successors(std::move(list));
    }
    const std::optional<GroupRef> before = read_if_set(links.getPredecessor());
    if (!before) return;
    if (before->key != self_.key)
        consider(*before);
    else if (on_namesake && !before->shares_an_address(self_))
        on_namesake(*before);
}

// Many may have died together, so the others are all asked at once.
void Chord::on_silence(const GroupRef& member) {
    const bool was_first = !successors_.empty() && successors_.front().key == member.key;
    forget(member.key);
    if (!was_first) return;
    for (const GroupRef& other : successors_) stabilize(other);
    if (successors_.empty())
        for (const auto& [halvings, finger] : fingers_) stabilize(finger);
}

void Chord::forget(std::uint64_t key) {
    if (predecessor_ && predecessor_->key == key) predecessor_.reset();
    std::erase_if(fingers_, [&](const auto& finger) { return finger.second.key == key; });
    std::vector<GroupRef> rest = successors_;
    if (std::erase_if(rest, [&](const GroupRef& member) { return member.key == key; }) == 0) return;
    set_successors(std::move(rest));
    heard_digest_ = 0;
}

// The list ends where it has come round the ring.
void Chord::set_successors(std::vector<GroupRef> members) {
    std::uint64_t reach = 0;
    members.erase(std::ranges::find_if(members,
                                       [&](const GroupRef& member) {
                                           return std::exchange(reach, member.key - self_.key) >=
                                                  member.key - self_.key;
                                       }),
                  members.end());
    members.resize(std::min(members.size(), limits::successors));
    const bool has_lost_one = std::ranges::any_of(successors_, [&](const GroupRef& member) {
        return !members.empty() && lies_between(self_.key, member.key, members.back().key) &&
               !std::ranges::contains(members, member.key, &GroupRef::key);
    });
    // Until the lists before ours have lost it too, lookups are sent to a dead member. And in a
    // small ring, the lists are how all groups are known without the monitors.
    if (has_lost_one || (members.size() < limits::successors && members != successors_))
        tell_predecessor(self_);
    successors_ = std::move(members);
    digest_ = scramble(self_.key) | 1;
    for (const GroupRef& member : successors_) {
        digest_ = scramble(digest_ + member.key + (member.has_jobs ? 1 : 0));
        for (const Address& address : member.addresses) digest_ += stable_hash(address);
    }
}

void Chord::consider(const GroupRef& member) {
    if (successors_.empty() || lies_between(self_.key, member.key, successors_.front().key))
        stabilize(member);
}

void Chord::tell_predecessor(const GroupRef& successor) {
    if (!predecessor_) return;
    Outgoing letter;
    write(letter->initLetter().initConsider(), successor);
    courier_.ask(*predecessor_, letter, limits::lookup_patience, {});
}

void Chord::rectify(const GroupRef& candidate) {
    if (candidate.key == self_.key) return;
    if (predecessor_ && predecessor_->key != candidate.key) {
        if (!lies_between(predecessor_->key, candidate.key, self_.key)) {
            check_predecessor(candidate);
            return;
        }
        // It would find out by itself; but this way two rings close up at the speed of letters.
        tell_predecessor(candidate);
    }
    predecessor_ = candidate;
    predecessor_heard_ = ambient_.now();
    if (successors_.empty()) stabilize(candidate);
}

void Chord::check_predecessor(const std::optional<GroupRef>& heir) {
    if (!predecessor_ || std::exchange(checks_predecessor_, true)) return;
    Outgoing letter;
    write(letter->initLetter().initConsider(), self_);
    courier_.ask(*predecessor_, letter, limits::letter_patience,
                 [this, checked = *predecessor_, heir](std::optional<Letter> answer) {
                     checks_predecessor_ = false;
                     if (answer) return;
                     on_silence(checked);
                     if (heir) rectify(*heir);
                 });
}

// One letter confirms a finger that is still right. While they turn out wrong, it hurries on.
void Chord::refresh_finger() {
    const auto key_of = [&](unsigned halvings) {
        return self_.key + (std::uint64_t{1} << (64 - halvings));
    };
    const auto is_needed = [&](unsigned halvings) {
        return halvings < 64 && successors_.size() == limits::successors &&
               !lies_between(self_.key, key_of(halvings), successors_.back().key);
    };
    next_finger_ = ambient_.now() + limits::finger_every;
    if (!is_needed(++last_finger_)) {
        fingers_.erase(fingers_.lower_bound(last_finger_), fingers_.end());
        last_finger_ = 1;
        if (!is_needed(last_finger_)) return;
    }
    const auto known = fingers_.find(last_finger_);
    const auto guess = known == fingers_.end() ? std::nullopt : std::optional(known->second);
    find(
        key_of(last_finger_),
        [this, halvings = last_finger_, guess](const Found& found) {
            if (!found.group || found.group->key == self_.key) return;
            if (!guess || guess->key != found.group->key) next_finger_ = {};
            fingers_[halvings] = *found.group;
        },
        guess);
}

void Chord::publish_aliases() {
    next_aliases_ = ambient_.now() + limits::alias_every;
    for (const std::string& name : own_aliases_)
        find(stable_hash(name), [this, name](const Found& found) {
            if (!found.group || found.group->key == self_.key) return;
            Outgoing letter;
            auto alias = letter->initLetter().initAlias();
            alias.setName(name);
            write(alias.initHeir(), self_);
            courier_.ask(*found.group, letter, limits::lookup_patience, {});
        });
}

} // namespace peergrid
