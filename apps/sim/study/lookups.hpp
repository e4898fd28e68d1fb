// Random lookups in a lab, and what they cost.
#pragma once

#include "sim/schemes/catalogue.hpp"

namespace peergrid::sim {

enum class Targets : std::uint8_t {
    uniform, ///< Minimums that are drawn as a machine is.
    scarce,  ///< A machine that no other in the grid beats.
};

/// Sums over lookups.
struct Costs {
    std::uint64_t lookups = 0;
    std::uint64_t visited = 0;
    std::uint64_t messages = 0;
    Duration time{};
    std::uint64_t missed = 0; ///< Found nothing, though a match exists.

    void add(const Trace& trace);
    [[nodiscard]] double mean(std::uint64_t sum) const {
        return static_cast<double>(sum) / static_cast<double>(std::max<std::uint64_t>(lookups, 1));
    }
    [[nodiscard]] double mean_seconds() const {
        return mean(static_cast<std::uint64_t>(time.count())) / 1e6;
    }
};

/// From random clusters, with the members' upkeep paused. `on_progress` gets the number done.
void run_lookups(Lab& lab, Targets targets, std::uint64_t count, Costs& costs,
                 const std::function<void(std::uint64_t)>& on_progress = {});

/// The share of scarce lookups that miss, while each second one cluster in a thousand dies or
/// leaves, and a new one joins. Only matches that last from before a lookup to after it count.
[[nodiscard]] double missed_under_churn(Lab& lab, std::uint64_t count);

} // namespace peergrid::sim
