// Puts a question to any peer, and follows its referrals: up to the top monitors, and down again.
#pragma once

#include "group/mesh.hpp"

namespace peergrid {

/// Gets all the answers in one. Where a monitor on the way is lost, the last answer stands.
using OnDirections = std::function<void(Directions)>;

void ask_the_way(Courier& courier, std::vector<Address> first, Question question,
                 OnDirections done);

/// Answers a question. The right to found a group is given only if the asker answers a dial.
void send_directions(Mesh& mesh, Courier& courier, Envelope to, const Question& question,
                     Directions directions);

} // namespace peergrid
