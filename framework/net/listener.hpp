// Choosing a port and listening on it.
#pragma once

#include "net/address.hpp"
#include "os/file.hpp"

namespace peergrid {

struct Listener {
    Fd socket;
    HostPort bound; ///< Numeric, with its port.

    /// Without a port in `where`, tries `preferred_port` and then takes any. Throws Error, which
    /// ends in `advice`.
    [[nodiscard]] static Listener open(const HostPort& where, std::uint16_t preferred_port,
                                       std::string_view advice = "give --listen another address");
    /// Where others can dial it: `advertise` if given, else each address that it listens on.
    [[nodiscard]] std::vector<Address> addresses(const std::optional<HostPort>& advertise) const;
};

/// This side of a socket.
[[nodiscard]] HostPort local_end(int socket);

} // namespace peergrid
