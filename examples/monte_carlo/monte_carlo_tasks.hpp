#pragma once

#include <cstdint>

#include <peergrid/task.hpp>

struct Trial {
    std::uint32_t seed;   ///< Of the whole experiment.
    std::uint32_t number; ///< Of this trial in it.
    std::uint64_t darts;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, seed, number, darts)

/// How many darts, thrown at the unit square, land within the unit circle.
std::uint64_t throw_darts(Trial trial);
