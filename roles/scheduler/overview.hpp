// The group at a glance, for those who watch it.
#pragma once

#include "index/rn_tree.hpp"
#include "scheduler/pool.hpp"

namespace peergrid {

void write_overview(wire::Overview::Builder to, const Ledger& ledger, const Pool& pool,
                    const RnTree& index);

} // namespace peergrid
