// What the mesh knows and whom it dials. How links come and go is in mesh_links.cpp, and which
// group it belongs to in mesh_group.cpp.
#include "group/mesh.hpp"

#include <algorithm>
#include <tuple>

#include "core/limits.hpp"

namespace peergrid {
namespace {
constexpr LinkId self_session{~std::uint64_t{0}};
constexpr Duration leader_dial_back_interval = std::chrono::seconds(10);
} // namespace

Mesh::Mesh(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
           Ambient& ambient, Actor& actor)
    : self_(memory.self), network_(network), ambient_(ambient), actor_(actor),
      switchboard_(network, this), post_(switchboard_, ambient), dialer_(network, ambient),
      watch_(self_, directory_, network, ambient),
      next_discovery_(ambient.now() + limits::discover_every), neighbours_(memory.neighbours),
      next_question_(ambient.now() + (seeds.empty() ? Duration{} : limits::ask_the_way_every)),
      last_led_(ambient.now()) {
    self_.addresses = network.addresses();
    learn(memory.holders);
    for (const Address& address : seeds)
        if (seeds_.size() < limits::seeds && !std::ranges::contains(self_.addresses, address))
            seeds_[address];
}

void Mesh::tick() {
    if (times_out_) end_silent_links();
    for (auto& [id, contact] : directory_.contacts())
        if (contact.passed_over_until != Time{} && now() > contact.passed_over_until) {
            contact.passed_over_until = {};
            directory_.touch();
        }
    for (const PeerId id : directory_.expire(now())) dialer_.forget(id);

    discover();
    if (lead() != nullptr) {
        last_led_ = now();
        next_question_ = now() + limits::ask_the_way_every;
    }
    post_.tick();
    find_group();
    dial();
    notify();
    actor_.on_tick();
}

// A lead asks too while a scheduler or another group is missing: they may have lost each other's
// addresses. The lead of a single group also asks rarely, since it cannot miss a copy of itself.
void Mesh::discover() {
    constexpr Duration idle_discovery_interval = std::chrono::seconds(30);
    if (now() < next_discovery_) return;
    const auto is_missing = [](const auto& entry) {
        return entry.second.lost() && entry.second.member.roles.has(Role::scheduler);
    };
    const bool is_searching = lead() == nullptr;
    const bool is_due = !is_wide() && now() - last_discovery_ > idle_discovery_interval;
    if (is_searching || (self_.leads && (has_lost_neighbour() || is_due ||
                                         std::ranges::any_of(contacts(), is_missing)))) {
        network_.discover();
        last_discovery_ = now();
    }
    next_discovery_ =
        now() + (is_searching || !self_.leads ? limits::discover_every : limits::redial_settled);
}

void Mesh::settle() {
    do {
        notify();
        while (!to_self_.empty()) {
            const std::string frame = std::move(to_self_.front());
            to_self_.pop_front();
            actor_.on_message(self_.id, Incoming(frame).root());
            notify();
        }
        actor_.settle();
    } while (!to_self_.empty() || notified_revision_ != directory_.revision());
}

void Mesh::notify() {
    while (notified_revision_ != directory_.revision()) {
        notified_revision_ = directory_.revision();
        find_group();
        gossip();
        update_reachability();
        dial();
        actor_.on_change();
    }
}

void Mesh::dial() {
    const bool searching = lead() == nullptr;
    const bool scheduler = self_.roles.has(Role::scheduler);
    const Duration backoff = searching ? limits::redial_searching : limits::redial_settled;

    for (const auto& [id, contact] : contacts()) {
        const Member& member = contact.member;
        if (member.addresses.empty()) continue;
        if (contact.linked()) {
            // Only a peer that answers a dial can be promoted, or be known dead when it does not.
            if (needs_dial_back(contact))
                dialer_.dial(id, member.addresses, limits::candidate_rest);
        } else if (member.roles.has(Role::scheduler) ||
                   (member.is_holder() && (scheduler || searching || contact.wanted)) ||
                   (is_watcher(self_) && !contact.lost())) {
            dialer_.dial(id, member.addresses,
                         contact.wanted && !contact.written_off ? limits::redial_searching
                                                                : backoff);
        }
    }
    if (!searching && !scheduler) return;
    for (const auto& [address, seed] : seeds_)
        if (!seed.is_stranger && linked(seed.peer) == nullptr)
            dialer_.dial(address, {address}, backoff);
}

// A leader is dialled repeatedly, because established connections outlast a new firewall rule.
bool Mesh::needs_dial_back(const Contact& contact) const {
    return is_watcher(self_) && (contact.dial_back != Contact::DialBack::answered ||
                                 (contact.member.leads && contact.member.host_id != self_.host_id &&
                                  now() - contact.dial_back_at > leader_dial_back_interval));
}

void Mesh::update_reachability() {
    const auto reports = [&](Contact::DialBack result) {
        return std::ranges::any_of(contacts(), [&](const auto& entry) {
            // Only schedulers and monitors keep their reports current.
            return entry.second.linked() && is_watcher(entry.second.member) &&
                   entry.second.reverse_dial == result;
        });
    };
    const bool is_unreachable = self_.roles.has(Role::scheduler) &&
                                reports(Contact::DialBack::failed) &&
                                !reports(Contact::DialBack::answered);
    if (is_unreachable == self_.is_unreachable) return;
    if (is_unreachable)
        ambient_.warn("other hosts cannot dial this scheduler at {}; check --listen, --advertise "
                      "and the firewall",
                      self_.addresses.empty() ? "any address" : self_.addresses.front());
    update([&](Member& self) { self.is_unreachable = is_unreachable; });
}

void Mesh::gossip() {
    std::string digest = self_.group + static_cast<char>(self_.aliases.size());
    const auto add = [&](const Member& member, bool is_lost) {
        if (!member.is_persistent()) return;
        const std::array fields{raw(member.id), std::uint64_t{member.roles.bits},
                                std::uint64_t{is_lost}};
        digest.append(reinterpret_cast<const char*>(fields.data()), sizeof fields);
        for (const Address& address : member.addresses) digest += address;
        has_sites_ = has_sites_ || !member.site.empty();
    };
    add(self_, false);
    for (const auto& [id, contact] : contacts()) add(contact.member, contact.lost());
    // A second leader changes the digest, so that each leader is sent the other's record. They pass
    // it on to their clients.
    const auto is_leader = [](const auto& entry) {
        return entry.second.linked() && entry.second.member.leads;
    };
    const bool sees_two_leaders = std::ranges::count_if(contacts(), is_leader) > 1;
    if (sees_two_leaders) digest += '2';
    if (digest == holders_digest_) return;
    holders_digest_ = std::move(digest);
    ++holders_revision_;
    if (!self_.is_visitor() || (self_.client && sees_two_leaders)) broadcast(holders_frame());
}

void Mesh::learn(const std::vector<Sighting>& holders) {
    for (const Sighting& holder : holders) {
        if (holder.member.id == self_.id || !shares_group(holder.member)) continue;
        directory_.learn(holder, now());
        if (!std::exchange(has_heard_of_holders_, true)) directory_.touch();
    }
}

void Mesh::heed_scheduler(Contact& scheduler, const std::vector<Sighting>& holders) {
    scheduler.lost_holders.clear();
    for (const Sighting& holder : holders) {
        if (holder.health == Health::lost) scheduler.lost_holders.push_back(holder.member.id);
        Contact* contact = directory_.find(holder.member.id);
        if (contact == nullptr || contact->linked()) continue;
        const bool is_lost = holder.health == Health::lost;
        if (std::exchange(contact->written_off, is_lost) != is_lost) directory_.touch();
    }
}

void Mesh::publish(Member changed) {
    if (changed == self_) return;
    changed.serial = self_.serial + 1;
    self_ = std::move(changed);
    broadcast(self_frame());
    directory_.touch();
}

std::string Mesh::self_frame() const {
    Outgoing message;
    write(message->initChanged(), self_);
    return message.frame();
}

std::string Mesh::holders_frame() const {
    const std::vector<Sighting> holders = sightings(true);
    Outgoing message;
    write(message->initHolders(length(holders)), holders);
    return message.frame();
}

void Mesh::broadcast(const std::string& frame) {
    for (const Directory::Contacts* some : {&contacts(), &visitors()})
        for (const auto& [id, contact] : *some)
            if (contact.linked()) network_.send(contact.link, frame);
}

void Mesh::send(PeerId to, std::string frame) {
    if (to == self_.id && on_send_to_self) on_send_to_self(frame);
    if (to == self_.id)
        to_self_.push_back(std::move(frame));
    else if (const Contact* contact = directory_.find(to); contact != nullptr && contact->linked())
        network_.send(contact->link, frame);
}

void Mesh::send_bulk(PeerId to, Outgoing& message) {
    if (to == self_.id)
        send(to, message);
    else if (const LinkId link = session(to); link != LinkId::none)
        network_.send_bulk(link, message.frame());
}

bool Mesh::is_congested(PeerId id) const {
    return network_.backlog(session(id)) >= limits::link_window_bytes;
}

void Mesh::reach(PeerId id) {
    Contact* contact = directory_.find(id);
    if (contact == nullptr || contact->wanted) return;
    contact->wanted = true;
    // It may have been given up without ever being dialled; but a scheduler dials all holders.
    if (!self_.roles.has(Role::scheduler) && !contact->written_off) listen_again(id);
    directory_.touch();
}

void Mesh::expect(PeerId id) {
    if (id != self_.id) directory_.learn({.member = {.id = id}}, now());
}

void Mesh::listen_again(PeerId id) {
    Contact* contact = directory_.find(id);
    if (contact == nullptr || !contact->lost()) return;
    contact->heard = now();
    contact->gone = false;
    dialer_.forget(id);
    directory_.set_health(*contact, Health::suspect);
}

void Mesh::pass_over(PeerId id) {
    if (Contact* contact = directory_.find(id)) {
        contact->passed_over_until = now() + limits::candidate_rest;
        directory_.touch();
    }
}

void Mesh::remove_peer(PeerId id) {
    Contact* contact = directory_.find(id);
    if (contact == nullptr || !contact->lost()) return;
    const Member& member = contact->member;
    contact->member = {.id = id,
                       .boot = member.boot,
                       .serial = member.serial,
                       .group = member.group,
                       .is_removed = true};
    directory_.touch();
}

std::vector<const Member*> Mesh::linked(Role role) const {
    std::vector<const Member*> members;
    if (self_.roles.has(role)) members.push_back(&self_);
    for (const auto& [id, contact] : contacts())
        if (contact.linked() && contact.member.roles.has(role)) members.push_back(&contact.member);
    return members;
}

const Member* Mesh::linked(PeerId id) const {
    if (id == self_.id) return &self_;
    const Contact* contact = directory_.find(id);
    return contact != nullptr && contact->linked() ? &contact->member : nullptr;
}

LinkId Mesh::session(PeerId id) const {
    if (id == self_.id) return self_session;
    const Contact* contact = directory_.find(id);
    return contact == nullptr ? LinkId::none : contact->link;
}

const Member* Mesh::lead() const {
    if (std::exchange(lead_revision_, directory_.revision()) == directory_.revision()) return lead_;
    const Member* best = self_.leads ? &self_ : nullptr;
    for (const auto& [id, contact] : contacts())
        if (contact.linked() && contact.member.leads &&
            (best == nullptr ||
             std::tie(contact.member.epoch, id) > std::tie(best->epoch, best->id)))
            best = &contact.member;
    return lead_ = best;
}

const Member* Mesh::serving_lead() const {
    const Member* member = lead();
    return member != nullptr && member->serves ? member : nullptr;
}

bool Mesh::is_lost_to_lead(PeerId holder) const {
    const Contact* leader = lead() != nullptr ? contact(lead()->id) : nullptr;
    return leader != nullptr && std::ranges::contains(leader->lost_holders, holder);
}

bool Mesh::expects_lead() const {
    return self_.roles.has(Role::scheduler) ||
           std::ranges::any_of(contacts(), [](const auto& entry) {
               return !entry.second.lost() && entry.second.member.roles.has(Role::scheduler);
           });
}

bool Mesh::hears_all_schedulers() const {
    return std::ranges::none_of(contacts(), [](const auto& entry) {
        const Contact& contact = entry.second;
        return contact.member.roles.has(Role::scheduler) && !contact.linked() && !contact.lost();
    });
}

std::vector<Sighting> Mesh::sightings(bool only_holders) const {
    const auto counts = [&](const Member& member) {
        return only_holders ? member.is_persistent() : !member.client && !member.host.empty();
    };
    std::vector<Sighting> result;
    if (counts(self_)) result.push_back({self_, Health::alive});
    for (const auto& [id, contact] : contacts())
        if (counts(contact.member))
            result.push_back({contact.member, contact.health, now() - contact.heard});
    return result;
}

bool Mesh::knows_the_holders() const {
    const auto is_self = [&](const auto& seed) { return seed.second.peer == self_.id; };
    return has_heard_of_holders_ || (neighbours_.empty() && std::ranges::all_of(seeds_, is_self));
}

bool Mesh::all_seeds_failed() const {
    return std::ranges::all_of(seeds_, [&](const auto& seed) {
        return seed.second.peer == self_.id ||
               (!seed.second.is_stranger && dialer_.has_failed(seed.first));
    });
}

std::optional<std::string> Mesh::rejection() const {
    if (ever_linked_ || rejection_.empty() || !all_seeds_failed()) return std::nullopt;
    return rejection_;
}

std::string Mesh::describe_seeds() const {
    std::string text;
    for (const auto& [address, seed] : seeds_)
        text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", address, seed.outcome);
    return text.empty() ? "no address" : text;
}

} // namespace peergrid
