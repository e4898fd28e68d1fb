// Becomes libmonte_carlo_tasks.so, which is shipped to the workers.
#include "monte_carlo_tasks.hpp"

#include <random>

// All randomness comes from the argument. So a trial gives the same count on any worker, and again
// if its worker is lost. The standard fixes what seed_seq and the engine yield, but not what its
// distributions do, so those are not used.
std::uint64_t throw_darts(Trial trial) {
    std::seed_seq seeds{trial.seed, trial.number};
    std::mt19937_64 engine(seeds);
    constexpr std::uint64_t radius = std::uint64_t{1} << 31;
    std::uint64_t hits = 0;
    for (std::uint64_t dart = 0; dart < trial.darts; ++dart) {
        const std::uint64_t x = engine() % radius;
        const std::uint64_t y = engine() % radius;
        if (x * x + y * y < radius * radius) ++hits;
    }
    return hits;
}
PEERGRID_TASK(throw_darts);
