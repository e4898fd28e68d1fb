// The options that say how a peer runs. `service` and the pools take them too, and pass them on.
#pragma once

#include "arguments.hpp"
#include "option_group.hpp"

namespace peergrid::cli {

/// Its group and site.
void add_place_options(CLI::App& command, PeerOptions& options);
/// What its worker offers.
void add_offer_options(CLI::App& command, PeerOptions& options);
/// Both of those, the second only if it `works`; and all the rest.
void add_peer_options(CLI::App& command, PeerCommand& peer, bool works);

/// Those that were given, as they were typed.
[[nodiscard]] std::vector<std::string> peer_words(const CLI::App& command);

} // namespace peergrid::cli
