#include "scheduler/worker_desk.hpp"

#include <algorithm>

namespace peergrid {

bool WorkerDesk::check_presence() {
    absent_for_ = is_present() ? Duration{} : absent_for_ + limits::tick;
    quiet_for_ += limits::tick;
    if (running != running_at_tick_) note_starts();
    return is_present();
}

void WorkerDesk::note_starts() {
    running_at_tick_ = running;
    auto before = std::exchange(starts_, {});
    for (const auto& [job, tasks] : running)
        for (const TaskRange range : tasks.ranges())
            for (std::uint64_t task = range.begin;
                 task < range.end && starts_.size() < member_.offer.cpus; ++task) {
                starts_.insert(before.extract({job, task}));
                starts_.try_emplace({job, task}, mesh_.now());
            }
}

void WorkerDesk::record_activity(wire::Report::Reader report) {
    running = read(report.getRunning());
    uploading_ = read(report.getUploading());
    delivery.record_report(report);
}

TaskSet WorkerDesk::exclude_uploading(const JobId& job, const TaskSet& tasks) const {
    const auto found = uploading_.find(job);
    return found == uploading_.end() ? tasks : tasks.without(found->second);
}

TaskSet WorkerDesk::running_in(const JobId& job) const {
    const auto found = running.find(job);
    return found == running.end() ? TaskSet{} : found->second.common(held(job));
}

TaskSet WorkerDesk::running_in(const JobId& job, Duration least) const {
    TaskSet tasks;
    for (auto start = starts_.lower_bound({job, 0});
         start != starts_.end() && start->first.first == job; ++start)
        if (mesh_.now() - start->second >= least) tasks.add(only(start->first.second));
    return tasks.common(running_in(job));
}

Duration WorkerDesk::running_for(const JobId& job, std::uint64_t task) const {
    const auto start = starts_.find({job, task});
    return start == starts_.end() ? Duration{} : mesh_.now() - start->second;
}

void WorkerDesk::note_echo(Duration echo) {
    if (echo <= Duration{}) return;
    const Duration time =
        std::clamp(mesh_.now().time_since_epoch() - echo, Duration{}, limits::longest_round_trip);
    round_trip_ = std::min(time, round_trip_.value_or(time));
}

bool WorkerDesk::has_restarted() const {
    const Member* member = mesh_.linked(id_);
    return has_reported() && member != nullptr && member->boot != boot();
}

bool WorkerDesk::takes_tasks() const {
    const Member* member = is_present() ? mesh_.linked(id_) : nullptr;
    return member != nullptr && member->takes_tasks() && member->works_here() &&
           !is_promised_elsewhere();
}

std::optional<Duration> WorkerDesk::time_to_live() const {
    if (!expires_) return std::nullopt;
    return *expires_ - mesh_.now();
}

const TaskSet& WorkerDesk::held(const JobId& job) const {
    static const TaskSet none;
    const auto found = held_.find(job);
    return found == held_.end() ? none : found->second;
}

void WorkerDesk::join(std::uint64_t tenure, wire::Report::Join::Reader report) {
    if (has_restarted()) {
        inputs_ = older_inputs_ = {};
        running = running_at_tick_ = {};
        starts_.clear();
        delivery = {};
    }
    member_ = *mesh_.linked(id_);
    tenure_ = tenure;
    session_ = mesh_.session(id_);
    held_ = read(report.getHeld());
    round_trip_.reset();
    expires_.reset();
    if (const Duration left(report.getMicrosToLive()); left >= Duration{})
        expires_ = mesh_.now() + std::min(left, limits::longest_time);
    recalling = false;
    promised_until_ = {};
    sent_specs_.clear();
    orders_ = {};
}

TaskSet WorkerDesk::let_go(const JobId& job, const TaskSet& tasks) {
    const auto entry = held_.find(job);
    if (entry == held_.end()) return {};
    TaskSet was_held = entry->second.common(tasks);
    entry->second.remove(was_held);
    if (entry->second.empty()) held_.erase(entry);
    return was_held;
}

void WorkerDesk::note_inputs(const std::vector<std::string>& names) {
    if (inputs_.size() >= limits::remembered_inputs / 2) older_inputs_ = std::exchange(inputs_, {});
    inputs_.insert(names.begin(), names.end());
}

std::size_t WorkerDesk::count_inputs(const std::vector<std::string>& names) const {
    return static_cast<std::size_t>(std::ranges::count_if(names, [&](const std::string& name) {
        return inputs_.contains(name) || older_inputs_.contains(name);
    }));
}

void WorkerDesk::assign(Batch batch, const std::string& packed_spec) {
    if (sent_specs_.insert(batch.job).second) batch.packed_spec = packed_spec;
    held_[batch.job].add(batch.tasks);
    quiet_for_ = {};
    orders_.bytes += batch.bytes() + batch.packed_spec.size();
    orders_.batches.push_back(std::move(batch));
    if (orders_.bytes >= limits::batch_bytes) send_orders(true);
}

void WorkerDesk::release_spec(const JobId& job) {
    delivery.erase_job(job);
    if (sent_specs_.erase(job) == 0) return;
    if (!orders_.batches.empty()) send_orders(true); // as in `drop`
    orders_.released_specs.push_back(job);
}

void WorkerDesk::cancel_running_tasks(const JobId& job) {
    if (held(job).empty()) return;
    if (!orders_.batches.empty()) send_orders(true); // as in `drop`
    orders_.cancelled_jobs.push_back(job);
}

void WorkerDesk::drop(const JobId& job, const TaskSet& tasks) {
    const TaskSet was_held = let_go(job, tasks);
    if (was_held.empty()) return;
    // A worker obeys drops before batches, so batches given earlier must leave first.
    if (!orders_.batches.empty()) send_orders(true);
    orders_.drop[job].add(was_held);
}

void WorkerDesk::recall(const JobId& job) {
    recalling = true;
    orders_.recall = last_recalled = job;
}

void WorkerDesk::acknowledge(std::uint64_t serial, std::size_t bytes) {
    orders_.safe.push_back(serial);
    orders_.bytes += bytes;
}

void WorkerDesk::send_orders(bool even_if_only_acknowledgements) {
    if (orders_.batches.empty() && orders_.drop.empty() && orders_.recall.empty() &&
        orders_.bytes < limits::batch_bytes &&
        ((orders_.safe.empty() && orders_.released_specs.empty()) ||
         !even_if_only_acknowledgements))
        return;
    const Orders orders = std::exchange(orders_, {});
    Outgoing message;
    auto out = message->initOrders();
    out.setTenure(tenure_);
    out.setSentMicros(mesh_.now().time_since_epoch().count());
    out.setSafe(kj::arrayPtr(orders.safe.data(), orders.safe.size()));
    out.setRecall(orders.recall);
    write(out.initDrop(length(orders.drop)), orders.drop);
    write(out.initReleasedSpecs(length(orders.released_specs)), orders.released_specs);
    if (!orders.cancelled_jobs.empty())
        write(out.initCancelledJobs(length(orders.cancelled_jobs)), orders.cancelled_jobs);
    write_each(out.initBatches(length(orders.batches)), orders.batches);
    mesh_.send(id_, message);
}

} // namespace peergrid
