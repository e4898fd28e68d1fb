// Who ran a job's tasks when, for the few jobs that somebody watches. A timeline is gathered from
// the log a slice at a time, so that a large job does not hold up the lead; new results are added
// as they come.
#pragma once

#include <list>

#include <peergrid/overview.hpp>

#include "scheduler/pool.hpp"

namespace peergrid {

class Timelines {
public:
    explicit Timelines(const FactLog& log) : log_(log) {}

    void on_fact(const Fact& fact);
    void write(wire::Timeline::Builder to, const JobId& id, const JobRecord& job, const Pool& pool);

private:
    struct Watched {
        JobId job;
        Marks before; ///< The facts that are to be gathered; later ones come by themselves.
        TaskRange left;
        /// A worker's results that end within one grain are one stretch.
        Duration grain{1};
        std::map<std::pair<PeerId, Duration::rep>, Stretch> stretches;

        void add(const Fact& results);
        void merge(const Stretch& stretch);
        [[nodiscard]] bool is_too_fine() const;
    };

    [[nodiscard]] Watched& watch(const JobId& id, const JobRecord& job);
    void gather(Watched& watched, const JobRecord& job) const;

    const FactLog& log_;
    std::list<Watched> watched_; // the last one to be asked for comes first
};

} // namespace peergrid
