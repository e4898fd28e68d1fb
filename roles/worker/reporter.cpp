#include "worker/reporter.hpp"

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

void HeldTasks::add(const JobId& job, std::uint32_t generation, const TaskSet& more) {
    tasks[job].add(more);
    if (generation > 0) generations[job] = std::max(generations[job], generation);
}

void Reporter::follow_lead() {
    const Member* lead = mesh_.serving_lead();
    const PeerId id = lead != nullptr ? lead->id : PeerId::none;
    if (id == lead_ &&
        (lead == nullptr || (lead->epoch == epoch_ && mesh_.session(id) == session_)))
        return;

    if (lead != nullptr && last_lead_ != PeerId::none && last_lead_ != id) {
        // If the old lead lives, it must not wait for these tasks.
        Outgoing message;
        message->initReport().setTenure(tenure_);
        message->getReport().setQuit(true);
        mesh_.send(last_lead_, message);
    }
    lead_ = id;
    must_join_ = lead != nullptr;
    if (lead == nullptr) return;
    if (last_lead_ != id) mesh_.ambient().info("working for {}", describe(*lead));
    last_lead_ = id;
    epoch_ = lead->epoch;
    session_ = mesh_.session(id);
    tenure_ = mesh_.ambient().random() | 1;
    sent_serial_ = 0;
    heard_.reset();
    returned_.clear();
    recalled_ = false;
}

void Reporter::finish(const JobSpec& spec, const Batch& batch,
                      std::span<const TaskResult> results) {
    if (results.empty()) return;
    Finished finished{.job = batch.job,
                      .generation = batch.generation,
                      .attempt = batch.attempt,
                      .retries = spec.policy.retries,
                      .body = pack(results)};
    for (const TaskResult& result : results) {
        if (result.state == State::succeeded) {
            finished.succeeded.add(only(result.task));
        } else if (result.state == State::cancelled) {
            finished.cancelled.add(only(result.task));
        } else {
            finished.failed.add(only(result.task));
            note_failure(finished.causes, result);
        }
        finished.time += result.time;
    }
    unacknowledged_bytes_ += sizeof finished + finished.body.size();
    results_[++last_serial_] = std::move(finished);
}

void Reporter::give_back(const JobId& job, TaskRange tasks) {
    if (!tasks.empty()) returned_[job].add(tasks);
}

void Reporter::refuse(const JobId& job, Refusal refusal) {
    refusals_[job] = std::move(refusal);
}

void Reporter::acknowledge(std::uint64_t serial) {
    if (const auto result = results_.extract(serial))
        unacknowledged_bytes_ -= sizeof(Finished) + result.mapped().body.size();
}

bool Reporter::has_news() const {
    return has_lead() &&
           (must_join_ || recalled_ || !returned_.empty() || !refusals_.empty() ||
            (results_.upper_bound(sent_serial_) != results_.end() && !mesh_.is_congested(lead_)));
}

void Reporter::send(const WorkerActivity& activity, HeldTasks unfinished) {
    while (has_news() || (has_lead() && activity != reported_activity_)) {
        Outgoing message;
        auto report = message->initReport();
        report.setTenure(tenure_);
        if (heard_) report.setEchoMicros((heard_->first + (mesh_.now() - heard_->second)).count());
        if (std::exchange(must_join_, false))
            write_join(report.initJoin(), std::exchange(unfinished, {}));
        write_results(report);
        write(report.initRunning(length(activity.running)), activity.running);
        write(report.initUploading(length(activity.uploading)), activity.uploading);
        write(report.initBlocked(length(activity.blocked)), activity.blocked);
        auto caches = report.initUnreachableCaches(length(activity.unreachable_caches));
        for (unsigned i = 0; i < caches.size(); ++i)
            caches.set(i, raw(activity.unreachable_caches[i]));
        write(report.initReturned(length(returned_)), returned_);
        auto refusals = report.initRefusals(length(refusals_));
        unsigned i = 0;
        for (const auto& [job, refusal] : refusals_) {
            refusals[i].setJob(job);
            refusals[i].setReason(as_data(refusal.reason));
            refusals[i++].setLasting(refusal.lasting);
        }
        report.setRecalled(std::exchange(recalled_, false));
        mesh_.send(lead_, message);
        reported_activity_ = activity;
        returned_.clear();
        refusals_.clear();
    }
}

void Reporter::write_join(wire::Report::Join::Builder join, HeldTasks held) const {
    for (const auto& [serial, finished] : results_) {
        held.add(finished.job, finished.generation, finished.succeeded);
        held.add(finished.job, finished.generation, finished.failed);
    }
    join.setEpoch(epoch_);
    if (expires_) join.setMicrosToLive(std::max(*expires_ - mesh_.now(), Duration{}).count());
    write(join.initHeld(length(held.tasks)), held.tasks);
    auto generations = join.initGenerations(length(held.generations));
    unsigned index = 0;
    for (const auto& [job, generation] : held.generations) {
        generations[index].setJob(job);
        generations[index++].setGeneration(generation);
    }
}

void Reporter::write_results(wire::Report::Builder report) {
    const auto first = results_.upper_bound(sent_serial_);
    unsigned count = 0;
    std::size_t bytes = mesh_.is_congested(lead_) ? limits::batch_bytes : 0;
    for (auto entry = first; entry != results_.end() && bytes < limits::batch_bytes;
         ++entry, ++count)
        bytes += entry->second.body.size();

    auto entry = first;
    for (auto out : report.initFinished(count)) {
        const auto& [serial, finished] = *entry++;
        sent_serial_ = serial;
        out.setSerial(serial);
        out.setJob(finished.job);
        out.setGeneration(finished.generation);
        out.setAttempt(finished.attempt);
        out.setRetries(finished.retries);
        write(out.initCauses(length(finished.causes)), finished.causes);
        write(out.initSucceeded(length(finished.succeeded.ranges())), finished.succeeded);
        write(out.initFailed(length(finished.failed.ranges())), finished.failed);
        if (!finished.cancelled.empty())
            write(out.initCancelled(length(finished.cancelled.ranges())), finished.cancelled);
        out.setMicros(static_cast<std::uint64_t>(finished.time.count()));
        out.setBody(as_data(finished.body));
    }
}

} // namespace peergrid
