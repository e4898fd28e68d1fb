// Becomes libsum_tasks.so, which is shipped to the workers.
#include "sum_tasks.hpp"

std::int64_t add(Range range) {
    std::int64_t total = 0;
    for (std::int64_t n = range.first; n <= range.last; ++n) total += n;
    return total;
}
PEERGRID_TASK(add);
