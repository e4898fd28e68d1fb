// Which group the mesh belongs to: finding it, founding it, leaving it, and merging it with
// another.
#include <algorithm>

#include "core/limits.hpp"
#include "group/mesh.hpp"
#include "group/wayfinding.hpp"

namespace peergrid {

// A worker cannot be a guest in its own group, which two that merge may have become.
bool Mesh::shares_group(const Member& other) const {
    if (self_.group.empty() || other.group.empty()) return true;
    const auto is_theirs = [&](const std::string& name) { return other.is_in(name); };
    return (is_theirs(self_.group) || std::ranges::any_of(self_.aliases, is_theirs)) &&
           !other.is_in(self_.guest_from) && !self_.is_in(other.guest_from);
}

// Groups that share a name are one, under the smallest of their names. So it does not matter in
// which order peers hear of merges, nor whether a group began to merge with two others.
void Mesh::learn_names(const Member& other) {
    if (other.group.empty() || other.is_visitor() ||
        (other.group == self_.group && other.aliases == self_.aliases))
        return;
    std::set<std::string> names = self_.aliases;
    names.insert(other.aliases.begin(), other.aliases.end());
    names.insert(other.group);
    if (!self_.group.empty()) {
        names.insert(self_.group);
        if (names.size() == self_.aliases.size() + 1) return;
    }
    update([&](Member& self) {
        self.group = names.extract(names.begin()).value();
        self.aliases = std::move(names);
    });
    set_neighbours(neighbours_);
}

void Mesh::merge_with(const GroupRef& group) {
    learn_names({.group = group.name});
    add_seeds(group.addresses);
}

void Mesh::turn_from(LinkId link, const Member& stranger) {
    const Dialer::Attempt* attempt = dialer_.attempt(link);
    const auto* seed = attempt != nullptr ? std::get_if<Address>(&attempt->target) : nullptr;
    const Address address = seed != nullptr ? *seed : "";
    drop(link, LinkEnd::broken, "a peer of group " + stranger.group);
    // A guest, and one that is known only from the roster, is in another group all along.
    if (const Contact* known = contact(stranger.id); known != nullptr && !known->linked() &&
                                                     !known->member.is_visitor() &&
                                                     known->member.boot != 0)
        directory_.erase(stranger.id);
    if (address.empty()) return;
    seeds_[address].is_stranger = true;
    seeds_[address].group = stranger.group;
    if (!ever_linked_ && !directions_) next_question_ = {};
    directory_.touch();
}

void Mesh::add_seeds(const std::vector<Address>& addresses) {
    for (const Address& address : addresses) {
        if (std::ranges::contains(self_.addresses, address)) continue;
        if (seeds_.size() >= limits::seeds)
            std::erase_if(seeds_, [&](const auto& seed) { return dialer_.has_failed(seed.first); });
        if (seeds_.size() >= limits::seeds) return;
        if (std::exchange(seeds_[address].is_stranger, false)) dialer_.forget(address);
        directory_.touch();
    }
}

std::vector<Address> Mesh::signposts() const {
    std::vector<Address> addresses;
    for (auto monitor = path_.rbegin(); monitor != path_.rend(); ++monitor)
        addresses.append_range(monitor->addresses);
    for (const auto& [address, seed] : seeds_)
        if (seed.is_stranger) addresses.push_back(address);
    for (const GroupRef& group : neighbours_) addresses.append_range(group.addresses);
    return addresses;
}

bool Mesh::is_stranded() const {
    return (contacts().empty() || now() - last_led_ > limits::stranded_after) &&
           std::ranges::none_of(contacts(), [](const auto& entry) {
               return !entry.second.lost() && is_watcher(entry.second.member);
           });
}

void Mesh::find_group() {
    if (self_.group.empty() && knows_the_holders())
        update([](Member& self) { self.group = first_group; });
    if (is_asking_ || now() < next_question_ || lead() != nullptr) return;
    next_question_ = now() + std::clamp((now() - last_led_) / 16, limits::ask_the_way_every,
                                        limits::rejoin_every);
    std::vector<Address> first = signposts();
    if (first.empty()) return;
    Question question{.group = self_.group, .site = self_.site};
    if (self_.group.empty())
        question.purpose = self_.client ? Question::Purpose::SUBMIT : Question::Purpose::JOIN;
    // A plain worker of a group that nobody named is of more use in another.
    const bool stays = self_.group_is_named || self_.is_holder();
    if ((is_watcher(self_) || self_.promotable) && stays && is_stranded())
        question.founder = self_.addresses;
    is_asking_ = true;
    ask_the_way(post_, std::move(first), std::move(question),
                [this, asked_for = self_.group](Directions directions) {
                    is_asking_ = false;
                    if (asked_for == self_.group) follow(std::move(directions));
                });
}

void Mesh::follow(Directions directions) {
    if (!directions.path.empty()) path_ = directions.path;
    if (directions.group) {
        if (self_.group.empty()) update([&](Member& self) { self.group = directions.group->name; });
        // Its peers that answered before it was chosen may be at newer addresses.
        std::vector<Address> addresses = directions.group->addresses;
        for (const auto& [address, seed] : seeds_)
            if (seed.is_stranger && seed.group == self_.group && !ever_linked_)
                addresses.push_back(address);
        add_seeds(addresses);
    }
    // A group of monitors alone has no leader to tell it of new groups.
    if (!self_.is_visitor() && (neighbours_.empty() || (is_watcher(self_) && !expects_lead()))) {
        std::vector<GroupRef> groups = neighbours_;
        groups.append_range(directions.others);
        if (set_neighbours(std::move(groups))) announce_neighbours();
    }
    directions_ = std::move(directions);
    actor_.on_directions(Directions(*directions_));
}

void Mesh::found(bool is_new) {
    has_heard_of_holders_ = ever_linked_ = true;
    // Its lost schedulers may have jobs, and until they are back an unknown ID proves nothing.
    for (const GroupCard& card : directions_ ? directions_->cards : std::vector<GroupCard>{})
        for (const Sighting& peer : card.peers)
            if (card.group.has_jobs && peer.member.is_holder()) learn({peer});
    update([&](Member& self) { self.founder = self.founder || is_new; });
    directory_.touch();
}

void Mesh::move_to(const GroupRef& group) {
    std::vector<GroupRef> known = known_groups();
    // Those that still hear this forget the peer at once, and do not list it as lost.
    update([&](Member& self) {
        self.group = group.name;
        self.aliases.clear();
        self.founder = self.moving = false;
    });
    for (const auto& [link, id] : std::exchange(peers_by_link_, {})) network_.close(link);
    directory_.contacts().clear();
    directory_.visitors().clear();
    directory_.touch();
    for (auto& [address, seed] : seeds_) seed = {.is_stranger = true};
    has_heard_of_holders_ = false;
    directions_.reset();
    last_led_ = now();
    next_question_ = now() + (group.name.empty() ? Duration{} : limits::ask_the_way_every);
    set_neighbours(std::move(known));
    add_seeds(group.addresses);
}

std::vector<GroupRef> Mesh::known_groups() const {
    std::vector<GroupRef> groups{own_group()};
    groups.append_range(neighbours_);
    return groups;
}

GroupRef Mesh::own_group() const {
    GroupRef group = GroupRef::of(self_.group, {});
    const Member* first = lead();
    group.is_lost = first == nullptr;
    if (first != nullptr) group.addresses = first->addresses;
    // Without a scheduler, its monitors are where one will be made.
    for (const Member* holder : linked(expects_lead() ? Role::scheduler : Role::monitor))
        if (holder != first && group.addresses.size() < limits::group_addresses)
            group.addresses.append_range(holder->addresses);
    return group;
}

bool Mesh::set_neighbours(std::vector<GroupRef> groups) {
    for (const GroupRef& earlier : neighbours_) groups.emplace_back(earlier).is_lost = true;
    std::set<std::string> seen;
    std::erase_if(groups, [&](const GroupRef& group) {
        return self_.is_in(group.name) || group.addresses.empty() ||
               !seen.insert(group.name).second;
    });
    groups.resize(std::min(groups.size(), limits::neighbours));
    std::map<std::string, Time> lost_since;
    std::erase_if(groups, [&](const GroupRef& group) {
        if (!group.is_lost) return false;
        const Time since = neighbour_lost_since_.try_emplace(group.name, now()).first->second;
        return now() - (lost_since[group.name] = since) > limits::remember_holder;
    });
    neighbour_lost_since_ = std::move(lost_since);
    if (groups == neighbours_) return false;
    neighbours_ = std::move(groups);
    ++holders_revision_;
    directory_.touch();
    if (self_.leads) announce_neighbours();
    return true;
}

void Mesh::remove_group(const std::string& name) {
    std::vector<GroupRef> groups = neighbours_;
    for (GroupRef& group : groups)
        if (group.name == name && group.is_lost) group.has_jobs = false;
    if (set_neighbours(std::move(groups)) && lead() == nullptr) announce_neighbours();
}

void Mesh::announce_neighbours() {
    const std::string frame = neighbours_frame();
    for (const auto& [id, contact] : contacts()) send(id, frame);
    for (const auto& [id, visitor] : visitors())
        if (visitor.member.client) send(id, frame);
}

std::optional<GroupRef> Mesh::recall_group(const std::string& name) const {
    if (self_.is_in(name)) return own_group();
    const auto known = std::ranges::find(neighbours_, name, &GroupRef::name);
    if (known == neighbours_.end()) return std::nullopt;
    return GroupRef{name, known->key, known->addresses, true, known->has_jobs};
}

std::string Mesh::neighbours_frame() const {
    Outgoing message;
    write_each(message->initNeighbours(length(neighbours_)), neighbours_);
    return message.frame();
}

void Mesh::answer(Envelope to, Outgoing& letter) {
    letter->getLetter().setId(to.id);
    network_.send(to.link, letter.frame());
}

} // namespace peergrid
