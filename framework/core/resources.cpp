#include "core/resources.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "core/units.hpp"

namespace peergrid {

std::string Resources::text() const {
    return text_against(*this);
}

std::string Resources::text_against(const Resources& needs) const {
    std::vector<std::string> parts{count_of(cpus, "cpu")};
    if (needs.memory > 0) parts.push_back(format_bytes(memory) + " of memory");
    if (needs.gpus > 0) parts.push_back(count_of(gpus, "GPU"));
    for (const auto& [name, needed] : needs.named)
        parts.push_back(fmt::format("{}={}", name, named.contains(name) ? named.at(name) : 0));
    std::string text = parts.front();
    for (std::size_t i = 1; i < parts.size(); ++i)
        text += (i + 1 == parts.size() ? " and " : ", ") + parts[i];
    return text;
}

// Visits what is left and what is needed of each resource, in the order in which they are gathered.
template <class Self, class Visit>
void Room::for_each_need(Self& self, const Resources& needs, Visit visit) {
    const auto if_needed = [&](auto& left, std::uint64_t needed) {
        if (needed > 0) visit(left, static_cast<double>(needed));
    };
    for (const auto& [name, needed] : needs.named) {
        if constexpr (std::is_const_v<Self>) {
            const double left = self.named_.contains(name) ? self.named_.at(name) : 0;
            if_needed(left, needed);
        } else {
            if_needed(self.named_[name], needed);
        }
    }
    if_needed(self.gpus_, needs.gpus);
    if_needed(self.memory_, needs.memory);
    if_needed(self.cpus_, needs.cpus);
    if_needed(self.tasks_, needs.cpus > 0 ? 1 : 0);
}

double Room::holds(const Resources& needs) const {
    double tasks = std::numeric_limits<double>::max();
    for_each_need(*this, needs,
                  [&](double left, double needed) { tasks = std::min(tasks, left / needed); });
    return tasks;
}

bool Room::is_overbooked() const {
    return std::min({cpus_, tasks_, memory_, gpus_}) < -rounding ||
           std::ranges::any_of(named_, [](const auto& left) { return left.second < -rounding; });
}

void Room::add(const Resources& offer) {
    cpus_ += offer.cpus;
    tasks_ += offer.max_tasks > 0 ? offer.max_tasks : offer.cpus;
    memory_ += static_cast<double>(offer.memory);
    gpus_ += offer.gpus;
    for (const auto& [name, amount] : offer.named) named_[name] += static_cast<double>(amount);
}

void Room::take(const Resources& needs, double tasks) {
    for_each_need(*this, needs, [&](double& left, double needed) { left -= needed * tasks; });
}

void Room::reserve(const Resources& needs, double tasks) {
    bool is_short = false;
    for_each_need(*this, needs, [&](double& left, double needed) {
        if (is_short) return;
        is_short = left / needed + rounding < tasks;
        left = std::max(0.0, left - needed * tasks);
    });
}

} // namespace peergrid
