// The routing table, and how it is kept when members go. The paper leaves deaths open: here a row
// has spare contacts, and one that stays without any is dropped, as if the other side had left.
#include "sim/schemes/nodewiz.hpp"

#include <algorithm>
#include <ranges>

namespace peergrid::sim {
namespace {

constexpr std::size_t contacts_per_row = 3;
constexpr Duration advert_every = 30s;
constexpr Duration halve_load_every = 30s;

} // namespace

Point point_of(const Profile& profile) {
    Point point{};
    std::copy_n(profile.amounts.begin(), point.size(), point.begin());
    return point;
}

Box Box::around(const Point& point) {
    Box box{point, point};
    for (float& high : box.high) high = std::nextafter(high, HUGE_VALF);
    return box;
}

Box Box::of(capnp::List<float>::Reader from) {
    Box box;
    for (unsigned i = 0; i < from.size(); ++i)
        (i % 2 == 0 ? box.low : box.high).at(i / 2) = from[i];
    return box;
}

std::vector<float> Box::flat() const {
    std::vector<float> bounds;
    for (std::size_t i = 0; i < low.size(); ++i) bounds.insert(bounds.end(), {low[i], high[i]});
    return bounds;
}

bool Box::contains(const Point& point) const {
    return std::ranges::equal(low, point, std::less_equal{}) &&
           std::ranges::equal(point, high, std::less{});
}

bool Box::overlaps(const Box& other) const {
    for (std::size_t i = 0; i < low.size(); ++i)
        if (std::max(low[i], other.low[i]) >= std::min(high[i], other.high[i])) return false;
    return true;
}

Box NodeWiz::Row::cut_off(Box& box) const {
    Box other = box;
    float& low = (is_above ? box : other).low.at(attribute);
    float& high = (is_above ? other : box).high.at(attribute);
    low = std::max(low, cut);
    high = std::min(high, cut);
    return other;
}

void NodeWiz::Row::add(const GroupRef& contact) {
    empty_since.reset();
    if (std::ranges::contains(contacts, contact.key, &GroupRef::key)) return;
    contacts.insert(contacts.begin(), contact);
    contacts.resize(std::min(contacts.size(), contacts_per_row));
}

Box NodeWiz::part(std::size_t rows) const {
    Box box;
    for (std::size_t i = 0; i < std::min(rows, rows_.size()); ++i)
        std::ignore = rows_[i].cut_off(box);
    return box;
}

NodeWiz::Row* NodeWiz::row(std::uint64_t id) {
    const auto found = std::ranges::find(rows_, id, &Row::id);
    return found == rows_.end() ? nullptr : &*found;
}

void NodeWiz::advertise(const Inventory& inventory) {
    Skyline skyline;
    for (const Profile& machine : inventory.machines) skyline.add(machine);
    machines_.assign_range(skyline.profiles() | std::views::transform(point_of));
    next_adverts_ = {};
}

void NodeWiz::answer(Reader note, Builder reply) {
    switch (note.getKind()) {
    case Kind::BUSIEST: {
        Loads loads = announced_;
        loads.emplace_back(load_, primary_.value_or(self()));
        keep_busiest(loads);
        write_loads(reply, loads);
        if (rows_.empty()) break;
        const Row& far = rows_[random() % rows_.size()];
        reply.setRow(far.id);
        write_each(reply.initMembers(length(far.contacts)), far.contacts);
        break;
    }
    case Kind::SPLIT: split(note, reply); break;
    case Kind::COPY:
        reply.setIsYes(!is_joining_ && !primary_);
        write_state(reply, rows_, adverts_);
        break;
    case Kind::PING: on_ping(note, reply); break;
    case Kind::DROP_ROW:
        drop_row(note.getRow(), true);
        for (const auto advert : note.getAdverts())
            forward_advert(read_array<Point>(advert.getPoint()), read(advert.getOwner()), {});
        break;
    case Kind::ADD_CONTACT:
        if (Row* known = row(note.getRow())) known->add(read(note.getFrom()));
        break;
    default: route(note, reply);
    }
}

void NodeWiz::on_tick() {
    if (is_due(next_adverts_, advert_every))
        for (const Point& point : machines_) send_advert(point);
    if (is_joining_) {
        if (introducer_ && is_due(next_ping_, limits::report_every)) join(*introducer_);
        return;
    }
    if (is_due(next_halving_, halve_load_every)) load_ /= 2;
    if (!is_due(next_ping_, limits::report_every)) return;
    std::erase_if(adverts_, [&](const Advert& advert) { return advert.expires < now(); });
    if (primary_) {
        copy_from(*primary_);
        return;
    }
    report_load();
    constexpr std::size_t rounds_for_all = 4;
    for (std::size_t i = ++next_row_ % rounds_for_all; i < rows_.size(); i += rounds_for_all)
        if (!rows_[i].contacts.empty()) ping(rows_[i].id, rows_[i].contacts.back(), false);
    for (std::size_t i = rows_.size(); i-- > 0;)
        if (rows_[i].contacts.empty()) repair(rows_[i]);
}

void NodeWiz::ping(std::uint64_t id, const GroupRef& member, bool takes_referrals) {
    const auto fill = [&](Builder note) {
        write(note.initFrom(), self());
        note.setRow(id);
        note.setIsYes(row(id)->is_above);
        note.setBox(as_list(part().flat()));
    };
    send(member, Kind::PING, fill, [=, this](std::optional<Reader> answer) {
        Row* known = row(id);
        if (known == nullptr) return;
        const std::vector<GroupRef> named =
            answer ? read_each(answer->getMembers()) : std::vector<GroupRef>{};
        if (answer && answer->getIsYes()) {
            for (const GroupRef& spare : named) known->add(spare);
            known->add(member);
        } else if (std::erase(known->contacts, member) > 0 && !known->contacts.empty()) {
            ping(id, known->contacts.back(), false);
        } else if (takes_referrals) {
            for (const GroupRef& other : named) ping(id, other, false);
        }
    });
}

void NodeWiz::on_ping(Reader note, Builder reply) {
    Row* shared = row(note.getRow());
    if (shared != nullptr && shared->is_above == note.getIsYes()) {
        write_each(reply.initMembers(length(shared->contacts)), shared->contacts);
        return;
    }
    if (shared == nullptr) {
        // It has taken over a part that was not empty after all.
        if (!is_joining_ && !primary_ && part().overlaps(Box::of(note.getBox()))) {
            introducer_ = read(note.getFrom());
            start_over();
        }
        return;
    }
    shared->add(read(note.getFrom()));
    reply.setIsYes(true);
    const auto deeper = static_cast<std::size_t>(&rows_.back() - shared);
    if (deeper == 0) return;
    const Row& within = shared[1 + random() % deeper];
    if (!within.contacts.empty()) write(reply.initMembers(1)[0], within.contacts.front());
}

// Others on this side, or any member at all, may still know one on the other.
void NodeWiz::repair(Row& empty) {
    if (now() - empty.empty_since.emplace(empty.empty_since.value_or(now())) >
        limits::report_lasts) {
        drop_row(empty.id, false);
        return;
    }
    constexpr std::size_t helpers = 6;
    std::vector<const GroupRef*> known;
    for (const Row& other : rows_)
        for (const GroupRef& contact : other.contacts) known.push_back(&contact);
    for (const Advert& advert : adverts_) known.push_back(&advert.owner);
    for (const auto& [box, owner] : routes_) known.push_back(&owner);
    for (std::size_t asked = 0; asked < helpers && !known.empty(); ++asked)
        ping(empty.id, *known[random() % known.size()], true);
}

void NodeWiz::drop_row(std::uint64_t id, bool tells_others) {
    auto dropped = std::ranges::find(rows_, id, &Row::id);
    if (dropped == rows_.end()) return;
    for (dropped = rows_.erase(dropped); tells_others && dropped != rows_.end(); ++dropped)
        for (const GroupRef& contact : dropped->contacts)
            send(contact, Kind::DROP_ROW, [&](Builder note) { note.setRow(id); });
}

void NodeWiz::leave() {
    if (primary_ || rows_.empty() || rows_.back().contacts.empty()) return;
    std::erase_if(adverts_, [&](const Advert& advert) { return advert.owner.key == self().key; });
    send(rows_.back().contacts.front(), Kind::DROP_ROW, [&](Builder note) {
        note.setRow(rows_.back().id);
        write_state(note, {}, adverts_);
    });
}

void NodeWiz::forget(std::uint64_t key) {
    for (Row& one : rows_)
        std::erase_if(one.contacts, [&](const GroupRef& contact) { return contact.key == key; });
    std::erase_if(routes_, [&](const auto& route) { return route.second.key == key; });
}

void NodeWiz::start_over() {
    rows_.clear();
    adverts_.clear();
    primary_.reset();
    is_joining_ = true;
    next_ping_ = {};
}

// If another member owns a point of its own part, the one with the shorter table has to go.
void NodeWiz::introduce(const GroupRef& member) {
    introducer_ = keyed(member);
    if (is_joining_ || primary_) return;
    if (rows_.empty() && machines_.empty()) {
        start_over();
        return;
    }
    find_owner(part().low, {*introducer_}, [this](Reader owner) {
        if (owner.getFrom().getKey() != self().key && !is_joining_ &&
            part().overlaps(Box::of(owner.getBox())) &&
            std::pair<std::size_t, std::uint64_t>(rows_.size(), self().key) <
                std::pair<std::size_t, std::uint64_t>(owner.getRows().size(),
                                                      owner.getFrom().getKey()))
            start_over();
    });
}

} // namespace peergrid::sim
