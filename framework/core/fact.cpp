#include "core/fact.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

std::uint32_t Fact::shelf() const {
    if (kind == Kind::results || kind == Kind::cancelled_output) return results_shelf;
    return kind == Kind::rows ? rows_shelf(source) : 0;
}

TaskRange Fact::span() const {
    TaskSet ends(tasks.span());
    ends.add(failed.span());
    return ends.span();
}

std::size_t Fact::weight() const {
    return sizeof(Fact) + body.size() + error.size() + causes.size() * limits::cause_bytes +
           (tasks.ranges().size() + failed.ranges().size()) * sizeof(TaskRange);
}

Fact Fact::tombstone() const {
    return {.kind = Kind::forgotten, .job = job, .stream = stream, .number = number};
}

std::uint64_t Marks::at(StreamId stream) const {
    const auto mark = std::lower_bound(marks_.begin(), marks_.end(), std::pair(stream, 0UL));
    return mark != marks_.end() && mark->first == stream ? mark->second : 0;
}

bool Marks::raise(StreamId stream, std::uint64_t number) {
    if (number <= at(stream)) return false;
    const auto mark = std::lower_bound(marks_.begin(), marks_.end(), std::pair(stream, 0UL));
    if (mark != marks_.end() && mark->first == stream)
        mark->second = number;
    else
        marks_.emplace(mark, stream, number);
    return true;
}

void Marks::raise(const Marks& other) {
    for (const auto& [stream, number] : other) raise(stream, number);
}

bool Marks::covers(const Marks& other) const {
    return std::all_of(other.begin(), other.end(),
                       [&](const auto& mark) { return at(mark.first) >= mark.second; });
}

} // namespace peergrid
