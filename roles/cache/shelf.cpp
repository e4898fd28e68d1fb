#include "cache/shelf.hpp"

#include "core/limits.hpp"

namespace peergrid {

void Shelf::keep(const Pin& pin, Sealed sealed, std::function<void()> done) {
    next().pinned.push_back(pin);
    if (sealed) next().chunks.emplace_back(pin.hash, std::move(sealed));
    waiting_.push_back(std::move(done));
}

void Shelf::discard(const ChunkHash& hash, std::function<void()> done) {
    next().corrupt.push_back(hash);
    waiting_.push_back(std::move(done));
}

void Shelf::read(const ChunkHash& hash, ChunkStore::ReadDone done) {
    ++reads_;
    store_->read(hash, [this, done = std::move(done)](std::string sealed) {
        --reads_;
        read_time_ = {};
        done(std::move(sealed));
    });
}

// Uploads wait behind a commit, so a large job's chunks go in many.
void Shelf::release_a_page() {
    for (std::size_t left = limits::pins_freed_at_once; left > 0 && !releasing_.empty();) {
        const std::vector<Pin> pins = store_->pins_of(*releasing_.begin(), left);
        for (const Pin& pin : pins) unpin(pin);
        left -= pins.size();
        if (left > 0) releasing_.erase(releasing_.begin());
    }
}

void Shelf::commit() {
    if (!error_.empty()) throw DiskError(error_, false);
    if (!is_committing_) release_a_page();
    if (is_committing_ || !next_) return;
    is_committing_ = true;
    commit_time_ = {};
    store_->commit(*std::exchange(next_, std::nullopt),
                   [this, waiting = std::exchange(waiting_, {})](const std::string& error) {
                       is_committing_ = false;
                       if (error_.empty()) error_ = error;
                       if (!error_.empty()) return;
                       for (const auto& done : waiting) done();
                   });
}

// Counted in ticks, so that a pause of the whole process is not held against the disk.
void Shelf::on_tick() {
    if (++tick_count_ % (limits::state_check_interval / limits::tick) == 0)
        store_->check_files([this](const std::string& error) { error_ = error; });
    if (is_committing_) commit_time_ += limits::tick;
    if (reads_ > 0) read_time_ += limits::tick;
    if (std::max(commit_time_, read_time_) > limits::disk_time) throw DiskError("it hangs", false);
}

} // namespace peergrid
