#include "scheduler/job_queue.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

void Standing::note(std::uint64_t succeeded, std::uint64_t failed, Time now) {
    has_succeeded = has_succeeded || succeeded > 0;
    failures_in_a_row = succeeded > 0 ? 0 : failures_in_a_row + failed;
    if (has_succeeded) {
        rests_until = {};
    } else if (failures_in_a_row >= limits::failures_before_rest && now >= rests_until) {
        last_rest = std::clamp(2 * last_rest, limits::first_rest, limits::longest_rest);
        rests_until = now + last_rest;
    }
}

JobQueue::JobQueue(const FactLog& log, JobId id, const JobRecord& record)
    : pending(TaskSet(record.tasks).without(record.decided)), id_(std::move(id)), record_(record),
      spec_(unpack_spec(record.packed_spec)), where_(spec_.where), generation_(record.generation),
      rows_(log, id_) {
    follows = spec_.policy.after;
    std::erase_if(follows, [&](const JobId& before) { return record.cleared.contains(before); });
    for (const Input& input : spec_.common_inputs({}))
        if (input.may_be_linked()) large_inputs_.push_back(input.name);
}

const Standing& JobQueue::standing(PeerId worker) const {
    static const Standing none;
    const auto found = standings.find(worker);
    return found == standings.end() ? none : found->second;
}

Demand JobQueue::demand() const {
    Demand demand = Demand::of(spec_);
    for (const auto& [worker, why] : refusers) demand.refusers.push_back(worker);
    return demand;
}

// A moving average in which a batch counts as much as its tasks.
void JobQueue::measure(std::uint64_t tasks, Duration time) {
    if (tasks == 0) return;
    constexpr std::uint64_t memory_tasks = 32;
    const auto past = static_cast<double>(std::min(measured_, memory_tasks));
    task_micros_ = (task_micros_ * past + static_cast<double>(time.count())) /
                   (past + static_cast<double>(tasks));
    measured_ += tasks;
}

std::optional<Duration> JobQueue::usual_time() const {
    if (measured_ == 0) return std::nullopt;
    return Duration(static_cast<Duration::rep>(task_micros_));
}

double JobQueue::weight(Duration round_trip) const {
    // A few quick results prove little, so trust grows with their number.
    constexpr double growth = 8;
    const double nearness =
        std::chrono::duration<double>(limits::prefill) / (limits::prefill + round_trip);
    const double weight = std::max(
        {nearness * task_micros_ / static_cast<double>(Duration(limits::prefill).count()),
         row_bytes_ / static_cast<double>(limits::held_row_bytes_per_slot),
         static_cast<double>(spec_.stored_bytes_per_task) / limits::fetched_bytes_per_slot,
         fetches_per_task() ? 1.0 / limits::transfers : 0,
         1 / (run_length_ * limits::batches_per_slot),
         1 / (1 + growth * static_cast<double>(measured_)),
         nearness / static_cast<double>(limits::batch_tasks * limits::batches_per_prefill)});
    return std::min(weight, 1.0);
}

std::uint64_t JobQueue::batch_size(std::uint64_t slots_in_group) const {
    if (fetches_per_task()) return 1;
    const auto by_time = static_cast<std::uint64_t>(1 / weight()) / limits::batches_per_prefill;
    return std::max<std::uint64_t>(1, std::min(by_time, pending.size() / slots_in_group));
}

const std::vector<std::string>& JobQueue::inputs_of(std::uint64_t task) {
    if (inputs_ahead_.size() > 4 * limits::locality_lookahead) inputs_ahead_.clear();
    const auto [known, is_new] = inputs_ahead_.try_emplace(task);
    if (!is_new) return known->second;
    Batch batch;
    rows_.fill(spec_, only(task), batch);
    for (const Input& input : batch.stored_inputs()) known->second.push_back(input.name);
    return known->second;
}

TaskRange JobQueue::first_pending(const TaskSet& but, const TaskSet& nor) const {
    for (TaskRange range : pending.ranges()) {
        while (!range.empty() && (but.contains(range.begin) || nor.contains(range.begin)))
            range.begin = std::max(but.run_end(range.begin), nor.run_end(range.begin));
        if (!range.empty())
            return {range.begin,
                    std::min({range.end, but.next_edge(range.begin), nor.next_edge(range.begin)})};
    }
    return {};
}

Batch JobQueue::take(TaskRange tasks, bool are_held) {
    const std::uint64_t first = tasks.begin;
    if (are_held || suspects.contains(first)) tasks = only(first);
    tasks.end = std::min(tasks.end, record_.spent.next_edge(first));
    Batch batch{id_, {}, generation_, record_.spent.of(first) + (are_held ? 2 : 1)};
    // A straggler's second attempt may have failed before its first was given back.
    for (auto used = record_.excused.find(batch.attempt);
         used != record_.excused.end() && used->first == batch.attempt; ++used) {
        tasks.end = std::min(tasks.end, used->second.next_edge(first));
        if (used->second.contains(first)) ++batch.attempt;
    }
    rows_.fill(spec_, tasks, batch);
    row_bytes_ = static_cast<double>(batch.bytes()) / static_cast<double>(batch.tasks.size());
    inputs_ahead_.erase(first);
    run_length_ +=
        (static_cast<double>(std::min(pending.run_end(first) - first, limits::batch_tasks)) -
         run_length_) /
        8;
    pending.remove(batch.tasks);
    return batch;
}

} // namespace peergrid
