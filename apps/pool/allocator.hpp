// Decides when to ask a batch system for allocations, and when to withdraw queued ones. Those that
// run end by themselves, when their workers have been idle; so they do even if the pool is killed.
#pragma once

#include <functional>
#include <set>

#include "pool/batch_system.hpp"
#include "pool/sizing.hpp"

namespace peergrid::pool {

using Say = std::function<void(const std::string&)>;

class Allocator {
public:
    struct Terms {
        std::uint64_t most = 0;
        Duration idle{};
        Words worker; ///< The command for each node.
    };

    /// Takes over the allocations that are there. Throws Error.
    Allocator(BatchSystem& system, Terms terms, Say say, Time now);

    /// `jobs` are the unfinished ones, and `workers` this pool's live ones.
    void step(const std::vector<JobStatus>& jobs, const std::vector<PeerStatus>& workers, Time now);
    /// Throws Error.
    void cancel_all();
    [[nodiscard]] std::size_t allocations() const { return held_.size(); }

private:
    struct Held {
        bool is_queued = true;
        bool is_there = false; ///< It has a worker now,
        bool is_busy = false;  ///< with a task.
        bool has_joined = false;
        bool is_blameless = false;                     ///< Its end will be no surprise.
        std::optional<std::uint64_t> progress_at_work; ///< When it was first seen busy.
        std::string reason;
    };
    /// Doubles with each failure.
    struct BackOff {
        Duration pause{};
        Time until;

        void fail(Time now);
    };

    void note_progress(const std::vector<JobStatus>& jobs);
    void observe(const std::vector<PeerStatus>& workers);
    [[nodiscard]] Duration between_listings() const;
    void list();
    void note_end(const std::string& id, const Held& held);
    /// How many more the work calls for; below 0, how many of those on their way are too many.
    [[nodiscard]] std::int64_t shortfall() const;
    [[nodiscard]] bool may_grow() const;
    void withdraw_surplus();

    BatchSystem& system_;
    Terms terms_;
    Say say_;
    Time now_;
    std::map<std::string, Held> held_;
    std::map<std::string, std::uint64_t> done_; // tasks, by job
    std::uint64_t progress_ = 0;                // rises when any has ended
    Sizing sizing_;
    Sizing::Demand demand_;
    std::uint64_t waiting_before_ = 0;
    Time listed_;
    std::optional<Time> surplus_since_;
    BackOff refused_; // by the batch system
    BackOff barren_;  // of allocations that did nothing
};

} // namespace peergrid::pool
