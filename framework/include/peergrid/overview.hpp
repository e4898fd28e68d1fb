// Plain values for those who watch a grid: its groups, and who ran a job's tasks when.
// Times are by the wall clocks of the leads.
#pragma once

#include <peergrid/status.hpp>

namespace peergrid {

/// A peer took the lead, or was promoted.
struct Appointment {
    std::chrono::system_clock::time_point at;
    std::uint64_t peer = 0; ///< See `peer_name`.
    std::string host;
    std::string role; ///< "lead", "scheduler", "monitor" or "cache".
};

struct GroupStatus {
    std::string name;
    bool is_down = false;  ///< It did not answer, so only its name and key are known.
    std::uint64_t key = 0; ///< Its place on the index's ring.
    std::string successor; ///< On the ring; empty if it is alone.
    std::string parent;    ///< In the index's tree; empty for the root.

    std::uint64_t jobs = 0; ///< Those that it stores,
    std::uint64_t unfinished_jobs = 0;
    TaskCounts tasks; ///< and their tasks.

    std::uint64_t leads = 0; ///< How often a scheduler has taken the lead.
    std::uint64_t promotions = 0;
    std::vector<Appointment> appointments; ///< The latest 64, oldest first.
};

/// Tasks that one worker ran at about the same time; in a small job, mostly one.
struct Stretch {
    std::uint64_t peer = 0;
    std::chrono::system_clock::time_point begin, end;
    std::chrono::microseconds busy{}; ///< The sum of their times.
    std::uint64_t task = 0;           ///< One of them: one that failed, if any did.
    std::uint64_t succeeded = 0, failed = 0;
};

struct Timeline {
    struct Running {
        std::uint64_t peer = 0;
        std::uint64_t task = 0;
        std::chrono::system_clock::time_point begin; ///< Or when this lead took over.
    };

    /// About 2,000 at most, or two for each worker. Attempts that were lost, or tried again by
    /// `Policy::retries`, are left out.
    std::vector<Stretch> stretches;
    std::vector<Running> running; ///< The first 2,000 or so.
    double gathered = 0;          ///< Up to 1. Of a large job, each call gathers more.
};

} // namespace peergrid
