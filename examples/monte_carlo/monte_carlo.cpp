// Estimates pi. The same seed gives the same digits, on one core or on a thousand.
//
//     monte_carlo [SEED [TRIALS]]
#include <cmath>
#include <iomanip>
#include <iostream>
#include <vector>

#include <peergrid/grid.hpp>

#include "monte_carlo_tasks.hpp"

int main(int argc, char** argv) try {
    if (argc > 3 || (argc > 1 && *argv[1] == '-'))
        throw std::invalid_argument("usage: monte_carlo [SEED [TRIALS]]");
    const auto seed = static_cast<std::uint32_t>(argc > 1 ? std::stoul(argv[1]) : 1);
    const int count = argc > 2 ? std::stoi(argv[2]) : 100;
    if (count < 1) throw std::invalid_argument("it takes at least one trial");

    constexpr std::uint64_t darts_per_trial = 1'000'000;
    std::vector<Trial> trials;
    for (int number = 0; number < count; ++number)
        trials.push_back({seed, static_cast<std::uint32_t>(number), darts_per_trial});

    const auto grid =
        peergrid::Grid::has_ticket() ? peergrid::Grid::connect() : peergrid::Grid::local();
    const auto job = grid.map(throw_darts, trials);
    std::uint64_t hits = 0;
    for (const std::uint64_t part : job.results()) hits += part;

    const auto darts = static_cast<double>(darts_per_trial * trials.size());
    const double share = static_cast<double>(hits) / darts;
    std::cout << std::fixed << std::setprecision(8) << 4 * share << " +- "
              << 4 * std::sqrt(share * (1 - share) / darts) << '\n';
} catch (const std::exception& error) {
    std::cerr << "monte_carlo: " << error.what() << '\n';
    return 1;
}
