#include "scheduler/dispatcher.hpp"

#include <algorithm>
#include <ranges>

#include "scheduler/placement.hpp"

namespace peergrid {

namespace {

bool sees_two_leaders(const Mesh& mesh) {
    return std::ranges::count_if(mesh.linked(Role::scheduler), &Member::leads) > 1;
}

} // namespace

Dispatcher::Dispatcher(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate)
    : mesh_(mesh), log_(log), replicator_(replicator), gate_(gate) {
    for (const auto& [key, job] : log.ledger().listed())
        if (!job->has_ended()) refresh(key.second);
}

void Dispatcher::on_report(PeerId from, wire::Report::Reader report) {
    has_news_ = true;
    if (report.hasJoin()) join(from, report);
    const auto found = pool_.workers.find(from);
    if (found == pool_.workers.end() || found->second.tenure() != report.getTenure()) return;
    WorkerDesk& worker = found->second;
    worker.note_echo(Duration(report.getEchoMicros()));

    for (const auto finished : report.getFinished()) record(worker, finished);
    for (const auto refusal : report.getRefusals()) note_refusal(worker, refusal);
    for (const auto& [job, tasks] : read(report.getReturned()))
        requeue(job, worker.let_go(job, tasks));
    worker.record_activity(report);
    if (report.getRecalled()) {
        worker.recalling = false;
        worker.next_recall =
            mesh_.now() + (report.getReturned().size() == 0 ? limits::tick : Duration{});
    }
    if (report.getQuit()) release(from);
}

void Dispatcher::join(PeerId from, wire::Report::Reader report) {
    if (report.getJoin().getEpoch() != mesh_.self().epoch || mesh_.linked(from) == nullptr) return;
    WorkerDesk& worker = pool_.workers.try_emplace(from, mesh_, from).first->second;
    if (!worker.has_reported()) charge_logged(worker);
    if (worker.has_restarted()) {
        charge_loss(worker);
        for (auto& [id, queue] : pool_.queues) queue.forgive(from); // it may be mended
    }
    const JobTasks before = worker.held();
    worker.join(report.getTenure(), report.getJoin());
    record_retries(report.getJoin());
    roster_changed_ = true;

    for (const auto& [id, tasks] : JobTasks(worker.held())) {
        const JobRecord* job = log_.ledger().find(id);
        if (job == nullptr) continue; // its client has yet to repeat the submission here
        worker.drop(id, tasks.common(job->decided));
        if (job->forgotten || job->cancelled) drop_ended_job(id);
        if (JobQueue* queue = pool_.queue(id)) {
            if (!tasks.without(queue->pending).empty()) queue->contested = true;
            queue->pending.remove(tasks);
        }
    }
    // What it was given and does not hold was lost with the link, or with the process.
    for (const auto& [id, tasks] : before) requeue(id, tasks);
    for (const JobId& id : std::exchange(unfit_, {}))
        if (JobQueue* queue = pool_.queue(id)) offer(*queue);
}

// A task of a later generation proves a retry that this log lacks. Without that entry, the failure
// or cancellation before it would stop the task.
void Dispatcher::record_retries(wire::Report::Join::Reader report) {
    for (const auto held : report.getGenerations()) {
        const JobId id = read(held.getJob());
        if (const JobRecord* job = log_.ledger().find(id);
            job == nullptr || (!job->forgotten && job->generation < held.getGeneration()))
            log_.append(
                {.kind = Fact::Kind::retried, .job = id, .generation = held.getGeneration()});
    }
}

// When a partition heals, the other lead yields. The workers that we gave up were working for it,
// so they are heard before any more is handed out, as after a failover.
void Dispatcher::on_change() {
    roster_changed_ = has_news_ = true;
    why_full_ = why_full(mesh_);
    if (mesh_.self().leaving.has(Role::scheduler)) // before it steps down
        for (auto& [id, worker] : pool_.workers) log_running(worker);
    const bool has_rival = sees_two_leaders(mesh_);
    if (std::exchange(has_rival_, has_rival) || !has_rival) return;
    for (const auto& [id, contact] : mesh_.contacts())
        if (contact.member.keeps(Role::worker) && contact.member.works_here() &&
            pool_.workers.try_emplace(id, mesh_, id).second)
            mesh_.listen_again(id);
}

// The other side has released them, and may not know them at all.
void Dispatcher::record_workers_for_rival() {
    if (has_rival_ || !mesh_.self().leads || !sees_two_leaders(mesh_)) return;
    if (mesh_.lead() != &mesh_.self()) log_.supersede_epoch(mesh_.lead()->epoch);
    for (const PeerId id : std::vector(std::from_range, pool_.workers | std::views::keys))
        log_.append({.kind = Fact::Kind::enrolled, .peer = id});
}

void Dispatcher::review_roster() {
    std::erase_if(lost_workers_, [&](PeerId id) {
        const Contact* contact = mesh_.contact(id);
        return contact == nullptr || !contact->lost();
    });
    for (const auto& [id, marks] : log_.ledger().roster()) {
        if (lost_workers_.contains(id) || !pool_.workers.try_emplace(id, mesh_, id).second)
            continue;
        mesh_.expect(id);
        // A borrowed worker that went home may have come back to another leader.
        if (const Contact* known = mesh_.contact(id);
            known != nullptr && known->member.is_visitor() && known->member.has_said_goodbye())
            mesh_.listen_again(id);
    }

    std::vector<PeerId> gone;
    for (auto& [id, worker] : pool_.workers) {
        const Contact* contact = mesh_.contact(id);
        const Member* member = mesh_.linked(id);
        const bool is_lost = member == nullptr && (contact == nullptr || contact->lost());
        // It may be serving a lead that we cannot see.
        const bool stays_silent = !worker.is_present() && worker.absent_for() > limits::vouched_for;
        if (is_lost || stays_silent || (member != nullptr && !member->works_here())) {
            // No task has killed a worker that is still connected, or that has left gracefully.
            const bool has_left = contact != nullptr && contact->member.has_said_goodbye();
            if ((member == nullptr && !has_left) || worker.has_restarted()) charge_loss(worker);
            // One that has just left may be back with another leader already.
            if (is_lost && !(has_left && worker.has_reported())) lost_workers_.insert(id);
            gone.push_back(id);
        } else if (!log_.ledger().roster().contains(id) ||
                   (worker.has_reported() && !worker.is_enrolled)) {
            // Once in each term, since a log that this leader lacks may have released it.
            worker.is_enrolled = true;
            log_.append({.kind = Fact::Kind::enrolled, .peer = id});
        }
    }
    for (const PeerId id : gone) release(id);
}

void Dispatcher::release(PeerId id) {
    const auto worker = pool_.workers.extract(id);
    log_running(worker.mapped());
    log_.append({.kind = Fact::Kind::released, .peer = id});
    for (const auto& [job, tasks] : worker.mapped().held()) requeue(job, tasks);
    const bool may_return = worker.mapped().member().is_visitor() || mesh_.linked(id) != nullptr;
    if (may_return && mesh_.is_wide()) return;
    for (auto& [job, queue] : pool_.queues) queue.forgive(id);
}

void Dispatcher::on_tick() {
    foreign_.on_tick([&](const JobId& before) {
        const bool is_awaited = std::ranges::any_of(
            followers_[before], [&](const JobId& id) { return pool_.queues.contains(id); });
        if (!is_awaited) followers_.erase(before);
        return is_awaited;
    });
    to_review_.insert(watched_.begin(), watched_.end());
    for (auto& [id, worker] : pool_.workers) {
        roster_changed_ = !worker.check_presence() || roster_changed_;
        log_running(worker);
        reassign_undeliverable(worker);
        worker.send_orders(true);
    }
}

// The worker keeps its outputs and continues to dial, so whichever attempt is delivered first
// counts.
void Dispatcher::reassign_undeliverable(WorkerDesk& worker) {
    worker.delivery.on_tick(mesh_, worker.member());
    for (const auto& [id, blocked] : worker.delivery.get_undeliverable()) {
        JobQueue* queue = pool_.queue(id);
        if (queue == nullptr) continue;
        TaskSet tasks = blocked.common(worker.held(id)).without(queue->record().decided);
        for (const auto& [other_id, other] : pool_.workers)
            if (!other.delivery.has_failed(id)) tasks.remove(other.held(id));
        if (tasks.empty()) continue;
        queue->stragglers.add(tasks);
        queue->pending.add(tasks);
        queue->contested = has_news_ = true;
        offer(*queue);
    }
}

// A round looks at every worker. So many are never quiet for long, and bring the next one.
bool Dispatcher::is_round_due() {
    if (pool_.workers.size() <= limits::unpaced_workers) return true;
    constexpr int slower_without_news = 10;
    has_news_ = has_news_ || safe_revision_ != replicator_.safe_revision();
    safe_revision_ = replicator_.safe_revision();
    const Duration pause =
        limits::round_per_worker *
        static_cast<Duration::rep>(pool_.workers.size() - limits::unpaced_workers);
    if (mesh_.now() - last_round_ < (has_news_ ? pause : pause * slower_without_news)) return false;
    last_round_ = mesh_.now();
    has_news_ = false;
    return true;
}

void Dispatcher::settle() {
    foreign_.settle();
    if (!is_round_due()) return;
    while (std::exchange(roster_changed_, false)) review_roster();
    if (!pool_.queues.empty() && !awaits_reports()) {
        pool_.failing_everywhere.emplace();
        review_jobs();
        hand_out();
        pool_.failing_everywhere.reset();
    }
    for (auto& [id, worker] : pool_.workers) worker.send_orders(false);
}

bool Dispatcher::awaits_reports() const {
    // After a merge, some of the other group's facts may come second hand, before its schedulers
    // do.
    return has_rival_ || !replicator_.caught_up_as_lead() ||
           (!mesh_.self().complete && !mesh_.hears_all_schedulers()) ||
           std::ranges::any_of(pool_.workers, [&](const auto& entry) {
               return has_seen_other_leader_ ? !entry.second.is_present()
                                             : !entry.second.has_reported();
           });
}

void Dispatcher::hand_out() {
    // A worker that the next lead would not know to ask gets nothing.
    std::vector<WorkerDesk*> able;
    for (auto& [id, worker] : pool_.workers)
        if (const auto enrolment = log_.ledger().roster().find(id);
            worker.takes_tasks() && enrolment != log_.ledger().roster().end() &&
            gate_.is_safe(enrolment->second))
            able.push_back(&worker);
    Placement round(pool_, able);
    if (!order_.empty() && log_.unsynced_bytes() < limits::unsynced_bytes && why_full_.empty())
        round.fill(order_, unfit_);
    round.recall();
}

std::string Dispatcher::why_waiting(const JobId& job) const {
    const JobQueue* queue = pool_.queue(job);
    if (queue == nullptr) return "its rows are being copied from another scheduler";
    if (!why_full_.empty()) return why_full_;
    if (awaits_reports()) return "the lead is waiting to hear from the other peers";
    const bool is_cut_off =
        !queue->follows.empty() && foreign_.is_out_of_reach(queue->follows.front());
    return pool_.why_waiting(*queue) + (is_cut_off ? ", and its group does not answer" : "");
}

bool Dispatcher::fits_nowhere(const JobId& job) const {
    const JobQueue* queue = pool_.queue(job);
    return queue != nullptr && !awaits_reports() && pool_.fits_nowhere(*queue) &&
           !pool_.may_get_help(*queue);
}

} // namespace peergrid
