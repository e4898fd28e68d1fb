// The ticket to hand to a newcomer.
#pragma once

#include <peergrid/status.hpp>

#include "home/ticket.hpp"

namespace peergrid {

/// `ticket`, with the addresses of those of `peers` that are the likeliest to answer.
[[nodiscard]] Ticket invitation(Ticket ticket, std::vector<PeerStatus> peers);

inline constexpr const char* loopback_advice =
    "the grid listens only on loopback, so its ticket works only on this machine; for others, run "
    "`peergrid down` and then `peergrid up --listen 0.0.0.0 --detach`";

} // namespace peergrid
