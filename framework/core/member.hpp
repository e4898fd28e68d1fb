// What a peer says about itself, and what others make of it.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/group.hpp"
#include "core/ids.hpp"
#include "core/resources.hpp"

namespace peergrid {

enum class Role : std::uint8_t { monitor, scheduler, worker, cache };

inline constexpr std::array all_roles{Role::monitor, Role::scheduler, Role::worker, Role::cache};
/// The roles that a group keeps several of. A peer that plays one is a holder.
inline constexpr std::array held_roles{Role::scheduler, Role::cache, Role::monitor};

[[nodiscard]] constexpr std::string_view to_string(Role role) {
    constexpr std::array<std::string_view, 4> names{"monitor", "scheduler", "worker", "cache"};
    return names.at(static_cast<std::size_t>(role));
}

struct RoleSet {
    std::uint8_t bits = 0;

    [[nodiscard]] static constexpr RoleSet of(std::initializer_list<Role> roles) {
        RoleSet set;
        for (const Role role : roles) set.set(role, true);
        return set;
    }
    [[nodiscard]] constexpr bool has(Role role) const { return (bits & bit(role)) != 0; }
    constexpr void set(Role role, bool on) {
        bits = static_cast<std::uint8_t>(on ? bits | bit(role) : bits & ~bit(role));
    }
    bool operator==(const RoleSet&) const = default;

private:
    static constexpr unsigned bit(Role role) { return 1U << static_cast<unsigned>(role); }
};

/// What makes a chunk safe. Only a lead knows who could become a cache, so it tells the others.
struct ChunkRule {
    std::uint8_t copies = 2; ///< 0 if no live peer could be a cache.
    std::uint8_t hosts = 2;
    std::uint8_t homes = 2;        ///< How many caches keep each chunk, where there are that many.
    bool uses_full_caches = false; ///< No live peer with free space could be a cache.

    bool operator==(const ChunkRule&) const = default;
};

/// What a peer's sensors last said.
struct Readings {
    float load = 0;              ///< The machine's, over a minute.
    std::uint32_t free_cpus = 0; ///< Of those that it offers.
    std::uint64_t free_memory = 0;
    std::uint64_t free_disk = 0;
    float retransmissions = 0; ///< The machine's TCP segments, a second.

    bool operator==(const Readings&) const = default;
};

struct Member {
    PeerId id = PeerId::none;
    std::uint64_t boot = 0;   ///< Identifies the process, and increases with each start.
    std::uint64_t serial = 0; ///< Counts this record's changes since then.
    std::string host;
    std::uint64_t host_id = 0; ///< Differs between hosts, even if their names are equal.
    std::uint32_t pid = 0;
    std::string release;
    std::string group;              ///< Empty until it has found one.
    std::vector<Address> addresses; ///< None if it only dials out.

    RoleSet roles;
    RoleSet named;   ///< Given on the command line, and so never dismissed.
    RoleSet leaving; ///< Being handed over.
    bool promotable = false;
    bool eager = false; ///< Started by `up`, to take roles as soon as they are short.
    bool client = false;
    bool founder = false;      ///< This very process founded the group, so it has forgotten nobody.
    bool disk_is_full = false; ///< Nearly: enough is left to read and to forget.
    bool is_unreachable = false;  ///< A scheduler that the peers on other hosts cannot dial.
    bool has_offline_log = false; ///< Its scheduler role is suspended after a disk error.
    bool is_removed = false;      ///< The tombstone of a lost peer that a user has removed.

    bool leads = false;
    bool serves = false;     ///< It leads, and has caught up with the other schedulers.
    bool complete = false;   ///< A scheduler that has every job, as far as anyone can tell.
    std::uint64_t epoch = 0; ///< The one it leads under, or the highest that it knows.

    std::uint32_t redundancy = 0; ///< 0 unless stated.
    Resources offer;
    std::map<std::string, std::string> labels;
    bool draining = false; ///< It lets its running tasks finish, and takes no more.
    std::string platform;
    ChunkRule chunk_rule; ///< Of a lead that serves.

    std::set<std::string> aliases; ///< Groups that have merged into this one.
    bool group_is_named = false;   ///< On this peer's command line.
    std::string site;
    std::string lent_to;    ///< The group that its worker serves for now, if another.
    std::string guest_from; ///< In the record that that group has of it: its own group.
    bool moving = false;    ///< Its worker leaves once it is idle.

    std::string processor;
    std::string os;
    std::uint32_t speed = 0; ///< Of one cpu, in millions of simple operations a second.
    Readings readings;

    [[nodiscard]] bool is_in(const std::string& name) const {
        return !name.empty() && (group == name || aliases.contains(name));
    }
    /// Of the group whose peers it has links with, but not one of them.
    [[nodiscard]] bool is_visitor() const { return client || !guest_from.empty(); }
    [[nodiscard]] bool works_here() const { return roles.has(Role::worker) && lent_to.empty(); }
    [[nodiscard]] bool takes_tasks() const { return keeps(Role::worker) && !draining && !moving; }

    [[nodiscard]] bool has_said_goodbye() const { return leaving == roles && !promotable; }
    [[nodiscard]] bool keeps(Role role) const { return roles.has(role) && !leaving.has(role); }
    [[nodiscard]] bool is_holder() const {
        return roles.has(Role::scheduler) || roles.has(Role::monitor) || roles.has(Role::cache);
    }
    /// Whether the record is gossiped and stored.
    [[nodiscard]] bool is_persistent() const { return is_holder() || is_removed; }
    bool operator==(const Member&) const = default;
};

enum class Health : std::uint8_t { alive, suspect, lost };

struct Sighting {
    Member member;
    Health health = Health::suspect;
    Duration silent_for{};
};

/// What a peer keeps across restarts, besides facts and chunks.
struct PeerMemory {
    Member self;
    std::vector<Sighting> holders;
    std::vector<GroupRef> neighbours;
};

/// Such as "3fa81c09b2d4 on node7", for logs and messages.
[[nodiscard]] inline std::string describe(const Member& member) {
    return to_string(member.id) + (member.host.empty() ? "" : " on " + member.host);
}

/// Such as "3fa81c09b2d4 on node7, at 10.0.0.7:7418".
[[nodiscard]] inline std::string describe_with_address(const Member& member) {
    return describe(member) + (member.addresses.empty() ? "" : ", at " + member.addresses.front());
}

} // namespace peergrid
