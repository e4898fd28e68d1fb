// How many allocations the unfinished jobs call for.
#pragma once

#include <map>

#include <peergrid/status.hpp>

namespace peergrid::pool {

class Sizing {
public:
    struct Demand {
        std::uint64_t waiting = 0;      ///< Allocations that the waiting tasks would fill,
        std::uint64_t all = 0;          ///< and with the running ones.
        std::vector<std::string> unfit; ///< Jobs that wait, and that no allocation could help.
    };

    /// Learns what an allocation has from one of its workers.
    void learn(const PeerStatus& worker);
    /// Until then, from how many cpus the batch system says that it has.
    void expect_cpus(std::uint32_t cpus) { expected_cpus_ = std::max(expected_cpus_, cpus); }

    /// While too little is known of allocations for a job, it calls for one, to find out.
    [[nodiscard]] Demand demand(const std::vector<JobStatus>& jobs) const;
    /// What the workers have that it has learned of.
    [[nodiscard]] std::string describe() const;

private:
    /// How many of its tasks one allocation runs at once; nothing if that is not known.
    [[nodiscard]] std::optional<double> slots_for(const JobStatus& job) const;

    std::map<std::string, PeerStatus> kinds_; // a worker of each, since nodes may differ
    std::uint32_t expected_cpus_ = 0;
};

} // namespace peergrid::pool
