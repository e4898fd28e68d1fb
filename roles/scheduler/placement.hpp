// Which tasks go where. Each worker is kept supplied with limits::prefill of work for all that it
// offers: as many long tasks as fit, or thousands of short ones. The worker itself sees to it that
// those that run at once fit.
#pragma once

#include <set>

#include "scheduler/fair_share.hpp"
#include "scheduler/pool.hpp"

namespace peergrid {

/// One round of handing out.
class Placement {
public:
    /// `able` may be given tasks.
    Placement(Pool& pool, const std::vector<WorkerDesk*>& able);

    /// Serves jobs in turn while there is room. Adds to `unfit` those that no worker suits, which
    /// leave the order, as do those with nothing pending.
    void fill(FairShare& order, std::set<JobId>& unfit);
    /// Asks back the tasks that wait on a worker behind slow ones.
    void recall();

private:
    struct Opening {
        WorkerDesk* worker = nullptr;
        Room room;     ///< Less what it holds, by weight, and less what this round has reserved.
        Room at_first; ///< The same, before this round.
        Room firm;     ///< Less its long tasks: what could be free in a moment.
        Room idle;     ///< Less all that it holds, in full: what is surely free now.
    };
    struct ByAppeal {
        bool operator()(const Opening* a, const Opening* b) const;
    };

    [[nodiscard]] double weight_on(const WorkerDesk& worker, const JobQueue& job) const;
    [[nodiscard]] TaskRange next_tasks(const WorkerDesk& worker, const JobQueue& job) const;
    [[nodiscard]] std::uint64_t nearest_task(const WorkerDesk& worker, JobQueue& job) const;
    [[nodiscard]] double batch_weight(const WorkerDesk& worker, const JobQueue& job) const;
    [[nodiscard]] double share_of(const JobQueue& job, double tasks) const;
    /// Returns the weight that it gave, or 0.
    [[nodiscard]] double give_batch(JobQueue& job);
    void reserve(const JobQueue& job);
    [[nodiscard]] bool should_recall(const Opening& from, const JobId& job) const;

    Pool& pool_;
    Room total_;
    std::vector<Opening> openings_;
    std::set<Opening*, ByAppeal> open_; // those with a cpu to spare
};

} // namespace peergrid
