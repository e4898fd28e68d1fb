// Work groups and sites: their names, and how near they are to each other.
#pragma once

#include <string_view>
#include <vector>

#include "core/limits.hpp"

namespace peergrid {

/// The group that a grid begins with. Those that split from it are "main.xxxx".
inline constexpr const char* first_group = "main";

/// The same on every machine and in every release, since it decides where things are looked for.
[[nodiscard]] std::uint64_t stable_hash(std::string_view text);

/// How to reach a work group.
struct GroupRef {
    std::string name;
    std::uint64_t key = 0;          ///< Its place on the ring.
    std::vector<Address> addresses; ///< Of its schedulers, the lead first.
    bool is_lost = false;           ///< It did not answer when it was last tried.
    bool has_jobs = false;
    bool is_replicated = false; ///< It can keep two copies of jobs and of files.

    [[nodiscard]] static GroupRef of(const std::string& name, std::vector<Address> addresses) {
        return {name, stable_hash(name), std::move(addresses)};
    }
    [[nodiscard]] bool shares_an_address(const GroupRef& other) const;
    bool operator==(const GroupRef&) const = default;
};

/// In peers. Only groups that the grid has formed keep to them.
struct GroupBounds {
    std::size_t smallest = limits::smallest_group;
    std::size_t largest = limits::largest_group;
    Duration merge_after = limits::merge_after;
};

/// Both throw Error. The site is returned without slashes at its ends.
void check_group_name(std::string_view name);
[[nodiscard]] std::string parse_site(std::string_view text);

/// "a" and "a/b", of "a/b".
[[nodiscard]] std::vector<std::string_view> site_prefixes(std::string_view site);
/// How many levels two sites have in common.
[[nodiscard]] std::size_t nearness(std::string_view site, std::string_view other);
[[nodiscard]] inline std::size_t site_depth(std::string_view site) {
    return nearness(site, site);
}
[[nodiscard]] inline bool lies_within(std::string_view site, std::string_view outer) {
    return nearness(site, outer) == site_depth(outer);
}

/// Whether a numeric host and an address are in one /24, or for IPv6 in one /64.
[[nodiscard]] bool share_subnet(const std::string& host, const Address& address);

} // namespace peergrid
