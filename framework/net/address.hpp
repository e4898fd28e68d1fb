// Addresses as people type them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"

namespace peergrid {

constexpr std::uint16_t default_port = 7418;

struct HostPort {
    std::string host;
    std::optional<std::uint16_t> port;

    /// Reads "host", "host:port", "::1" or "[::1]:port". Throws Error.
    [[nodiscard]] static HostPort parse(const std::string& text);
    [[nodiscard]] Address address() const;
    [[nodiscard]] bool is_loopback() const;
    [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

[[nodiscard]] bool all_loopback(const std::vector<Address>& addresses);

/// This machine's addresses that another machine might dial.
[[nodiscard]] std::vector<std::string> outward_hosts(bool with_ipv6);

/// Whether an interface has this numeric address, even one that is down.
[[nodiscard]] bool is_local_address(const std::string& host);

} // namespace peergrid
