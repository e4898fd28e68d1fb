#include "core/task_set.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

namespace peergrid {

void TaskSet::swap(TaskSet& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(gap_at_, other.gap_at_);
    std::swap(gap_size_, other.gap_size_);
    std::swap(size_, other.size_);
}

std::size_t TaskSet::first_ending_after(std::uint64_t task) const {
    const auto has_ended = [&](TaskRange range) { return range.end <= task; };
    const std::span all(slots_);
    const auto count_ended = [&](std::span<const TaskRange> part) {
        return static_cast<std::size_t>(std::ranges::partition_point(part, has_ended) -
                                        part.begin());
    };
    return gap_at_ > 0 && !has_ended(slots_[gap_at_ - 1])
               ? count_ended(all.first(gap_at_))
               : gap_at_ + count_ended(all.subspan(gap_at_ + gap_size_));
}

void TaskSet::replace(std::size_t first, std::size_t last, TaskRange with) {
    for (std::size_t index = first; index < last; ++index) size_ -= at(index).size();
    for (; gap_at_ < first; ++gap_at_) slots_[gap_at_] = slots_[gap_at_ + gap_size_];
    for (; gap_at_ > first; --gap_at_) slots_[gap_at_ - 1 + gap_size_] = slots_[gap_at_ - 1];
    gap_size_ += last - first;
    if (!with.empty()) {
        if (gap_size_ == 0) {
            gap_size_ = slots_.size() / 2 + 1;
            slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(gap_at_), gap_size_, {});
        }
        slots_[gap_at_++] = with;
        --gap_size_;
        size_ += with.size();
    }
    if (gap_size_ > 3 * count() + 16) {
        const auto gap = slots_.begin() + static_cast<std::ptrdiff_t>(gap_at_);
        slots_.erase(gap, gap + static_cast<std::ptrdiff_t>(std::exchange(gap_size_, 0)));
        slots_.shrink_to_fit();
    }
}

void TaskSet::add(TaskRange range) {
    if (range.empty()) return;
    const std::size_t first = range.begin == 0 ? 0 : first_ending_after(range.begin - 1);
    std::size_t last = first;
    for (; last < count() && at(last).begin <= range.end; ++last)
        range = {std::min(range.begin, at(last).begin), std::max(range.end, at(last).end)};
    replace(first, last, range);
}

void TaskSet::remove(TaskRange range) {
    if (range.empty()) return;
    const std::size_t first = first_ending_after(range.begin);
    std::size_t last = first;
    while (last < count() && at(last).begin < range.end) ++last;
    if (first == last) return;
    const TaskRange after{range.end, at(last - 1).end};
    replace(first, last, {at(first).begin, range.begin});
    add(after);
}

void TaskSet::add(const TaskSet& other) {
    for (const TaskRange range : other.ranges()) add(range);
}

void TaskSet::remove(const TaskSet& other) {
    // Walk the smaller of the two: one of them is often a whole job's history.
    if (count() <= other.count())
        *this = without(other);
    else
        for (const TaskRange range : other.ranges()) remove(range);
}

TaskSet TaskSet::without(const TaskSet& other) const {
    TaskSet rest;
    for (TaskRange range : ranges()) {
        for (std::size_t cut = other.first_ending_after(range.begin);
             cut < other.count() && other.at(cut).begin < range.end; ++cut) {
            rest.add({range.begin, other.at(cut).begin});
            range.begin = other.at(cut).end;
        }
        rest.add(range);
    }
    return rest;
}

TaskSet TaskSet::common(const TaskSet& other) const {
    if (other.count() < count()) return other.common(*this);
    return without(without(other));
}

bool TaskSet::operator==(const TaskSet& other) const {
    if (count() != other.count()) return false;
    for (std::size_t index = 0; index < count(); ++index)
        if (at(index) != other.at(index)) return false;
    return true;
}

std::uint64_t TaskSet::run_end(std::uint64_t task) const {
    const std::size_t index = first_ending_after(task);
    return index < count() && at(index).begin <= task ? at(index).end : task;
}

std::uint64_t TaskSet::next_edge(std::uint64_t task) const {
    const std::size_t index = first_ending_after(task);
    if (index == count()) return std::numeric_limits<std::uint64_t>::max();
    return at(index).begin <= task ? at(index).end : at(index).begin;
}

TaskRange TaskSet::span() const {
    return empty() ? TaskRange{} : TaskRange{at(0).begin, at(count() - 1).end};
}

void TaskTally::count(TaskSet tasks) {
    for (std::size_t layer = 0; !tasks.empty(); ++layer) {
        if (layer == layers_.size()) layers_.emplace_back();
        TaskSet carry = tasks.common(layers_[layer]);
        layers_[layer].add(tasks);
        tasks = std::move(carry);
    }
}

std::uint32_t TaskTally::of(std::uint64_t task) const {
    std::uint32_t times = 0;
    while (times < layers_.size() && layers_[times].contains(task)) ++times;
    return times;
}

std::uint64_t TaskTally::next_edge(std::uint64_t task) const {
    std::uint64_t edge = std::numeric_limits<std::uint64_t>::max();
    for (const TaskSet& layer : layers_) edge = std::min(edge, layer.next_edge(task));
    return edge;
}

const TaskSet& TaskTally::at_least(std::uint32_t times) const {
    static const TaskSet none;
    return times <= layers_.size() ? layers_[times - 1] : none;
}

} // namespace peergrid
