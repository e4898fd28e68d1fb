#include "scheduler/fact_log.hpp"

#include "core/limits.hpp"

namespace peergrid {

namespace {
// Each epoch has its own range, so that its entries supersede those of earlier ones that it lacks.
constexpr std::uint64_t stamps_per_epoch = std::uint64_t{1} << 32;
} // namespace

FactLog::FactLog(std::unique_ptr<FactStore> store, Ambient& ambient)
    : store_(std::move(store)), ambient_(ambient) {
    store_->replay([&](const FactPtr& fact) {
        note(*fact);
        return true;
    });
    before_tail_ = synced_ = have_;
}

void FactLog::note(const Fact& fact) {
    ledger_.apply(fact);
    have_.raise(fact.stream, fact.number);
    stamp_ = std::max(stamp_, fact.stamp);
}

void FactLog::begin_epoch(std::uint64_t epoch, const Member& lead) {
    epoch_ = epoch;
    stamp_ = std::max(stamp_, epoch * stamps_per_epoch);
    begin_stream();
    append({.kind = Fact::Kind::led, .peer = lead.id, .error = lead.host});
}

void FactLog::supersede_epoch(std::uint64_t epoch) {
    stamp_ = std::max(stamp_, epoch * stamps_per_epoch + stamps_per_epoch / 2);
}

// Drawn afresh, so that neither a crash nor an old disk can reuse a number.
void FactLog::begin_stream() {
    own_stream_ = StreamId{ambient_.random() | 1};
}

void FactLog::append(Fact fact) {
    fact.stream = own_stream_;
    fact.number = have_.at(own_stream_) + 1;
    fact.epoch = epoch_;
    fact.stamp = stamp_ + 1;
    fact.written_at = ambient_.wall_clock();
    add(std::move(fact), true);
}

void FactLog::accept(Fact fact) {
    add(std::move(fact), false);
}

void FactLog::add(Fact fact, bool own) {
    const JobRecord* job = ledger_.find(fact.job);
    const auto shared = std::make_shared<const Fact>(
        job != nullptr && job->forgotten ? fact.tombstone() : std::move(fact));
    note(*shared);
    tail_.push_back(shared);
    ++gathering_count_;
    tail_bytes_ += shared->weight();
    unsynced_bytes_ += shared->weight();
    if (on_fact) on_fact(*shared, own);
}

void FactLog::commit() {
    // After a failed sync nobody knows what the file holds, so nothing more is written to it.
    if (!write_error_.empty()) throw DiskError(write_error_, false);
    if (commits_.size() > 1 || gathering_count_ == 0) return;
    commits_.push_back(std::exchange(gathering_count_, 0));
    store_->commit({tail_.end() - static_cast<std::ptrdiff_t>(commits_.back()), tail_.end()},
                   [this](const std::string& error) { on_committed(error); });
}

// Counted in ticks, so that a pause of the whole process is not held against the disk.
void FactLog::on_tick() {
    if (++tick_count_ % (limits::state_check_interval / limits::tick) == 0)
        store_->check_files([this](const std::string& error) { write_error_ = error; });
    if (!commits_.empty() && ++commit_ticks_ > limits::disk_time / limits::tick)
        throw DiskError("a write hangs", false);
}

void FactLog::on_committed(const std::string& error) {
    if (write_error_.empty()) write_error_ = error;
    if (!write_error_.empty()) return;
    commit_ticks_ = 0;
    Marks raised;
    for (std::size_t left = commits_.front(); left > 0; --left) {
        const Fact& fact = *tail_[synced_count_++];
        raised.raise(fact.stream, fact.number);
        unsynced_bytes_ -= fact.weight();
    }
    commits_.pop_front();
    for (; synced_count_ > 0 && tail_bytes_ - unsynced_bytes_ > limits::recent_fact_bytes;
         --synced_count_) {
        before_tail_.raise(tail_.front()->stream, tail_.front()->number);
        tail_bytes_ -= tail_.front()->weight();
        tail_.pop_front();
    }
    synced_.raise(raised);
    on_synced(raised);
}

void FactLog::read_stream(StreamId stream, std::uint64_t after,
                          const FactStore::Visitor& visit) const {
    bool more = true;
    if (after < synced_.at(stream))
        store_->read_stream(stream, after, [&](const FactPtr& fact) {
            after = fact->number;
            return more = visit(fact);
        });
    for (auto fact = tail_.begin(); more && fact != tail_.end(); ++fact)
        if ((*fact)->stream == stream && (*fact)->number > after) more = visit(*fact);
}

// A small new job lies wholly in the tail, and then the store need not be asked.
bool FactLog::lies_in_tail(const JobId& job) const {
    const JobRecord* record = ledger_.find(job);
    return record == nullptr ||
           before_tail_.at(record->first_fact.first) < record->first_fact.second;
}

void FactLog::read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted,
                         std::uint64_t widest, const FactStore::Visitor& visit) const {
    if (!lies_in_tail(job)) store_->read_shelf(job, shelf, wanted, widest, visit);
    for (const FactPtr& fact : tail_) {
        if (fact->shelf() != shelf || fact->job != job) continue;
        const TaskRange span = fact->span();
        if (span.begin < wanted.end && wanted.begin < span.end) visit(fact);
    }
}

} // namespace peergrid
