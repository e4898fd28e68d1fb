// Questions about the whole grid. The monitors know its groups and peers; jobs are only in their
// groups, so each of those is asked. All throw Error.
#pragma once

#include <peergrid/grid.hpp>

#include "client/client.hpp"

namespace peergrid {

/// Returns the groups that may have jobs, and could not be asked. A group that merges meanwhile is
/// asked again.
std::vector<std::string> ask_every_group(Client& client,
                                         const std::function<void(Connection&)>& ask);

/// By its ID, which is not checked; by a name that only it has; or the owner's "last".
[[nodiscard]] JobHandle find_job(Client& client, const std::string& job);

[[nodiscard]] std::vector<Sighting> find_peers(Client& client, const PeerQuery& query);

} // namespace peergrid
