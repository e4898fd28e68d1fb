#include "monitor/atlas.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/where.hpp"

namespace peergrid {

std::optional<GroupRef> Atlas::take(std::uint64_t from, std::vector<Address> monitor,
                                    std::vector<GroupCard> cards, Time now) {
    reporters_[from] = {now, std::move(monitor)};
    std::optional<GroupRef> namesake;
    for (GroupCard& card : cards) {
        const GroupCard* known = find(card.group.name);
        if (known != nullptr && known->group.name != card.group.name) continue; // it has merged
        if (card.group.is_lost && known != nullptr) {
            withdraw(entries_[card.group.key], from, now);
            continue;
        }
        if (!card.has_lead() && known != nullptr && known->has_lead()) continue;
        for (const std::string& alias : card.aliases) entries_.erase(stable_hash(alias));
        Entry& entry = entries_[card.group.key];
        if (entry.card.has_lead() && !entry.card.group.shares_an_address(card.group))
            namesake = entry.card.group;
        if (!card.group.is_lost) entry.reporters.insert(from);
        if (card.author != entry.card.author || card.serial > entry.card.serial ||
            entry.card.group.is_lost) {
            entry.card = std::move(card);
            entry.change = ++changes_;
            entry.lost_at = now;
        }
    }
    return namesake;
}

void Atlas::withdraw(Entry& entry, std::uint64_t reporter, Time now) {
    if (entry.reporters.erase(reporter) == 0 || !entry.reporters.empty()) return;
    entry.card.group.is_lost = true;
    for (Sighting& peer : entry.card.peers) peer.health = Health::lost;
    entry.change = ++changes_;
    entry.lost_at = now;
}

void Atlas::expire(Time now) {
    std::erase_if(reporters_, [&](const auto& reporter) {
        if (now - reporter.second.heard <= limits::report_lasts) return false;
        for (auto& [key, entry] : entries_) withdraw(entry, reporter.first, now);
        return true;
    });
    std::erase_if(entries_, [&](const auto& keyed) {
        const Entry& entry = keyed.second;
        return entry.card.group.is_lost &&
               now - entry.lost_at >
                   (entry.card.group.has_jobs ? limits::remember_holder : limits::remember_worker);
    });
}

void Atlas::remove_group(const std::string& name) {
    const auto entry = entries_.find(stable_hash(name));
    if (entry == entries_.end() || !entry->second.card.group.is_lost) return;
    entry->second.card.group.has_jobs = false;
    entry->second.card.peers.clear();
}

std::uint64_t Atlas::gather(std::uint64_t after, std::vector<GroupCard>& cards) const {
    std::map<std::uint64_t, const GroupCard*> changed;
    for (const auto& [key, entry] : entries_)
        if (entry.change > after) changed[entry.change] = &entry.card;
    std::size_t peers = 0;
    for (const auto& [change, card] : changed) {
        cards.push_back(*card);
        peers += card->peers.size() + 1;
        if (peers >= limits::bulletin_peers) return change;
    }
    return changes_;
}

const GroupCard* Atlas::find(const std::string& name) const {
    if (const auto entry = entries_.find(stable_hash(name)); entry != entries_.end())
        return &entry->second.card;
    for (const auto& [key, entry] : entries_)
        if (std::ranges::contains(entry.card.aliases, name)) return &entry.card;
    return nullptr;
}

const GroupCard* Atlas::choose(const Question& question, const std::string& origin) const {
    using Purpose = Question::Purpose;
    const auto merit = [&](const GroupCard& card) {
        const bool is_on_subnet = std::ranges::any_of(
            card.group.addresses, [&](const Address& at) { return share_subnet(origin, at); });
        // What loads a scheduler is its peers; what a job waits behind is tasks.
        const bool submits = question.purpose == Purpose::SUBMIT;
        return std::tuple(submits && card.group.is_replicated, nearness(question.site, card.site),
                          is_on_subnet, submits || !card.is_named, submits ? -card.load : 0,
                          submits ? card.size : ~card.size);
    };
    const GroupCard* best = nullptr;
    for (const auto& [key, entry] : entries_) {
        const GroupCard& card = entry.card;
        const bool may_merge = !card.is_named && card.group.name < question.group &&
                               card.size <= question.size && card.aliases.size() < limits::aliases;
        if (!card.has_lead() || (question.purpose == Purpose::MERGE && !may_merge)) continue;
        if (best == nullptr || merit(card) > merit(*best)) best = &card;
    }
    return best;
}

std::vector<Address> Atlas::monitor_of(const GroupCard& card) const {
    const Reporter* latest = nullptr;
    for (const std::uint64_t id : entries_.at(card.group.key).reporters)
        if (const Reporter& one = reporters_.at(id); latest == nullptr || one.heard > latest->heard)
            latest = &one;
    return latest != nullptr ? latest->monitor : std::vector<Address>{};
}

std::vector<GroupRef> Atlas::live_groups(std::size_t most, std::uint64_t from_key) const {
    std::vector<GroupRef> groups;
    auto entry = entries_.lower_bound(from_key);
    for (std::size_t left = entries_.size(); left > 0 && groups.size() < most; --left, ++entry) {
        if (entry == entries_.end()) entry = entries_.begin();
        if (entry->second.card.has_lead()) groups.push_back(entry->second.card.group);
    }
    return groups;
}

std::vector<GroupCard> Atlas::survey(const Question& question, Time now) const {
    const Where where(question.where);
    std::uint64_t room = question.most_peers;
    std::vector<GroupCard> cards;
    for (const auto& [key, entry] : entries_) {
        GroupCard& card = cards.emplace_back(entry.card);
        const bool is_long_lost =
            card.group.is_lost && now - entry.lost_at > limits::remember_worker;
        std::erase_if(card.peers, [&](const Sighting& peer) {
            if (room == 0 || is_long_lost || !where.selects(peer)) return true;
            --room;
            return false;
        });
    }
    return cards;
}

} // namespace peergrid
