// Hands out tasks and records their results. Who holds what lives only here, in the lead's memory;
// the log has the roster, so that the next lead knows whom to ask.
#pragma once

#include <set>

#include "scheduler/fair_share.hpp"
#include "scheduler/foreign_jobs.hpp"
#include "scheduler/gate.hpp"
#include "scheduler/pool.hpp"

namespace peergrid {

class Dispatcher {
public:
    Dispatcher(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate);

    void on_report(PeerId from, wire::Report::Reader report);
    void on_fact(const Fact& fact, bool own);
    void on_change();
    /// Call before this leader may yield to another.
    void record_workers_for_rival();
    void on_tick();
    void settle();

    [[nodiscard]] const Pool& pool() const { return pool_; }
    [[nodiscard]] Pool& pool() { return pool_; }
    /// Whether it hands out nothing until it has heard from other peers.
    [[nodiscard]] bool awaits_reports() const;
    [[nodiscard]] std::string why_waiting(const JobId& job) const;
    [[nodiscard]] bool fits_nowhere(const JobId& job) const;

private:
    // dispatcher.cpp: workers, coming and going.
    void join(PeerId from, wire::Report::Reader report);
    void record_retries(wire::Report::Join::Reader report);
    void review_roster();
    void release(PeerId id);
    [[nodiscard]] bool is_round_due();
    void hand_out();
    void reassign_undeliverable(WorkerDesk& worker);

    // dispatcher_jobs.cpp: jobs, from their first task to their last.
    void refresh(const JobId& id);
    void offer(JobQueue& queue);
    void requeue(const JobId& job, TaskSet tasks);
    void review_jobs();
    void review_predecessors(JobQueue& queue);
    void on_foreign_end(const JobId& before, ForeignJobs::Outcome outcome);
    /// Returns false if that cancels the job of `queue`.
    bool resolve_dependency(JobQueue& queue, const JobId& before, ForeignJobs::Outcome outcome);
    void drop_ended_job(const JobId& id);
    void cancel(const JobQueue& queue, std::string why);
    void find_stragglers(JobQueue& queue);

    // dispatcher_results.cpp: results, and who is to blame for failures.
    void record(WorkerDesk& worker, wire::Report::Finished::Reader finished);
    void record_cancelled_output(const JobRecord& job, const Fact& results,
                                 wire::Report::Finished::Reader finished);
    /// Takes out of `fact` the failures that are not their task's last, and returns them.
    [[nodiscard]] TaskSet excuse(Fact& fact, wire::Report::Finished::Reader finished);
    void try_again(WorkerDesk& worker, const JobId& job, const TaskSet& tasks);
    void note_refusal(const WorkerDesk& worker, wire::Report::Refusal::Reader refusal);
    void review_blame(JobQueue& queue);
    void fail(const JobId& job, TaskSet tasks, PeerId peer, std::string error);

    // dispatcher_losses.cpp: tasks that may be what kills their workers.
    void charge_loss(WorkerDesk& worker);
    void charge_logged(WorkerDesk& worker);
    void charge(const JobId& id, PeerId worker, std::uint64_t boot, TaskSet tasks);
    void log_running(WorkerDesk& worker);

    Mesh& mesh_;
    FactLog& log_;
    const Replicator& replicator_;
    Gate& gate_;
    Pool pool_{mesh_};
    FairShare order_;
    std::set<JobId> unfit_;                      // out of the order until a worker joins
    std::map<JobId, std::set<JobId>> followers_; // by the job that they wait for
    std::set<JobId> watched_;                    // have refusals or retries, or speculate
    std::set<JobId> to_review_;
    ForeignJobs foreign_{mesh_, std::bind_front(&Dispatcher::on_foreign_end, this)};
    Time last_round_;
    bool has_news_ = false; // since then
    std::uint64_t safe_revision_ = 0;
    // Released once only. Another leader that still has them enrols them again, and a scheduler
    // that reaches both would carry the entries back and forth.
    std::set<PeerId> lost_workers_;
    bool has_seen_other_leader_ = false; // whose tasks a disconnected worker may hold
    bool roster_changed_ = true;
    bool has_rival_ = false;
    std::string why_full_ = why_full(mesh_);
};

} // namespace peergrid
