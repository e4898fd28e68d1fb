#include "scheduler/overview.hpp"

namespace peergrid {
namespace {

void write_tasks(wire::Overview::Builder to, const Ledger& ledger, const Pool& pool) {
    TaskCounts tasks;
    for (const auto& [key, job] : ledger.listed()) {
        tasks.total += job->tasks.size();
        tasks.succeeded += job->succeeded.size();
        tasks.failed += job->failed_count();
        if (job->cancelled) tasks.cancelled += job->undecided_count();
    }
    for (const auto& [id, worker] : pool.workers)
        for (const auto& [job, running] : worker.running)
            if (pool.queues.contains(job)) tasks.running += worker.running_in(job).size();
    to.setTotal(tasks.total);
    to.setSucceeded(tasks.succeeded);
    to.setFailed(tasks.failed);
    to.setCancelled(tasks.cancelled);
    // A straggler runs twice.
    to.setRunning(
        std::min(tasks.running, tasks.total - tasks.succeeded - tasks.failed - tasks.cancelled));
}

void write_appointments(wire::Overview::Builder to, const Ledger::Appointments& appointments) {
    to.setLeads(appointments.leads);
    to.setPromotions(appointments.promotions);
    auto list = to.initAppointments(length(appointments.latest));
    for (unsigned i = 0; const auto& [key, fact] : appointments.latest) {
        auto one = list[i++];
        one.setAtMicros(fact.written_at.count());
        one.setPeer(raw(fact.peer));
        one.setHost(as_data(fact.error));
        one.setRole(std::string(
            fact.kind == Fact::Kind::led ? "lead" : to_string(static_cast<Role>(fact.source))));
    }
}

} // namespace

void write_overview(wire::Overview::Builder to, const Ledger& ledger, const Pool& pool,
                    const RnTree& index) {
    const Chord& ring = index.chord();
    to.setKey(ring.self().key);
    if (!ring.successors().empty()) to.setSuccessor(ring.successors().front().name);
    if (index.parent()) to.setParent(index.parent()->name);
    to.setJobs(ledger.listed().size());
    to.setUnfinishedJobs(pool.queues.size());
    write_tasks(to, ledger, pool);
    write_appointments(to, ledger.appointments());
}

} // namespace peergrid
