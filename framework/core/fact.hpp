// The entries of the schedulers' log. A job's state is a function of its facts, in any order.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/cause.hpp"
#include "core/ids.hpp"
#include "core/task_set.hpp"

namespace peergrid {

struct Fact {
    enum class Kind : std::uint8_t {
        led,       ///< `peer`, on the host named in `error`, took the lead under `epoch`.
        enrolled,  ///< The worker `peer` may hold tasks.
        released,  ///< It no longer does.
        rows,      ///< The rows `tasks`, from 0, of `source`.
        submitted, ///< The job is whole.
        results,   ///< `tasks` succeeded and `failed` failed, on `peer`.
        lost,      ///< `tasks` were running on `peer` when it was lost.
        cancelled, ///< What has no result in `generation` is cancelled; with an `error`, by policy.
        retried,   ///< Opens `generation`.
        forgotten, ///< The tombstone.
        excused,   ///< `attempt` of `tasks` failed, and is not their last.
        awaited,   ///< A job of the group named in `error` is to follow this one.
        cleared,   ///< The job named in `error` has succeeded before this one.
        promoted,  ///< `peer`, on the host named in `error`, took the role `source`.
        running,   ///< `tasks` are the long ones that now run on `peer`, beside the lead.
        cancelled_output, ///< What `tasks` had printed on `peer` when `generation` was cancelled.
    };

    Kind kind = Kind::led;
    JobId job;
    std::uint32_t generation = 0;
    std::uint16_t source = 0;
    PeerId peer = PeerId::none;
    std::uint64_t boot = 0; ///< Of a `peer` that is lost, or running.
    TaskSet tasks;
    TaskSet failed;
    std::string error;         ///< Why `failed` failed, where there is no body to say so.
    std::string body;          ///< See schema/fact.capnp.
    std::vector<Cause> causes; ///< Of the failures in the body.
    std::uint32_t attempt = 0;
    bool by_complete_lead = false; ///< Of a submission: its lead knew every earlier job.
    Duration busy{};               ///< Of results: what their tasks took, one after the other.

    // Set by the log.
    StreamId stream = StreamId::none;
    std::uint64_t number = 0;
    std::uint64_t epoch = 0;
    std::uint64_t stamp = 0; ///< Above that of every fact its writer knew.
    Duration written_at{};   ///< By its writer's wall clock, so only ever displayed.

    /// A job's facts are looked up by shelf, and by the tasks or rows that they span.
    static constexpr std::uint32_t results_shelf = 1;
    static constexpr std::uint32_t rows_shelf(std::size_t source) {
        return 2 + static_cast<std::uint32_t>(source);
    }
    [[nodiscard]] std::uint32_t shelf() const;
    [[nodiscard]] TaskRange span() const;
    /// Roughly what it takes to hold or send.
    [[nodiscard]] std::size_t weight() const;
    /// What stands in this fact's place once its job is forgotten.
    [[nodiscard]] Fact tombstone() const;
};

using FactPtr = std::shared_ptr<const Fact>;

/// How far each stream goes, without a gap.
class Marks {
public:
    [[nodiscard]] std::uint64_t at(StreamId stream) const;
    /// Returns whether the mark moved.
    bool raise(StreamId stream, std::uint64_t number);
    void raise(const Marks& other);
    [[nodiscard]] bool covers(const Marks& other) const;

    [[nodiscard]] auto begin() const { return marks_.begin(); }
    [[nodiscard]] auto end() const { return marks_.end(); }
    [[nodiscard]] std::size_t size() const { return marks_.size(); }

private:
    std::vector<std::pair<StreamId, std::uint64_t>> marks_; // by stream
};

} // namespace peergrid
