#include "index/summary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/limits.hpp"
#include "core/units.hpp"

namespace peergrid {
namespace {

constexpr std::array<std::string_view, Profile::first_shared> own_slots{"cpus", "memory", "speed",
                                                                        "gpus"};

bool has_own_slot(std::string_view name) {
    return std::ranges::contains(own_slots, name);
}

// Rounding to a float keeps the order of two amounts, or makes them equal.
template <class Number>
void raise_amount(Profile& profile, std::string_view name, Number amount) {
    auto slot = static_cast<std::size_t>(std::ranges::find(own_slots, name) - own_slots.begin());
    if (slot == Profile::first_shared)
        slot += stable_hash(name) % (Profile::slots - Profile::first_shared);
    profile.amounts.at(slot) = std::max(profile.amounts.at(slot), static_cast<float>(amount));
}

// No name has a "=", so this is no label's.
Traits resource_trait(std::string_view name) {
    return Traits::of("=", name);
}

Profile profile_of(const Resources& resources) {
    Profile profile;
    profile.amounts[Profile::cpus] = static_cast<float>(resources.cpus);
    profile.amounts[Profile::memory] = static_cast<float>(resources.memory);
    profile.amounts[Profile::gpus] = static_cast<float>(resources.gpus);
    for (const auto& [name, amount] : resources.named) {
        raise_amount(profile, name, amount);
        profile.traits.add(Traits::of(name));
        profile.traits.add(resource_trait(name));
    }
    return profile;
}

// How much a merger of the two would promise that neither has.
float distance(const Profile& a, const Profile& b) {
    float more = 0;
    float less = 0;
    for (std::size_t slot = 0; slot < Profile::slots; ++slot) {
        const float gap = a.amounts[slot] - b.amounts[slot];
        if (gap != 0)
            (gap > 0 ? more : less) += std::abs(gap) / std::max(a.amounts[slot], b.amounts[slot]);
    }
    for (std::size_t word = 0; word < a.traits.bits.size(); ++word) {
        more += static_cast<float>(std::popcount(a.traits.bits[word] & ~b.traits.bits[word]));
        less += static_cast<float>(std::popcount(b.traits.bits[word] & ~a.traits.bits[word]));
    }
    return more * less;
}

bool has_one_of_each(const Traits& traits, const std::vector<std::vector<Traits>>& conditions) {
    return std::ranges::all_of(conditions, [&](const std::vector<Traits>& alternatives) {
        return std::ranges::any_of(alternatives,
                                   [&](const Traits& one) { return traits.has(one); });
    });
}

void write_skyline(capnp::List<wire::Summary::Profile>::Builder to, const Skyline& skyline) {
    for (unsigned i = 0; const Profile& profile : skyline.profiles()) {
        to[i].setAmounts(as_list(profile.amounts));
        to[i++].setTraits(as_list(profile.traits.bits));
    }
}

Skyline read_skyline(capnp::List<wire::Summary::Profile>::Reader from) {
    if (from.size() > limits::skyline) throw MalformedMessage("a summary that is too large");
    Skyline skyline;
    for (const auto entry : from) {
        Profile profile;
        profile.amounts = read_array<decltype(profile.amounts)>(entry.getAmounts());
        profile.traits.bits = read_array<decltype(profile.traits.bits)>(entry.getTraits());
        if (!std::ranges::all_of(profile.amounts, [](float amount) { return amount >= 0; }))
            throw MalformedMessage("a malformed summary");
        skyline.add(profile);
    }
    return skyline;
}

} // namespace

Traits Traits::of(std::string_view name, std::string_view value) {
    Traits traits;
    std::uint64_t hash = scramble(stable_hash(name) + 3 * stable_hash(value));
    for (int probe = 0; probe < 2; ++probe, hash >>= 8)
        traits.bits.at(hash / 64 % traits.bits.size()) |= std::uint64_t{1} << (hash % 64);
    return traits;
}

void Traits::add(const Traits& other) {
    for (std::size_t word = 0; word < bits.size(); ++word) bits[word] |= other.bits[word];
}

bool Traits::has(const Traits& other) const {
    return std::ranges::equal(bits, other.bits, [](std::uint64_t mine, std::uint64_t theirs) {
        return (theirs & ~mine) == 0;
    });
}

Profile Profile::of(const Member& worker) {
    Profile profile = profile_of(worker.offer);
    profile.amounts[speed] = static_cast<float>(worker.speed);
    profile.traits.add(Traits::of("platform"));
    profile.traits.add(Traits::of("platform", worker.platform));
    for (const auto& [name, value] : worker.labels) {
        profile.traits.add(Traits::of(name));
        profile.traits.add(Traits::of(name, value));
        if (const auto amount = parse_amount(value)) raise_amount(profile, name, *amount);
    }
    return profile;
}

bool Profile::covers(const Profile& other) const {
    return std::ranges::equal(amounts, other.amounts, std::greater_equal{}) &&
           traits.has(other.traits);
}

void Profile::raise(const Profile& other) {
    for (std::size_t slot = 0; slot < slots; ++slot)
        amounts[slot] = std::max(amounts[slot], other.amounts[slot]);
    traits.add(other.traits);
}

Traits places_of(const Member& worker) {
    Traits places = Traits::of("host", worker.host);
    places.add(Traits::of("id", to_string(worker.id)));
    places.add(Traits::of("group", worker.group));
    for (const std::string_view site : site_prefixes(worker.site))
        places.add(Traits::of("site", site));
    return places;
}

void Skyline::add(const Profile& profile) {
    if (std::ranges::any_of(profiles_, [&](const Profile& own) { return own.covers(profile); }))
        return;
    std::erase_if(profiles_, [&](const Profile& own) { return profile.covers(own); });
    profiles_.insert(std::ranges::lower_bound(profiles_, profile), profile);
}

// One at a time, so that the work grows only in proportion to their number.
void Skyline::bound(std::size_t most) {
    if (profiles_.size() <= most) return;
    for (const Profile& next : std::exchange(profiles_, {})) {
        add(next);
        if (profiles_.size() <= most) continue;
        std::tuple<float, std::size_t, std::size_t> nearest{HUGE_VALF, 0, 1};
        for (std::size_t a = 0; a < profiles_.size(); ++a)
            for (std::size_t b = a + 1; b < profiles_.size(); ++b)
                nearest = std::min(nearest, {distance(profiles_[a], profiles_[b]), a, b});
        Profile merged = profiles_[std::get<1>(nearest)];
        merged.raise(profiles_[std::get<2>(nearest)]);
        add(merged);
    }
}

void Summary::add(const Summary& other) {
    for (const Profile& profile : other.all.profiles()) all.add(profile);
    for (const Profile& profile : other.idle.profiles()) idle.add(profile);
    places.add(other.places);
    idle_sites.add(other.idle_sites);
}

std::size_t Summary::nearness_of_idle(std::string_view site) const {
    const std::vector<std::string_view> prefixes = site_prefixes(site);
    const auto absent = std::ranges::find_if(prefixes, [&](std::string_view prefix) {
        return !idle_sites.has(Traits::of("site", prefix));
    });
    return static_cast<std::size_t>(absent - prefixes.begin());
}

Sieve::Sieve(const Demand& demand) : least_(profile_of(demand.needs)) {
    if (!demand.platforms.empty()) add({"platform", "=", demand.platforms});
    const Where where(demand.where);
    for (const Where::Condition& condition : where.conditions()) add(condition);
}

void Sieve::add(const Where::Condition& condition) {
    const auto& [name, relation, values] = condition;
    if (relation == "!=") return;
    Alternatives alternatives;
    double lowest = values.empty() ? 0 : HUGE_VAL;
    for (const std::string& value : values) {
        alternatives.push_back(Traits::of(name, value));
        lowest = std::min(lowest, parse_amount(value).value_or(0));
    }
    if (name == "host" || name == "id" || name == "group" || name == "site") {
        if (relation.starts_with('=')) places_.push_back(std::move(alternatives));
    } else if (has_own_slot(name)) {
        if (!relation.starts_with('<')) raise_amount(least_, name, relation.empty() ? 1 : lowest);
    } else {
        least_.traits.add(Traits::of(name));
        if (relation.starts_with('>')) raise_amount(least_, name, lowest);
        alternatives.push_back(resource_trait(name));
        if (relation.starts_with('=')) traits_.push_back(std::move(alternatives));
    }
}

bool Sieve::passes(const Profile& profile) const {
    return profile.covers(least_) && has_one_of_each(profile.traits, traits_);
}

bool Sieve::passes(const Skyline& skyline, const Traits& places) const {
    return has_one_of_each(places, places_) &&
           std::ranges::any_of(skyline.profiles(),
                               [&](const Profile& profile) { return passes(profile); });
}

void write(wire::Summary::Builder to, const Summary& summary) {
    write_skyline(to.initAll(length(summary.all.profiles())), summary.all);
    write_skyline(to.initIdle(length(summary.idle.profiles())), summary.idle);
    to.setPlaces(as_list(summary.places.bits));
    to.setIdleSites(as_list(summary.idle_sites.bits));
}

Summary read(wire::Summary::Reader from) {
    Summary summary{read_skyline(from.getAll()), read_skyline(from.getIdle())};
    summary.places.bits = read_array<decltype(summary.places.bits)>(from.getPlaces());
    summary.idle_sites.bits = read_array<decltype(summary.idle_sites.bits)>(from.getIdleSites());
    return summary;
}

} // namespace peergrid
