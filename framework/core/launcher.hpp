// Running tasks, as the worker role sees it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <peergrid/status.hpp>

#include "core/ambient.hpp"
#include "core/job.hpp"

namespace peergrid {

/// Why a worker cannot start a job's tasks. No attempt was made.
struct Refusal {
    std::string reason;
    bool lasting = false; ///< Such as a missing program, and unlike a full disk.
};

/// One input on the worker's disk, unpacked as its bytes come. Destroying it deletes the files.
class Intake : public Pinned {
public:
    [[nodiscard]] virtual bool has_room() const = 0;
    virtual void write(std::string bytes) = 0;
    virtual void close() = 0;
    /// Nothing while it works; then empty, or why it failed.
    [[nodiscard]] virtual std::optional<std::string> outcome() const = 0;
};

/// What a task left that is too large for its result, cut into chunks as they are taken.
class Parcel : public Pinned {
public:
    struct Outcome {
        Attachments attachments;
        std::string error;
    };

    /// More than about a chunk.
    [[nodiscard]] virtual bool is_large() const = 0;
    /// Nothing if the next one is not ready.
    [[nodiscard]] virtual std::optional<Chunk> next() = 0;
    /// Nothing until the last chunk has been taken.
    [[nodiscard]] virtual std::optional<Outcome> outcome() const = 0;
};

/// What a worker gives one run.
struct Grant {
    std::vector<std::uint32_t> gpus; ///< Positions among those that the peer offers.
    bool copies_inputs = false;      ///< Even those that would be linked.
};

/// One slot working through a batch in order. Destroying it kills what still runs.
class Run : public Pinned {
public:
    struct News {
        std::vector<TaskResult> results; ///< Of the next tasks, in order.
        /// Nothing more will start. Tasks without a result did not start.
        bool over = false;
        std::optional<Refusal> refusal;
        /// Of the last result, and only with `over`. It must not outlive the run.
        std::unique_ptr<Parcel> parcel;
        bool saw_changed_input = false; ///< A task tried to change a hard-linked one.
        bool saw_missing_input = false; ///< Files of an unpacked input were deleted.
    };

    /// Whether there is reason to `collect` now. Cheap.
    [[nodiscard]] virtual bool has_news() const = 0;
    [[nodiscard]] virtual News collect() = 0;
    /// The tasks that have not started.
    [[nodiscard]] virtual TaskRange queued() const = 0;
    /// Takes back up to `most` of the last tasks, none of which has started or will.
    [[nodiscard]] virtual TaskRange withdraw(std::uint64_t most) = 0;
    /// Ends the task that has started, whose result then has what it printed. Call `withdraw`
    /// first.
    virtual void cancel() = 0;
    /// The next piece of what a task has printed, with the state `running` if it is the one that
    /// is.
    [[nodiscard]] virtual TaskResult peek(const LogCursor& /*from*/) const { return {}; }
};

class Launcher : public Pinned {
public:
    /// The batch's inputs are unpacked, and they and `spec` outlive the run. The host settles the
    /// roles when a run, an intake or a parcel has news.
    [[nodiscard]] virtual std::unique_ptr<Run> start(const JobSpec& spec, const Batch& batch,
                                                     const Grant& grant) = 0;
    [[nodiscard]] virtual std::unique_ptr<Intake> unpack(const Input& input) = 0;
    /// On the disk that holds inputs and scratch folders, once what is being deleted is gone.
    [[nodiscard]] virtual std::uint64_t free_bytes() = 0;
};

} // namespace peergrid
