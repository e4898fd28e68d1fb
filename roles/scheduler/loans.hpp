// Lends idle workers to other groups, calls them home, and borrows for the tasks that wait here.
// A loan is stored nowhere: the worker says whom it serves, and comes home by itself when idle.
#pragma once

#include <deque>

#include "index/index.hpp"
#include "scheduler/dispatcher.hpp"

namespace peergrid {

class Loans : Pinned {
public:
    Loans(Mesh& mesh, Dispatcher& dispatcher, Index& index, Courier& courier)
        : mesh_(mesh), dispatcher_(dispatcher), pool_(dispatcher.pool()), index_(index),
          courier_(courier) {}

    // loans_out.cpp: what this group has.
    [[nodiscard]] Inventory inventory() const;
    [[nodiscard]] Verdict assess(const Demand& demand) const;
    void lend(wire::Borrow::Reader request);

    // loans_in.cpp: what it lacks.
    void on_tick(const std::string& site);

private:
    /// The waiting tasks of all jobs that need the same.
    struct Want {
        Demand demand;
        bool is_pinned = false;
        std::vector<JobId> jobs;
        std::uint64_t tasks = 0;
        double micros = 0;              ///< Of work; infinite while unknown.
        Time next_lookup = Time::max(); ///< The earliest that one of the jobs allows.
    };

    /// The group's own workers that are at home, and meet the demand.
    [[nodiscard]] std::vector<WorkerDesk*> able_for(const Demand& demand) const;
    [[nodiscard]] Room room_on(const WorkerDesk& worker) const;

    [[nodiscard]] bool notice_waiting();
    void gather_wants(const std::string& site);
    [[nodiscard]] bool is_worth_a_loan(const Want& want) const;
    void call_home(const Want& want);
    void note_prospects(const Want& want, const Stop* best, bool has_missed_some);
    void borrow(const Want& want, std::vector<Stop> path);

    Mesh& mesh_;
    Dispatcher& dispatcher_;
    Pool& pool_;
    Index& index_;
    Courier& courier_;

    std::deque<Want> wants_;
    std::size_t lookups_ = 0;
    Time next_round_;
    Duration pause_ = limits::borrow_every;
};

} // namespace peergrid
