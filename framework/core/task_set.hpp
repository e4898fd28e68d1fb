// Sets of task numbers, kept as ranges so that their size does not depend on the job's.
#pragma once

#include <cstdint>
#include <vector>

namespace peergrid {

/// From `begin` up to, not including, `end`.
struct TaskRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;

    [[nodiscard]] std::uint64_t size() const { return end - begin; }
    [[nodiscard]] bool empty() const { return end <= begin; }
    bool operator==(const TaskRange&) const = default;
};

[[nodiscard]] inline TaskRange only(std::uint64_t task) {
    return {task, task + 1};
}

class TaskSet {
public:
    struct Ranges {
        struct Iterator {
            const TaskSet* set;
            std::size_t index;

            TaskRange operator*() const { return set->at(index); }
            void operator++() { ++index; }
            bool operator==(const Iterator&) const = default;
        };
        const TaskSet* set;

        [[nodiscard]] Iterator begin() const { return {set, 0}; }
        [[nodiscard]] Iterator end() const { return {set, size()}; }
        [[nodiscard]] std::size_t size() const { return set->count(); }
        TaskRange operator[](std::size_t index) const { return set->at(index); }
    };

    TaskSet() = default;
    TaskSet(const TaskSet&) = default;
    TaskSet(TaskSet&& other) noexcept { swap(other); }
    TaskSet& operator=(TaskSet other) noexcept {
        swap(other);
        return *this;
    }
    ~TaskSet() = default;
    explicit TaskSet(TaskRange range) { add(range); }

    void add(TaskRange range);
    void add(const TaskSet& other);
    void remove(TaskRange range);
    void remove(const TaskSet& other);
    [[nodiscard]] TaskSet without(const TaskSet& other) const;
    [[nodiscard]] TaskSet common(const TaskSet& other) const;

    [[nodiscard]] bool contains(std::uint64_t task) const { return run_end(task) != task; }
    /// The first task from `task` on that is not in the set.
    [[nodiscard]] std::uint64_t run_end(std::uint64_t task) const;
    /// The first task after `task` that differs from it in being in the set or not.
    [[nodiscard]] std::uint64_t next_edge(std::uint64_t task) const;
    /// From the lowest task to the highest.
    [[nodiscard]] TaskRange span() const;

    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    /// Ascending, and never adjacent. A view, which any change to the set invalidates.
    [[nodiscard]] Ranges ranges() const { return {this}; }
    bool operator==(const TaskSet& other) const;

private:
    void swap(TaskSet& other) noexcept;
    [[nodiscard]] std::size_t count() const { return slots_.size() - gap_size_; }
    [[nodiscard]] TaskRange at(std::size_t index) const {
        return slots_[index < gap_at_ ? index : index + gap_size_];
    }
    [[nodiscard]] std::size_t first_ending_after(std::uint64_t task) const;
    /// Puts `with`, unless it is empty, in place of the ranges from `first` up to `last`.
    void replace(std::size_t first, std::size_t last, TaskRange with);

    // The ranges, with a gap where the latest change was. A job's changes move through its tasks in
    // order, so each costs little, however many ranges scattered failures have made.
    std::vector<TaskRange> slots_;
    std::size_t gap_at_ = 0;
    std::size_t gap_size_ = 0;
    std::uint64_t size_ = 0;
};

/// How often each task was counted, whatever the order of counting.
class TaskTally {
public:
    void count(TaskSet tasks);
    [[nodiscard]] std::uint32_t of(std::uint64_t task) const;
    /// The first task after `task` with another count.
    [[nodiscard]] std::uint64_t next_edge(std::uint64_t task) const;
    /// `times` is at least 1.
    [[nodiscard]] const TaskSet& at_least(std::uint32_t times) const;

private:
    std::vector<TaskSet> layers_; // layer n: the tasks counted more than n times
};

} // namespace peergrid
