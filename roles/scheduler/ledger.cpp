#include "scheduler/ledger.hpp"

#include <algorithm>
#include <tuple>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

using Kind = Fact::Kind;

namespace {

std::vector<JobId> holders_used_by(const JobSpec& spec) {
    std::vector<JobId> holders = spec.input_jobs;
    if (!spec.library_holder.empty()) holders.push_back(spec.library_holder);
    return holders;
}

// Counts in `tally` those of `tasks` that are not in `counted` yet.
void count_once(const TaskSet& tasks, TaskSet& counted, TaskTally& tally) {
    tally.count(tasks.without(counted));
    counted.add(tasks);
}

} // namespace

bool JobRecord::has_rows_for(const JobSpec& spec) const {
    const auto stored = [&](std::size_t source) {
        return source < rows.size() ? rows[source].run_end(0) : 0;
    };
    for (std::size_t source = 0; source < spec.sources.size(); ++source)
        if (spec.sources[source].is_stored() && stored(source) < spec.sources[source].count)
            return false;
    return !spec.has_task_inputs || stored(spec.sources.size()) >= spec.tasks().size();
}

TaskSet JobRecord::find_with_retries_used(const TaskSet& candidates, std::uint32_t count) const {
    TaskSet found;
    TaskSet lost_enough = candidates;
    for (std::uint32_t by_losses = 0; !lost_enough.empty(); ++by_losses) {
        if (by_losses == count) {
            found.add(lost_enough);
            break;
        }
        found.add(lost_enough.common(retries.at_least(count - by_losses)));
        lost_enough =
            lost_enough.common(losses.at_least(limits::lost_workers_per_task + by_losses));
    }
    return found;
}

const JobRecord* Ledger::find(const JobId& job) const {
    const auto found = jobs_.find(job);
    if (found != jobs_.end()) return &found->second;
    return long_forgotten_.contains(job) ? &common_tombstone_ : nullptr;
}

const std::set<JobId>& Ledger::users_of(const JobId& holder) const {
    static const std::set<JobId> none;
    const auto found = users_.find(holder);
    return found == users_.end() ? none : found->second;
}

void Ledger::apply(const Fact& fact) {
    epoch_ = std::max(epoch_, fact.epoch);
    if (fact.kind != Kind::led) served_epoch_ = std::max(served_epoch_, fact.epoch);
    has_roots_ = has_roots_ || fact.by_complete_lead;
    if (fact.kind == Kind::enrolled || fact.kind == Kind::released) {
        const std::tuple latest(fact.stamp, fact.kind == Kind::enrolled, fact.stream);
        if (latest <= enrolments_[fact.peer]) return;
        enrolments_[fact.peer] = latest;
        roster_.erase(fact.peer);
        if (fact.kind == Kind::enrolled) roster_[fact.peer].raise(fact.stream, fact.number);
    } else if (fact.kind == Kind::led || fact.kind == Kind::promoted) {
        ++(fact.kind == Kind::led ? appointments_.leads : appointments_.promotions);
        appointments_.latest[{fact.stamp, fact.stream}] = fact;
        if (appointments_.latest.size() > limits::appointments)
            appointments_.latest.erase(appointments_.latest.begin());
    } else {
        JobRecord& job = long_forgotten_.contains(fact.job) ? common_tombstone_ : jobs_[fact.job];
        if (job.marks.size() == 0) job.first_fact = {fact.stream, fact.number};
        job.marks.raise(fact.stream, fact.number);
        if (!job.forgotten) apply_to_job(fact, job);
    }
}

void Ledger::apply_to_job(const Fact& fact, JobRecord& job) {
    // Any fact of a later generation proves the retry that opened it.
    if (fact.generation > job.generation) {
        job.generation = fact.generation;
        job.cancelled = false;
        job.decided = job.succeeded;
        job.losses = job.retries = {};
        job.lost_in_generation.clear();
        job.excused_in_generation.clear();
        job.why_cancelled.clear();
        job.failures = {};
        job.wide_failures.clear();
        job.running_on.clear();
    }
    const bool current = fact.generation == job.generation;

    switch (fact.kind) {
    case Kind::rows:
        if (job.rows.size() <= fact.source) job.rows.resize(fact.source + 1U);
        job.rows[fact.source].add(fact.tasks);
        if (!job.packed_spec.empty()) job.whole = job.has_rows_for(unpack_spec(job.packed_spec));
        break;
    case Kind::submitted: submit(fact, job); break;
    case Kind::results:
        if (current && fact.body.empty())
            job.failures.count({fact.error}, fact.failed.without(job.decided), PeerId::none);
        for (const Cause& cause : fact.causes)
            if (current) job.failures.count(cause, cause.tasks.without(job.decided), fact.peer);
        if (!fact.tasks.empty() && !std::ranges::contains(job.succeeded_on, fact.peer))
            job.succeeded_on.push_back(fact.peer);
        job.succeeded.add(fact.tasks);
        job.decided.add(fact.tasks);
        if (current) job.decided.add(fact.failed);
        job.spent.count(fact.body.empty() ? TaskSet{} : fact.failed);
        if (!fact.body.empty() || fact.span().size() <= limits::batch_tasks)
            job.widest_result = std::max(job.widest_result, fact.span().size());
        else if (current)
            job.wide_failures.push_back(std::make_shared<const Fact>(fact));
        break;
    case Kind::lost:
        count_once(fact.tasks, job.lost_on[{fact.peer, fact.boot}], job.spent);
        if (current)
            count_once(fact.tasks, job.lost_in_generation[{fact.peer, fact.boot}], job.losses);
        break;
    case Kind::running:
        if (!current) break;
        if (FactPtr& latest = job.running_on[fact.peer];
            !latest || std::tie(fact.stamp, fact.stream) > std::tie(latest->stamp, latest->stream))
            latest = std::make_shared<const Fact>(fact);
        break;
    case Kind::excused:
        count_once(fact.tasks, job.excused[fact.attempt], job.spent);
        if (current) count_once(fact.tasks, job.excused_in_generation[fact.attempt], job.retries);
        break;
    case Kind::cancelled:
        job.cancelled = job.cancelled || current;
        if (current) job.why_cancelled = std::max(job.why_cancelled, fact.error);
        break;
    case Kind::cancelled_output:
        job.widest_result = std::max(job.widest_result, fact.span().size());
        break;
    case Kind::awaited: job.awaited_in.insert(fact.error); break;
    case Kind::cleared: job.cleared.insert(fact.error); break;
    case Kind::forgotten: forget(fact.job, job); break;
    default: break;
    }
}

void Ledger::submit(const Fact& fact, JobRecord& job) {
    if (!job.packed_spec.empty()) { // the client repeated it with another lead
        listed_.erase({job.stamp, fact.job});
        job.stamp = std::min(job.stamp, fact.stamp);
        listed_[{job.stamp, fact.job}] = &job;
        return;
    }
    const JobSpec spec = unpack_spec(fact.body);
    job.tasks = spec.tasks();
    job.name = spec.name;
    job.owner = spec.owner;
    job.packed_spec = fact.body;
    job.stamp = fact.stamp;
    job.whole = job.has_rows_for(spec);
    listed_[{job.stamp, fact.job}] = &job;
    job.library_holder = spec.library_holder;
    for (const JobId& holder : holders_used_by(spec)) users_[holder].insert(fact.job);
}

void Ledger::forget(const JobId& id, JobRecord& job) {
    if (!job.packed_spec.empty()) {
        listed_.erase({job.stamp, id});
        for (const JobId& holder : holders_used_by(unpack_spec(job.packed_spec)))
            users_[holder].erase(id);
    }
    if (users_of(id).empty()) users_.erase(id);
    JobRecord tombstone{
        .library_holder = job.library_holder, .forgotten = true, .marks = std::move(job.marks)};
    std::swap(job, tombstone); // unlike assignment, this frees the strings

    fresh_tombstones_.push_back(id);
    if (fresh_tombstones_.size() <= limits::fresh_tombstones) return;
    auto oldest = jobs_.extract(fresh_tombstones_.front());
    fresh_tombstones_.pop_front();
    common_tombstone_.marks.raise(oldest.mapped().marks);
    long_forgotten_.insert(std::move(oldest.key()));
}

} // namespace peergrid
