// Peers as text for people: a table or a tree.
#pragma once

#include <string>
#include <vector>

#include <peergrid/status.hpp>

namespace peergrid::cli {

[[nodiscard]] std::string peers_text(std::vector<PeerStatus> peers, std::size_t width);
/// Sites, their groups, and their peers; `by_role` under each role in turn.
[[nodiscard]] std::string peers_tree(std::vector<PeerStatus> peers, bool by_role,
                                     std::size_t width);

} // namespace peergrid::cli
