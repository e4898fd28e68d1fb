// A lookup's way through the tree: always on to the subtree that may hold the best answer, until
// none that is left could beat what has been found. Among equals it goes down before it goes up.
#pragma once

#include "index/index.hpp"

namespace peergrid {

/// `first` is the answer of the group where it starts.
void search_tree(Courier& courier, Lookup lookup, wire::Visited::Reader first, Index::Done done);

} // namespace peergrid
