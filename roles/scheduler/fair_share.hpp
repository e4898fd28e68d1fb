// Whose turn it is. The highest priority first; then the owner who holds the least of the group's
// resources; then that owner's job that holds the least. Equals take turns.
//
// A round looks at no job once all cpus are taken. Until then it looks at each that waits for
// something else, such as a GPU.
#pragma once

#include <list>
#include <map>

#include "scheduler/job_queue.hpp"

namespace peergrid {

class FairShare {
public:
    /// Between rounds. Each does nothing if it is already so.
    void add(JobQueue& job);
    void remove(const JobQueue& job);
    [[nodiscard]] bool empty() const { return places_.empty(); }

    /// Forgets who holds what. Then `charge` each job with what it holds.
    void begin_round();
    void charge(JobQueue& job, double share);
    /// The most deserving job that has not been passed in this round, if any.
    [[nodiscard]] JobQueue* next();
    /// Both are for the job that `next` has just returned. A dropped job must be added again.
    void pass(const JobQueue& job);
    void drop(const JobQueue& job);

private:
    using Jobs = std::list<JobQueue*>;
    /// The jobs of one owner and priority.
    struct Line {
        Jobs jobs;             // the one that has gone longest without holding anything first
        Jobs::iterator cursor; // all before it are passed, or among `holders`
        std::map<std::pair<double, std::uint64_t>, JobQueue*> holders;
    };
    struct Holding {
        double share = 0;
        std::uint64_t turn = 0; // when it last held anything

        [[nodiscard]] std::pair<double, std::uint64_t> key() const { return {share, turn}; }
    };

    [[nodiscard]] Line& line_of(const JobQueue& job);
    [[nodiscard]] JobQueue* first_of(Line& line) const;

    std::map<std::int32_t, std::map<std::string, Line>, std::greater<>> lines_;
    std::map<const JobQueue*, Jobs::iterator> places_;
    std::map<const JobQueue*, Holding> jobs_; // those that hold something
    std::map<std::string, Holding> owners_;
    std::uint64_t turn_ = 0;
};

} // namespace peergrid
