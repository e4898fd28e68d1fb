// The grid in Prometheus's text format. docs/dashboard.md lists the metrics.
#pragma once

#include "client/lookout.hpp"

namespace peergrid::dashboard {

/// A grid that does not answer is a metric too.
[[nodiscard]] std::string metrics(Lookout& lookout);

} // namespace peergrid::dashboard
