// Storage as roles see it. Reads answer at once; writes complete later, in the order given.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/ambient.hpp"
#include "core/chunk.hpp"
#include "core/fact.hpp"
#include "core/member.hpp"

namespace peergrid {

/// Called once a write is synced, with an empty string; or with why it failed. Never called from
/// within the write, nor after its store is destroyed.
using WriteDone = std::function<void(const std::string& error)>;

class DiskError : public std::runtime_error {
public:
    DiskError(const std::string& message, bool damaged)
        : std::runtime_error(message), damaged_(damaged) {}
    /// The file is not what was written, as opposed to the disk not working just now.
    [[nodiscard]] bool damaged() const { return damaged_; }

private:
    bool damaged_;
};

/// Reads throw DiskError. They may already see a commit whose completion has not been called.
class FactStore : public Pinned {
public:
    /// Returns whether to go on.
    using Visitor = std::function<bool(const FactPtr&)>;

    /// Visits every fact, each stream in order.
    virtual void replay(const Visitor& visit) = 0;
    virtual void read_stream(StreamId stream, std::uint64_t after, const Visitor& visit) = 0;
    /// Visits the facts on a shelf whose spans overlap `wanted`, by the start of their span. None
    /// of them spans more than `widest`.
    virtual void read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted,
                            std::uint64_t widest, const Visitor& visit) = 0;

    /// Stores all of `facts` or none; and none once a commit has failed. A tombstone among them
    /// replaces each run of consecutive facts of its job by a tombstone with the run's last number:
    /// so whoever is copied past a gap is told why in the same step. For a large job that may come
    /// some time after the commit.
    virtual void commit(std::vector<FactPtr> facts, WriteDone done) = 0;
    /// Calls `on_error` later if the store's files have been deleted. A commit fails then too.
    virtual void check_files(WriteDone on_error) = 0;
};

/// Sealed chunks, and their pins. Reads that answer at once throw DiskError.
class ChunkStore : public Pinned {
public:
    /// Applied in this order. A chunk is deleted with its last pin.
    struct Changes {
        std::vector<Pin> unpinned;
        std::vector<ChunkHash> corrupt; ///< Deleted, though their pins stay.
        std::vector<Pin> pinned;
        std::vector<std::pair<ChunkHash, std::shared_ptr<const std::string>>> chunks;
    };
    /// Gets the sealed chunk, unchecked; empty if it is absent or cannot be read.
    using ReadDone = std::function<void(std::string sealed)>;

    [[nodiscard]] virtual bool has(const ChunkHash& hash) = 0;
    /// By hash and then holder.
    [[nodiscard]] virtual std::vector<Pin> pins_after(const Pin& pin, std::size_t most) = 0;
    [[nodiscard]] virtual std::vector<Pin> pins_of(const JobId& holder, std::size_t most) = 0;
    [[nodiscard]] virtual std::vector<JobId> holders_after(const JobId& holder,
                                                           std::size_t most) = 0;
    virtual void read(const ChunkHash& hash, ReadDone done) = 0;
    virtual void commit(Changes changes, WriteDone done) = 0;
    /// As FactStore::check_files.
    virtual void check_files(WriteDone on_error) = 0;
};

/// A peer's state folder. Opening, deleting and renaming a store block, so a running peer does them
/// through `run_in_background`.
class Disk : public Pinned {
public:
    /// Calls `work` on the thread that writes the store of `role`, after all earlier writes and
    /// after a destroyed store has closed. Then calls `done` on the event loop.
    virtual void run_in_background(Role role, std::function<void()> work, WriteDone done) = 0;

    /// Throws DiskError. One at a time.
    [[nodiscard]] virtual std::unique_ptr<FactStore> open_facts() = 0;
    virtual void delete_facts() = 0;
    /// Moves a damaged log out of the way, and returns where it is kept.
    virtual std::string set_facts_aside() = 0;

    /// Throws DiskError. One at a time.
    [[nodiscard]] virtual std::unique_ptr<ChunkStore> open_chunks() = 0;
    virtual void delete_chunks() = 0;

    /// The bytes that are free beyond a reserve.
    [[nodiscard]] virtual std::uint64_t room() = 0;
    virtual void remember(const PeerMemory& memory, WriteDone done) = 0;
};

} // namespace peergrid
