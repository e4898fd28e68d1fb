// One seed: a random grid runs random jobs under random faults; then it must heal and end them all.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "chaos/violation.hpp"
#include "core/ids.hpp"

namespace peergrid::sim {

struct TrialReport {
    std::string violation; ///< Empty if all promises held.
    Counters probes;
    Counters excuses;
    Duration simulated{};
};

[[nodiscard]] TrialReport run_trial(std::uint64_t seed,
                                    const std::function<void(std::string_view)>& log = {});

} // namespace peergrid::sim
