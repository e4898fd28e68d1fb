// This scheduler's copy of the log: the store, and the facts that are still on their way to it.
#pragma once

#include <deque>
#include <functional>

#include "core/disk.hpp"
#include "scheduler/ledger.hpp"

namespace peergrid {

class FactLog {
public:
    /// Replays the store, on any thread. Throws DiskError, as do the reads and `commit`.
    FactLog(std::unique_ptr<FactStore> store, Ambient& ambient);

    /// Includes facts that are not synced yet.
    [[nodiscard]] const Ledger& ledger() const { return ledger_; }
    [[nodiscard]] const Marks& have() const { return have_; }
    [[nodiscard]] const Marks& synced() const { return synced_; }
    [[nodiscard]] StreamId own_stream() const { return own_stream_; }
    [[nodiscard]] std::size_t unsynced_bytes() const { return unsynced_bytes_; }

    /// Called with each new fact, after the ledger has it. `own` unless another scheduler wrote it.
    std::function<void(const Fact& fact, bool own)> on_fact;
    /// Called with the marks that a commit raised.
    std::function<void(const Marks& raised)> on_synced;

    void begin_epoch(std::uint64_t epoch, const Member& lead);
    /// The next entries supersede those of `epoch`, also any that this log lacks.
    void supersede_epoch(std::uint64_t epoch);
    /// Starts a new stream, which a partner can copy without the old one.
    void begin_stream();
    void append(Fact fact);
    /// Takes the next fact of another scheduler's stream.
    void accept(Fact fact);
    /// Commits all that has gathered, unless a commit is under way and the next already waits.
    void commit();
    void on_tick();

    void read_stream(StreamId stream, std::uint64_t after, const FactStore::Visitor& visit) const;
    /// As FactStore::read_shelf, followed by the latest facts in any order, whatever `visit`
    /// returns. A fact may come twice.
    void read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted, std::uint64_t widest,
                    const FactStore::Visitor& visit) const;

private:
    void add(Fact fact, bool own);
    void note(const Fact& fact);
    [[nodiscard]] bool lies_in_tail(const JobId& job) const;
    void on_committed(const std::string& error);

    std::unique_ptr<FactStore> store_;
    Ambient& ambient_;
    Ledger ledger_;
    Marks have_;
    Marks synced_;
    std::uint64_t stamp_ = 0;
    std::uint64_t epoch_ = 0;
    StreamId own_stream_ = StreamId::none;

    // The latest facts: a few that are synced, those being committed, and those gathering.
    std::deque<FactPtr> tail_;
    Marks before_tail_;
    std::size_t synced_count_ = 0;
    std::size_t gathering_count_ = 0;
    std::deque<std::size_t> commits_; // their sizes
    std::size_t tail_bytes_ = 0;
    std::size_t unsynced_bytes_ = 0;
    std::int64_t commit_ticks_ = 0;
    std::int64_t tick_count_ = 0;
    std::string write_error_;
};

} // namespace peergrid
