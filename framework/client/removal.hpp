// Tells a grid that a lost peer, or a whole group, will never return.
#pragma once

#include "client/client.hpp"

namespace peergrid {

/// The only peer of a group is removed with its group. Throws Error.
void remove_lost_peer(Client& client, const std::string& id);
/// Throws Error.
void remove_lost_group(Client& client, const std::string& name);

} // namespace peergrid
