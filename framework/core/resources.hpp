// What workers offer and tasks need, and the arithmetic of packing the one into the other.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace peergrid {

struct Resources {
    std::uint32_t cpus = 0;
    std::uint64_t memory = 0;
    std::uint32_t gpus = 0;
    std::map<std::string, std::uint64_t> named;
    std::uint32_t max_tasks = 0; ///< Of an offer: the limit on concurrent tasks, or 0 for none.

    /// Such as "4 cpus, 8G of memory and 1 GPU".
    [[nodiscard]] std::string text() const;
    /// Those of these amounts that `needs` asks for any of.
    [[nodiscard]] std::string text_against(const Resources& needs) const;
    bool operator==(const Resources&) const = default;
};

/// What is left of some resources. Counts of tasks may be fractions: a short task that waits its
/// turn on a worker takes up only part of its needs.
class Room {
public:
    Room() = default;
    explicit Room(const Resources& offer) { add(offer); }

    /// How many tasks with these needs there is room for.
    [[nodiscard]] double holds(const Resources& needs) const;
    [[nodiscard]] bool fits(const Resources& needs, double tasks = 1) const {
        return holds(needs) + rounding >= tasks;
    }
    /// 0 if no further task may start.
    [[nodiscard]] double cpus() const { return std::min(cpus_, tasks_) > rounding ? cpus_ : 0; }
    [[nodiscard]] bool is_overbooked() const;

    void add(const Resources& offer);
    void take(const Resources& needs, double tasks = 1);
    /// For tasks that do not fit: keeps from later ones what they wait for. Resources are gathered
    /// in a fixed order, cpus last, so a task that waits for a GPU keeps no cpu idle.
    void reserve(const Resources& needs, double tasks = 1);

private:
    static constexpr double rounding = 1e-9;

    template <class Self, class Visit>
    static void for_each_need(Self& self, const Resources& needs, Visit visit);

    double cpus_ = 0;
    double tasks_ = 0;
    double memory_ = 0;
    double gpus_ = 0;
    std::map<std::string, double> named_;
};

} // namespace peergrid
