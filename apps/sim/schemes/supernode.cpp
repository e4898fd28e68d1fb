#include "sim/schemes/supernode.hpp"

#include <algorithm>

#include "sim/lab/machines.hpp"

namespace peergrid::sim {

std::uint8_t Supernode::strongest_type(const Amounts& amounts) {
    const Profile best = best_machine();
    Amounts shares{};
    std::ranges::transform(amounts, best.amounts, shares.begin(), std::divides{});
    return static_cast<std::uint8_t>(std::ranges::max_element(shares) - shares.begin());
}

void Supernode::advertise(const Inventory& inventory) {
    Profile most;
    for (const Profile& machine : inventory.machines) most.raise(machine);
    std::copy_n(most.amounts.begin(), own_.amounts.size(), own_.amounts.begin());
    own_.interest = strongest_type(own_.amounts);
    next_beat_ = {};
}

void Supernode::write_listings(Builder note, const std::vector<Listing>& listings) {
    auto list = note.initListings(length(listings));
    for (unsigned i = 0; const Listing& listing : listings) {
        write(list[i].initMember(), listing.member);
        list[i].setAmounts(as_list(listing.amounts));
        list[i++].setInterest(listing.interest);
    }
}

// One that is by itself joins. A super node makes sure that there is only one ring.
void Supernode::introduce(const GroupRef& member) {
    if (!is_head()) return;
    send(
        member, Kind::ENROL, [](Builder) {},
        [this](std::optional<Reader> answer) {
            if (!answer || !is_head()) return;
            const GroupRef head = read(answer->getHead());
            if (head.key == self().key) return;
            if (listings_.size() <= 1 && neighbour(true) == nullptr)
                enrol(head);
            else if (!organizations_.contains(head.key) || organizations_[head.key].is_gone)
                tell(head, Kind::ORGANIZATIONS, true);
        });
}

void Supernode::leave() {
    if (is_head()) resign();
}

void Supernode::enrol(const GroupRef& head, int referrals) {
    constexpr int most_referrals = 8;
    if (head.key == self().key) {
        become_head();
        return;
    }
    head_ = head;
    send(
        head, Kind::ENROL, [&](Builder note) { write_listings(note, {own_}); },
        [this, key = head.key, referrals](std::optional<Reader> answer) {
            if (head_.key != key) return;
            if (!answer) {
                std::erase_if(spare_heads_,
                              [&](const GroupRef& spare) { return spare.key == key; });
                enrol(spare_heads_.empty() ? self() : spare_heads_.front(), most_referrals);
            } else if (const GroupRef named = read(answer->getHead()); named.key == key) {
                spare_heads_ = read_each(answer->getHeads());
            } else if (referrals < most_referrals) {
                enrol(named, referrals + 1);
            }
        });
}

void Supernode::become_head() {
    head_ = self();
    listings_.clear();
    listings_[self().key] = own_;
    successor_ = 0;
    next_review_ = now() + limits::report_lasts;
    organizations_.erase(self().key);
    summarize();
}

const GroupRef& Supernode::head_for(std::uint64_t key) const {
    auto at = organizations_.upper_bound(key);
    for (std::size_t left = organizations_.size(); left > 0; --left) {
        at = std::prev(at == organizations_.begin() ? organizations_.end() : at);
        if (!at->second.is_gone) return at->second.head;
    }
    return self();
}

const Supernode::Organization* Supernode::neighbour(bool is_next) const {
    if (!is_next) {
        const GroupRef& before = head_for(self().key - 1);
        return before.key == self().key ? nullptr : &organizations_.at(before.key);
    }
    auto at = organizations_.upper_bound(self().key);
    for (std::size_t left = organizations_.size(); left > 0; --left, ++at) {
        if (at == organizations_.end()) at = organizations_.begin();
        if (!at->second.is_gone && at->first != self().key) return &at->second;
    }
    return nullptr;
}

void Supernode::learn(Organization organization) {
    const std::uint64_t key = organization.head.key;
    Organization& known = organizations_[key];
    if (std::tie(organization.version, organization.is_gone) <=
        std::tie(known.version, known.is_gone))
        return;
    known = std::move(organization);
    unsent_.insert(key);
    has_changed_ = has_changed_ || key == self().key;
}

void Supernode::summarize() {
    Organization own{.head = self()};
    for (std::size_t type = 0; type < own.amounts.size(); ++type) {
        std::pair<bool, float> best;
        for (const auto& [key, listing] : listings_)
            best = std::max(best, {listing.interest == type, listing.amounts.at(type)});
        own.amounts.at(type) = best.second;
        own.flags |= static_cast<std::uint8_t>(best.first ? 1U << type : 0);
    }
    const Organization& known = organizations_[self().key];
    if (known.version > 0 && !known.is_gone && known.amounts == own.amounts &&
        known.flags == own.flags)
        return;
    own.version = version_ = std::max(version_, known.version) + 1;
    learn(std::move(own));
}

void Supernode::tell(const GroupRef& to, Kind kind, bool all,
                     const std::vector<Listing>& listings) {
    std::vector<const Organization*> news;
    for (const auto& [key, organization] : organizations_)
        if (all || unsent_.contains(key)) news.push_back(&organization);
    const auto fill = [&](Builder note) {
        write_listings(note, listings);
        auto list = note.initOrganizations(length(news));
        for (unsigned i = 0; const Organization* one : news) {
            write(list[i].initHead(), one->head);
            list[i].setAmounts(as_list(one->amounts));
            list[i].setFlags(one->flags);
            list[i].setVersion(one->version);
            list[i++].setIsGone(one->is_gone);
        }
    };
    send(to, kind, fill, [this, key = to.key](std::optional<Reader> answer) {
        const auto known = organizations_.find(key);
        if ((answer && answer->getHead().getKey() == key) || known == organizations_.end()) return;
        known->second.is_gone = true;
        unsent_.insert(key);
    });
}

void Supernode::answer(Reader note, Builder reply) {
    if (note.getKind() == Kind::PROMOTE && !is_head()) become_head();
    write(reply.initHead(), head_);
    if (!is_head()) return;
    for (const auto one : note.getOrganizations())
        learn({read(one.getHead()), read_array<Amounts>(one.getAmounts()), one.getFlags(),
               one.getVersion(), one.getIsGone()});
    for (const auto one : note.getListings()) {
        Listing listing{read(one.getMember()), read_array<Amounts>(one.getAmounts()),
                        one.getInterest(), now()};
        const std::uint64_t key = listing.member.key;
        has_changed_ = true;
        if (const GroupRef& head = head_for(key);
            note.getKind() == Kind::ENROL && head.key != self().key) {
            write(reply.initHead(), head);
            listings_.erase(key);
        } else {
            listings_[key] = std::move(listing);
        }
    }
    if (note.getKind() == Kind::SEARCH) rank(note, reply);
    if (note.getKind() != Kind::ENROL) return;
    std::vector<GroupRef> spares;
    for (const bool is_next : {false, true})
        if (const Organization* other = neighbour(is_next)) spares.push_back(other->head);
    // If there is no other organization, all turn to the same member.
    const auto deputy =
        std::ranges::find_if(listings_, [&](const auto& one) { return one.first != self().key; });
    if (deputy != listings_.end()) spares.push_back(deputy->second.member);
    write_each(reply.initHeads(length(spares)), spares);
}

void Supernode::on_tick() {
    const bool beats = is_due(next_beat_, limits::report_every);
    if (!is_head()) {
        if (beats) enrol(GroupRef(head_));
        return;
    }
    if (beats) {
        (listings_[self().key] = own_).heard = now();
        std::erase_if(listings_, [&](const auto& one) {
            return now() - one.second.heard > limits::report_lasts;
        });
    }
    if (std::exchange(has_changed_, false) || beats) summarize();
    if (!beats && unsent_.empty()) return;
    if (const Organization* next = neighbour(true))
        tell(next->head, Kind::ORGANIZATIONS,
             std::exchange(successor_, next->head.key) != next->head.key);
    unsent_.clear();
    if (beats) keep_bounds();
}

void Supernode::keep_bounds() {
    std::vector<Listing> own;
    for (const auto& [key, listing] : listings_)
        if (head_for(key).key == self().key) own.push_back(listing);
    std::ranges::sort(own, {}, [&](const Listing& one) { return one.member.key - self().key; });
    if (own.size() > options_.largest) {
        own.erase(own.begin(), own.begin() + std::ssize(own) / 2);
        tell(own.front().member, Kind::PROMOTE, true, own);
    } else if (own.size() >= options_.smallest) {
        next_review_ = now() + limits::report_lasts;
    } else if (const Organization* before = neighbour(false);
               // Of two small ones that are the only ones, one must stay.
               before != nullptr && now() > next_review_ &&
               (before->head.key < self().key || before != neighbour(true))) {
        resign();
    }
}

void Supernode::resign() {
    const Organization* before = neighbour(false);
    if (before == nullptr) return;
    const GroupRef heir = before->head;
    organizations_[self().key].is_gone = true;
    std::vector<Listing> listings;
    for (const auto& [key, listing] : std::exchange(listings_, {})) listings.push_back(listing);
    tell(heir, Kind::ORGANIZATIONS, true, listings);
    head_ = heir;
}

} // namespace peergrid::sim
