#include "pool/allocator.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/units.hpp"

namespace peergrid::pool {

void Allocator::BackOff::fail(Time now) {
    if (now < until) return; // several that were asked for together
    pause = std::clamp(2 * pause, limits::first_back_off, limits::longest_back_off);
    until = now + pause;
}

Allocator::Allocator(BatchSystem& system, Terms terms, Say say, Time now)
    : system_(system), terms_(std::move(terms)), say_(std::move(say)), now_(now) {
    list();
    for (auto& [id, held] : held_) held.is_blameless = !held.is_queued;
    if (!held_.empty())
        say_(fmt::format("found {} from before", count_of(held_.size(), "allocation")));
}

void Allocator::step(const std::vector<JobStatus>& jobs, const std::vector<PeerStatus>& workers,
                     Time now) {
    now_ = now;
    note_progress(jobs);
    observe(workers);
    const Sizing::Demand before = std::exchange(demand_, sizing_.demand(jobs));
    waiting_before_ = before.waiting;
    for (const std::string& job : demand_.unfit)
        if (!std::ranges::binary_search(before.unfit, job))
            say_(fmt::format(
                "job {} does not fit this pool's workers, which have {}; it gets no allocation",
                job, sizing_.describe()));
    std::ranges::sort(demand_.unfit);
    if (now < refused_.until) return;
    try {
        // Always before asking: a request that seemed to fail may have been taken.
        if (may_grow() || (!held_.empty() && now - listed_ > between_listings())) list();
        for (std::size_t asked = 0; asked < limits::allocations_at_once && may_grow(); ++asked) {
            const std::string id = system_.submit(terms_.worker);
            held_[id] = {};
            refused_ = {};
            say_(fmt::format("asked for allocation {} ({} of at most {})", id, held_.size(),
                             terms_.most));
            if (held_.size() == 1) list(); // which tells its size
        }
        withdraw_surplus();
    } catch (const Error& error) {
        refused_.fail(now);
        say_(fmt::format("{}; trying again in {}", error.what(), format_time(refused_.pause)));
    }
}

void Allocator::cancel_all() {
    system_.cancel_all();
    for (auto& [id, held] : held_) held.has_joined = held.is_blameless = true;
}

void Allocator::note_progress(const std::vector<JobStatus>& jobs) {
    auto before = std::exchange(done_, {});
    for (const JobStatus& job : jobs) done_[job.id] = job.tasks.succeeded + job.tasks.failed;
    if (std::ranges::includes(done_, before)) return;
    ++progress_;
    if (std::ranges::any_of(held_, [](const auto& entry) { return entry.second.is_busy; }))
        barren_ = {};
}

void Allocator::observe(const std::vector<PeerStatus>& workers) {
    std::map<std::string, bool> is_busy;
    for (const PeerStatus& worker : workers) {
        if (!worker.labels.contains(label::allocation)) continue;
        sizing_.learn(worker);
        is_busy[worker.labels.at(label::allocation)] |= worker.free_cpus < worker.cpus;
    }
    for (auto& [id, held] : held_) {
        held.is_there = is_busy.contains(id);
        held.is_busy = held.is_there && is_busy.at(id);
        held.is_queued = held.is_queued && !held.is_there;
        if (held.is_there && !std::exchange(held.has_joined, true))
            say_(fmt::format("allocation {} has joined", id));
        if (held.is_busy && !held.progress_at_work) held.progress_at_work = progress_;
    }
}

Duration Allocator::between_listings() const {
    const bool has_lost_worker = std::ranges::any_of(
        held_, [](const auto& entry) { return entry.second.has_joined && !entry.second.is_there; });
    return has_lost_worker ? 2 * limits::pool_round : limits::list_allocations_every;
}

void Allocator::list() {
    const std::vector<Allocation> listed = system_.list();
    listed_ = now_;
    std::map<std::string, Held> ended = std::exchange(held_, {});
    for (const Allocation& allocation : listed) {
        held_.insert(ended.extract(allocation.id));
        Held& held = held_[allocation.id];
        held.is_queued = allocation.is_queued;
        if (std::exchange(held.reason, allocation.reason) != allocation.reason &&
            !held.reason.empty())
            say_(fmt::format("allocation {} is queued: {}", allocation.id, held.reason));
        sizing_.expect_cpus(allocation.cpus);
    }
    for (const auto& [id, held] : ended) note_end(id, held);
}

void Allocator::note_end(const std::string& id, const Held& held) {
    const fs::path log = system_.log_of(id);
    const bool was_cut_short = held.progress_at_work == progress_;
    if (held.is_blameless ||
        (!was_cut_short && held.has_joined && (held.progress_at_work || demand_.waiting == 0))) {
        say_(fmt::format("allocation {} has ended", id));
        std::error_code absent;
        fs::remove(log, absent);
        return;
    }
    barren_.fail(now_);
    if (was_cut_short) {
        say_(fmt::format(
            "allocation {} has ended before any task did; asking for none for {}. Tasks that take "
            "longer than an allocation lasts start over for ever",
            id, format_time(barren_.until - now_)));
        return;
    }
    const std::string words = last_words(read_setting(log));
    say_(fmt::format(
        "allocation {} has ended, and {}; asking for none for {}. {}", id,
        held.has_joined ? "took none of the waiting tasks" : "its worker was never seen",
        format_time(barren_.until - now_),
        words.empty() ? fmt::format("It left no {}; do the nodes share that folder?", log.native())
                      : fmt::format("{} ends: {}", log.native(), words)));
}

std::int64_t Allocator::shortfall() const {
    // One whose worker is there, but not busy, may still be fetching inputs.
    const auto coming = std::ranges::count_if(held_, [](const auto& entry) {
        const Held& held = entry.second;
        return held.is_there ? !held.is_busy : !held.has_joined;
    });
    const auto capped = [&](std::uint64_t count) {
        return static_cast<std::int64_t>(std::min(count, terms_.most));
    };
    return std::min(capped(demand_.waiting) - coming, capped(demand_.all) - std::ssize(held_));
}

bool Allocator::may_grow() const {
    return waiting_before_ > 0 && now_ >= barren_.until && shortfall() > 0;
}

// A place in the queue is worth keeping through a short lull.
void Allocator::withdraw_surplus() {
    std::int64_t surplus = -shortfall();
    if (surplus <= 0) surplus_since_.reset();
    if (surplus > 0 && !surplus_since_) surplus_since_ = now_;
    if (!surplus_since_ ||
        now_ - *surplus_since_ < std::min(terms_.idle, limits::surplus_allocation))
        return;
    bool has_withdrawn = false;
    for (auto entry = held_.rbegin(); entry != held_.rend() && surplus > 0; ++entry) {
        auto& [id, held] = *entry;
        if (!held.is_queued) continue;
        system_.withdraw(id);
        say_(fmt::format("withdrew allocation {}, which the work no longer needs", id));
        held.is_blameless = has_withdrawn = true;
        --surplus;
    }
    if (has_withdrawn) list();
}

} // namespace peergrid::pool
