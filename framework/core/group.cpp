#include "core/group.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

bool is_plain_name(std::string_view name) {
    const auto is_alphanumeric = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0;
    };
    return !name.empty() && name.size() <= limits::group_name_bytes &&
           is_alphanumeric(name.front()) && std::ranges::all_of(name, [&](char c) {
               return is_alphanumeric(c) || c == '_' || c == '-' || c == '.';
           });
}

// Empty for a host name.
std::string subnet_of(const std::string& host) {
    std::array<char, 16> bytes{};
    if (inet_pton(AF_INET, host.c_str(), bytes.data()) == 1) return {bytes.data(), 3};
    if (inet_pton(AF_INET6, host.c_str(), bytes.data()) == 1) return {bytes.data(), 8};
    return {};
}

} // namespace

// FNV-1a, whose high bits alone would put similar names side by side.
std::uint64_t stable_hash(std::string_view text) {
    std::uint64_t bits = 0xcbf29ce484222325;
    for (const char c : text) bits = (bits ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return scramble(bits);
}

bool GroupRef::shares_an_address(const GroupRef& other) const {
    return std::ranges::find_first_of(addresses, other.addresses) != addresses.end();
}

void check_group_name(std::string_view name) {
    if (!is_plain_name(name))
        bad_input("--group '{}' is no name; use up to {} letters, digits, _, - and ., beginning "
                  "with a letter or a digit",
                  name, limits::group_name_bytes);
}

std::string parse_site(std::string_view text) {
    std::vector<std::string> levels = split(text, '/');
    std::erase(levels, "");
    if (levels.size() > limits::site_levels || !std::ranges::all_of(levels, is_plain_name))
        bad_input("--site '{}': write up to {} names with slashes between, as in eu/paris; each "
                  "has up to {} letters, digits, _, - and .",
                  text, limits::site_levels, limits::group_name_bytes);
    return fmt::format("{}", fmt::join(levels, "/"));
}

std::vector<std::string_view> site_prefixes(std::string_view site) {
    std::vector<std::string_view> prefixes;
    for (std::size_t end = 1; end <= site.size(); ++end)
        if (end == site.size() || site[end] == '/') prefixes.push_back(site.substr(0, end));
    return prefixes;
}

std::size_t nearness(std::string_view site, std::string_view other) {
    const auto [mine, theirs] = std::ranges::mismatch(site, other);
    const bool ends_a_level = mine != site.begin() && (mine == site.end() || *mine == '/') &&
                              (theirs == other.end() || *theirs == '/');
    return static_cast<std::size_t>(std::count(site.begin(), mine, '/')) + (ends_a_level ? 1 : 0);
}

bool share_subnet(const std::string& host, const Address& address) {
    std::string other = address.substr(0, address.rfind(':'));
    std::erase_if(other, [](char c) { return c == '[' || c == ']'; });
    const std::string subnet = subnet_of(host);
    return !subnet.empty() && subnet == subnet_of(other);
}

} // namespace peergrid
