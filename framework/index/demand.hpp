// What a lookup asks for, and what it hears at each group.
#pragma once

#include "core/where.hpp"
#include "core/wire.hpp"

namespace peergrid {

/// What one task asks of a worker.
struct Demand {
    Resources needs;
    std::string where;
    std::vector<std::string> platforms; ///< Any, if there are none.
    Duration timeout{};
    std::string site;             ///< Nearness is measured from here.
    std::vector<PeerId> refusers; ///< Workers that cannot start it. Sorted.

    [[nodiscard]] static Demand of(const JobSpec& spec);
    /// All but the timeout, since only a lead knows how long a worker has to live.
    [[nodiscard]] bool is_met_by(const Member& worker, const Where& parsed) const;
    bool operator==(const Demand&) const = default;
};

struct Verdict {
    bool fits = false;
    std::uint64_t free = 0;  ///< How many such tasks could start now,
    std::uint64_t spare = 0; ///< and how many of them on workers that it could lend.
    std::string site;
};

/// A group that a lookup visited. If it did not answer, it is marked as lost.
struct Stop {
    GroupRef group;
    Verdict verdict;
};

struct Lookup {
    Demand demand;
    /// If not 0, it looks for groups that can lend room for so many tasks, and not for the best.
    std::uint64_t to_borrow = 0;
};

/// Of those that fit: one with room, and then the nearest. Null if none fits.
[[nodiscard]] const Stop* best_stop(const std::vector<Stop>& path, const std::string& site);

void write(wire::Demand::Builder to, const Demand& demand);
void write(wire::Stop::Builder to, const Stop& stop);
[[nodiscard]] Demand read(wire::Demand::Reader from);
[[nodiscard]] Stop read(wire::Stop::Reader from);

} // namespace peergrid
