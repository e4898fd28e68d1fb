// The papers' experiments, and one comparison of all the indexes.
#pragma once

#include "sim/study/findings.hpp"

namespace peergrid::sim {

/// The sizes of grid for a curve: `largest`, and its quarter, sixteenth and so on down to 15.
[[nodiscard]] std::vector<std::size_t> sizes_up_to(std::size_t largest);

// Each takes the size of its largest grid.
[[nodiscard]] Experiment comparison(std::size_t largest);
[[nodiscard]] Experiment rn_tree_table(std::size_t largest);
[[nodiscard]] Experiment supernode_visits(std::size_t largest);
[[nodiscard]] Experiment nodewiz_experiments(std::size_t largest);
[[nodiscard]] Experiment ya_experiments(std::size_t largest);

} // namespace peergrid::sim
