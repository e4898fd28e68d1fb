#include "chaos/execution_checker.hpp"

#include <algorithm>
#include <ranges>

#include "scheduler/fact_log.hpp"

namespace peergrid::sim {
namespace {
// A fault longer ago than this does not explain why a leader has lost a worker.
constexpr Duration fault_effect_time = 30s;
} // namespace

void ExecutionChecker::record_loss(const Peer& worker, std::string_view excuse, const Term* term) {
    const Duration now = cluster_.world.now();
    std::vector<Loss>& losses = losses_[&worker];
    for (Loss& loss : losses | std::views::reverse | std::views::take(4))
        if (loss.term == term && loss.excuse.data() == excuse.data() &&
            now - loss.end <= 2 * limits::tick) {
            loss.end = now;
            return;
        }
    losses.push_back({excuse, term, now, now});
}

void ExecutionChecker::on_event(const Peer& peer, const Term* term) {
    if (!peer.is_running() || peer.member().leaving.has(Role::worker))
        record_loss(peer, "rerun: its worker was killed or stopped", nullptr);
    if (term == nullptr) return;
    for (const Directory::Contacts* contacts : {&peer.mesh().contacts(), &peer.mesh().visitors()})
        for (const auto& [id, contact] : *contacts)
            if (contact.lost()) record_worker_lost(*term, contact);
}

void ExecutionChecker::record_worker_lost(const Term& term, const Contact& contact) {
    const Member& lost = contact.member;
    if (lost.is_visitor() && lost.leaving == lost.roles) return; // it has gone home
    for (const Peer& worker : cluster_.peers)
        if (worker.is_running() && worker.member().id == lost.id) record_lost_contact(term, worker);
}

// A clone takes the place of a process that does not answer the leader.
void ExecutionChecker::record_replacement(const Peer& clone, std::uint64_t epoch) {
    for (const Peer& worker : cluster_.peers)
        if (&worker != &clone && worker.is_running() && worker.member().id == clone.member().id)
            for (const Term& term : terms_.get_terms())
                if (term.epoch == epoch) record_lost_contact(term, worker);
}

void ExecutionChecker::record_lost_contact(const Term& term, const Peer& worker) {
    const Duration now = cluster_.world.now();
    if (!availability_.is_fault_free(worker, now, fault_effect_time) ||
        !availability_.is_fault_free(*term.leader, now, fault_effect_time))
        record_loss(worker, "rerun: a leader lost contact with its worker", &term);
}

void ExecutionChecker::on_report(const Peer& worker, wire::Report::Reader report) {
    Session& session = sessions_[report.getTenure()];
    if (report.hasJoin()) {
        session.worker = &worker;
        session.epoch = report.getJoin().getEpoch();
        record_replacement(worker, session.epoch);
    }
    if (report.getQuit())
        for (const Term& term : terms_.get_terms())
            if (term.epoch == session.epoch && term.ended_at == Duration::max())
                record_loss(worker, "rerun: its worker left a serving leader for another", &term);
    const auto has_network_fault = [&](const Peer& peer) {
        return (&peer == &worker || peer.plays(Role::cache)) &&
               cluster_.world.now() - cluster_.wires.get_last_fault_time(peer.plan.host) <
                   fault_effect_time;
    };
    if (report.getBlocked().size() > 0 && std::ranges::any_of(cluster_.peers, has_network_fault))
        for (const auto& [job, tasks] : read(report.getBlocked()))
            undeliverable_[&worker][job].add(tasks);
}

void ExecutionChecker::on_orders(const Term& term, wire::Orders::Reader orders) {
    Session& session = sessions_[orders.getTenure()];
    for (const JobId& job : read(orders.getReleasedSpecs())) session.sent_specs.erase(job);
    for (const auto batch : orders.getBatches()) {
        const JobId job = read(batch.getJob());
        require(session.sent_specs.insert(job).second == (batch.getSpec().size() > 0),
                "the spec of {} was not sent exactly once on a connection", job);
        Order order{&term,
                    session.worker,
                    cluster_.world.now(),
                    batch.getGeneration(),
                    batch.getAttempt(),
                    term.leader->node().get_log()->have()};
        order.stream = term.leader->node().get_log()->own_stream();
        if (session.worker->is_running())
            if (const auto found = enrolments_.find(session.worker->member().id);
                found != enrolments_.end())
                order.enrolment = found->second;
        const auto shared = std::make_shared<const Order>(std::move(order));
        const TaskRange tasks = read(batch.getTasks());
        auto& assignments = assignments_[job];
        for (std::uint64_t task = tasks.begin; task < tasks.end; ++task) {
            if (assignments.contains(task)) check_undecided(*shared, job, task);
            assignments[task].push_back({shared});
        }
    }
}

bool ExecutionChecker::is_missed(const Order& order, const FactId& fact) const {
    return !contains(order.known, fact) && terms_.may_lack_entry(*order.term, fact);
}

void ExecutionChecker::check_undecided(const Order& order, const JobId& job, std::uint64_t task) {
    for (const Decision* decision : jobs_[job].list_decisions(task))
        require((decision->state != State::succeeded && decision->generation != order.generation) ||
                    is_missed(order, decision->fact),
                "promise 3: {} assigned task {} of {}, although it has ended",
                order.term->leader->address, task, job);
}

// A forgotten dependency holds up no job that a user has retried.
void ExecutionChecker::check_dependencies(const Start& start) {
    for (const JobId& id : start.spec.policy.after) {
        const JobHistory& before = jobs_[id];
        require(before.succeeded.size() == before.task_count ||
                    (before.is_forgotten && start.batch.generation > 0),
                "task {} of {} started, although {} has not succeeded", start.task, start.batch.job,
                id);
    }
}

std::string_view ExecutionChecker::find_excuse(const Start& start, const Assignment& first,
                                               const Order& second) const {
    const Order& earlier = *first.order;
    const std::string group = group_of(start.batch.job);
    const std::vector<const Decision*> decisions =
        jobs_[start.batch.job].list_decisions(start.task);
    // The entry of a failure may not be on a disk yet.
    if ((second.generation > earlier.generation && first.may_fail) ||
        (second.generation != earlier.generation &&
         std::ranges::any_of(decisions, [&](const Decision* decision) {
             return decision->state != State::succeeded &&
                    decision->generation < std::max(second.generation, earlier.generation);
         })))
        return "rerun: a user retried it after a failure or a cancellation";
    if (const auto losses = losses_.find(earlier.worker); losses != losses_.end())
        for (const Loss& loss : losses->second)
            if (loss.end >= earlier.sent_at && loss.begin <= second.sent_at &&
                (loss.term == nullptr || loss.term->member.is_in(group)))
                return loss.excuse;
    if (const auto jobs = undeliverable_.find(earlier.worker);
        jobs != undeliverable_.end() && jobs->second.contains(start.batch.job) &&
        jobs->second.at(start.batch.job).contains(start.task))
        return "rerun: its worker had no route to a cache";
    const bool is_same_term = earlier.term == second.term;
    if (!is_same_term &&
        (second.sent_at <= earlier.term->ended_at ||
         (second.term->began_at <= earlier.sent_at && second.known.at(earlier.stream) == 0)))
        return "rerun: two leaders assigned it while both served";
    // Also within one term: the worker may have delivered its result across a partition.
    if ((!is_same_term && earlier.enrolment && is_missed(second, *earlier.enrolment)) ||
        std::ranges::any_of(
            decisions, [&](const Decision* decision) { return is_missed(second, decision->fact); }))
        return "rerun: its leader could not reach another leader's log";
    return {};
}

void ExecutionChecker::on_task_start(const Peer& worker, const Start& start, bool may_fail) {
    const JobId& job = start.batch.job;
    check_dependencies(start);
    std::vector<Assignment>& assignments = assignments_[job][start.task];
    const auto current = std::ranges::find_last_if(assignments, [&](const Assignment& one) {
                             return !one.has_started && one.order->worker == &worker &&
                                    one.order->generation == start.batch.generation &&
                                    one.order->attempt == start.batch.attempt;
                         }).begin();
    require(current != assignments.end(),
            "promise 3: task {} of {} started on {} without an assignment", start.task, job,
            worker.address);
    current->has_started = true;
    current->may_fail = may_fail;

    const auto describe_order = [](const Order& order) {
        return fmt::format("to {} at {} us (generation {}, attempt {})", order.worker->address,
                           order.sent_at.count(), order.generation, order.attempt);
    };
    const Policy& policy = start.spec.policy;
    std::size_t retry_count = 0;
    std::set<const Term*> speculating_terms;
    for (auto other = assignments.begin(); other != assignments.end(); ++other) {
        if (other == current || !other->has_started) continue;
        const Assignment& first = *std::min(other, current);
        const Order& second = *std::max(other, current)->order;
        std::string_view excuse = find_excuse(start, first, second);
        // A leader cannot count the retries in a log that it could not reach.
        const FactId last_entry{first.order->stream, first.order->known.at(first.order->stream)};
        if (excuse.empty() && first.may_fail && policy.retries > 0 &&
            (terms_.may_lack_entry(*second.term, last_entry) || retry_count++ < policy.retries))
            excuse = "rerun: --retries";
        // Each leader may add one attempt.
        if (excuse.empty() && policy.speculate &&
            (speculating_terms.insert(first.order->term).second ||
             speculating_terms.insert(second.term).second))
            excuse = "rerun: --speculate";
        require(!excuse.empty(), "promise 3: task {} of {} was assigned {} and {}, and ran on both",
                start.task, job, describe_order(*first.order), describe_order(second));
        ++excuses_[std::string(excuse)];
    }
}

} // namespace peergrid::sim
