#include "client/invitation.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

Ticket invitation(Ticket ticket, std::vector<PeerStatus> peers) {
    // Leads, which are in different groups; then other holders; then workers, any of which can
    // point the way after the holders have changed.
    std::ranges::stable_sort(peers, {}, [](const PeerStatus& peer) {
        return std::pair(!peer.lead, peer.roles == std::vector<std::string>{"worker"});
    });
    std::vector<Address> addresses;
    for (const PeerStatus& peer : peers)
        if (peer.state != "lost" && addresses.size() < limits::ticket_addresses)
            addresses.append_range(peer.addresses);
    if (!addresses.empty()) ticket.addresses = addresses;
    return ticket;
}

} // namespace peergrid
