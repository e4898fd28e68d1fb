// Adds 1 to 1000 as ten tasks: on your grid if you have a ticket, else on a private one.
#include <iostream>
#include <vector>

#include <peergrid/grid.hpp>

#include "sum_tasks.hpp"

int main() try {
    std::vector<Range> ranges;
    for (std::int64_t first = 1; first <= 1000; first += 100) ranges.push_back({first, first + 99});

    const auto grid =
        peergrid::Grid::has_ticket() ? peergrid::Grid::connect() : peergrid::Grid::local();
    const auto job = grid.map(add, ranges);
    std::cerr << "job " << job.id() << '\n';

    std::int64_t total = 0;
    for (const std::int64_t part : job.results()) total += part;
    std::cout << total << '\n';
} catch (const std::exception& error) {
    std::cerr << "sum: " << error.what() << '\n';
    return 1;
}
