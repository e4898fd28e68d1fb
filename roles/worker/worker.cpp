#include "worker/worker.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/pack.hpp"
#include "transfer/homes.hpp"

namespace peergrid {

Worker::Worker(Mesh& mesh, Launcher& launcher, std::optional<Time> expires,
               std::optional<std::uint64_t> cache_bytes)
    : mesh_(mesh), launcher_(launcher), reporter_(mesh, expires),
      inputs_(mesh, launcher, cache_bytes) {}

Worker::Worker(Mesh& mesh, Launcher& launcher, std::optional<Time> expires, Worker& earlier)
    : Worker(mesh, launcher, expires, 0) {
    inputs_.inherit(earlier.inputs_);
}

void Worker::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isChunk() || message.isReply()) inputs_.on_message(from, message);
    if (message.isAnswers()) pusher_.on_answers(from, message.getAnswers());
    if (message.isPeek()) answer(from, message.getPeek());
    if (message.isOrders() && reporter_.obeys(from, message.getOrders().getTenure()))
        obey(message.getOrders());
}

void Worker::on_change() {
    reporter_.follow_lead();
    if (reporter_.must_join()) specs_.clear();
    unreachable_caches_ = list_unreachable_caches(mesh_);
    inputs_.on_change();
    pusher_.on_change();
}

void Worker::on_tick() {
    inputs_.on_tick();
    collect(true);
    fill_slots();
    report();
}

void Worker::settle() {
    collect(false);
    ship_outputs();
    if (mesh_.self().leaving.has(Role::worker)) give_back_running();
    stage_inputs();
    fill_slots();
    if (std::exchange(has_started_task_, false) || reporter_.has_news()) report();
}

bool Worker::has_handed_over() const {
    return slots_.empty() && (reporter_.all_acknowledged() || !mesh_.expects_lead());
}

void Worker::obey(wire::Orders::Reader orders) {
    reporter_.hear(Duration(orders.getSentMicros()));
    for (const std::uint64_t serial : orders.getSafe()) reporter_.acknowledge(serial);
    for (const JobId& job : read(orders.getCancelledJobs())) cancel_running_tasks(job);
    for (const auto& [job, tasks] : read(orders.getDrop())) drop(job, tasks);
    for (const JobId& job : read(orders.getReleasedSpecs())) specs_.erase(job);
    for (const auto batch : orders.getBatches()) accept(read(batch));
    if (orders.getRecall().size() > 0) give_back_half(read(orders.getRecall()));
}

void Worker::accept(Batch batch) {
    if (!batch.packed_spec.empty())
        specs_[batch.job] =
            std::make_shared<const JobSpec>(unpack_spec(std::exchange(batch.packed_spec, {})));
    const auto spec = specs_.find(batch.job);
    if (spec == specs_.end() || batch.tasks.empty() || batch.tasks.size() > limits::batch_tasks ||
        batch.rows.size() != batch.tasks.size() * spec->second->stored_sources() ||
        batch.inputs.size() != (spec->second->has_task_inputs ? batch.tasks.size() : 0))
        throw MalformedMessage("a malformed batch");
    queue_.push_back({spec->second, std::move(batch)});
}

void Worker::cancel_running_tasks(const JobId& job) {
    slots_.remove_if([&](Slot& slot) {
        if (slot.work.batch.job != job || slot.cancelled_at) return false;
        std::ignore = withdraw(slot, slot.left.size());
        slot.cancelled_at = mesh_.now();
        if (slot.shipment) { // its files may be large, and are of no use
            TaskResult result = slot.shipment->abandon();
            finish(slot, {&result, 1});
            return true;
        }
        if (collect(slot) || slot.left.empty()) return true;
        slot.run->cancel();
        return false;
    });
}

void Worker::drop(const JobId& job, const TaskSet& tasks) {
    slots_.remove_if([&](Slot& slot) {
        if (slot.work.batch.job != job || slot.cancelled_at ||
            TaskSet(slot.left).common(tasks).empty())
            return false;
        // What has not started goes back to the queue, which is sifted below.
        const TaskRange unstarted = withdraw(slot, slot.left.size());
        if (!unstarted.empty()) queue_.push_front(slot.work.part(unstarted));
        return collect(slot) || TaskSet(slot.left).without(tasks).empty();
    });
    for (Work& work : std::exchange(queue_, {})) {
        if (work.batch.job != job) {
            queue_.push_back(std::move(work));
            continue;
        }
        const TaskSet kept = TaskSet(work.batch.tasks).without(tasks);
        for (const TaskRange range : kept.ranges()) queue_.push_back(work.part(range));
    }
}

TaskRange Worker::withdraw(Slot& slot, std::uint64_t most) {
    const TaskRange taken = slot.shipment ? TaskRange{} : slot.run->withdraw(most);
    slot.left.end -= taken.size();
    return taken;
}

void Worker::give_back_half(const JobId& job) {
    collect(true);
    fill_slots();
    reporter_.answer_recall();
    const auto spare = [&](const Slot& slot) {
        return slot.work.batch.job == job ? slot.spare() : 0;
    };
    std::uint64_t unstarted = 0;
    for (const Work& work : queue_)
        unstarted += work.batch.job == job ? work.batch.tasks.size() : 0;
    for (const Slot& slot : slots_) unstarted += spare(slot);

    std::uint64_t owed = (unstarted + 1) / 2;
    for (auto work = queue_.rbegin(); work != queue_.rend() && owed > 0; ++work) {
        if (work->batch.job != job) continue;
        const TaskRange tasks = work->batch.tasks;
        const std::uint64_t cut = tasks.end - std::min(owed, tasks.size());
        reporter_.give_back(job, {cut, tasks.end});
        owed -= tasks.end - cut;
        *work = work->part({tasks.begin, cut});
    }
    std::erase_if(queue_, [](const Work& work) { return work.batch.tasks.empty(); });
    for (Slot& slot : slots_) {
        const TaskRange taken = withdraw(slot, std::min(owed, spare(slot)));
        reporter_.give_back(job, taken);
        owed -= taken.size();
    }
}

void Worker::give_back_unstarted() {
    for (Slot& slot : slots_)
        reporter_.give_back(slot.work.batch.job, withdraw(slot, slot.left.size()));
    for (const Work& work : std::exchange(queue_, {}))
        reporter_.give_back(work.batch.job, work.batch.tasks);
}

void Worker::give_back_running() {
    give_back_unstarted();
    // One that has ended is worth the wait for its upload.
    slots_.remove_if([&](Slot& slot) {
        if (collect(slot)) return true;
        if (!slot.shipment && !slot.cancelled_at)
            reporter_.give_back(slot.work.batch.job, slot.left);
        return !slot.shipment;
    });
}

void Worker::answer(PeerId lead, wire::Peek::Reader peek) {
    LogCursor cursor = read(peek.getCursor());
    TaskResult piece;
    for (const Slot& slot : slots_) {
        if (slot.work.batch.job != read(peek.getJob()) || slot.cancelled_at ||
            !TaskSet(slot.left).contains(cursor.task))
            continue;
        cursor.move_to(mesh_.self().id, slot.work.batch.attempt);
        piece = slot.run->peek(cursor);
    }
    piece.task = cursor.task;
    piece.peer = raw(cursor.peer);
    piece.attempts = cursor.attempt;
    Outgoing message;
    message->initPeeked().setId(peek.getId());
    write(message->getPeeked().initPiece(), {&piece, 1});
    mesh_.send(lead, message);
}

void Worker::refuse(const JobId& job, Refusal refusal) {
    reporter_.refuse(job, std::move(refusal));
    std::erase_if(queue_, [&](const Work& work) {
        if (work.batch.job == job) reporter_.give_back(job, work.batch.tasks);
        return work.batch.job == job;
    });
}

void Worker::collect(bool all) {
    slots_.remove_if([&](Slot& slot) { return (all || slot.run->has_news()) && collect(slot); });
}

bool Worker::collect(Slot& slot) {
    if (slot.shipment) return false;
    Run::News news = slot.run->collect();
    const Batch& batch = slot.work.batch;
    if (news.saw_changed_input) {
        mesh_.ambient().warn("a task of job {} tried to change a hard-linked input; the tasks that "
                             "share the link start again, on copies",
                             batch.job);
        InputCache::require_copies(*slot.work.inputs);
    }
    if (news.saw_missing_input) InputCache::invalidate(*slot.work.inputs);
    for (TaskResult& result : news.results) {
        result.task = slot.left.begin++;
        result.attempts = batch.attempt;
        result.peer = raw(mesh_.self().id);
    }
    if (news.over && !slot.left.empty() && !slot.cancelled_at)
        queue_.push_front(slot.work.part(slot.left));
    if (news.parcel) {
        slot.left = only(news.results.back().task);
        slot.work.inputs->clear();
        slot.shipment = std::make_unique<Shipment>(
            mesh_, pusher_, batch.job, std::move(news.results.back()), std::move(news.parcel));
        news.results.pop_back();
    }
    finish(slot, news.results);
    if (news.refusal && !slot.cancelled_at) refuse(batch.job, std::move(*news.refusal));
    return news.over && !slot.shipment;
}

void Worker::finish(const Slot& slot, std::span<TaskResult> results) {
    if (slot.cancelled_at)
        for (TaskResult& result : results) result.state = State::cancelled;
    reporter_.finish(*slot.work.spec, slot.work.batch, results);
}

Room Worker::free_room() const {
    Room room(mesh_.self().offer);
    for (const Slot& slot : slots_) room.take(slot.work.spec->needs);
    return room;
}

// In order of arrival, and as on the lead: what does not fit keeps what it waits for.
void Worker::fill_slots() {
    if (!mesh_.self().takes_tasks()) {
        give_back_unstarted();
        return;
    }
    if (reporter_.unacknowledged_bytes() >= limits::unacknowledged_bytes) return;
    Room room = free_room();
    for (auto work = queue_.begin(); work != queue_.end() && room.cpus() > 0;) {
        if (!work->is_ready() || InputCache::needs_refetch(*work->inputs)) {
            ++work;
        } else if (room.fits(work->spec->needs)) {
            start(std::move(*work), room);
            work = queue_.erase(work);
        } else {
            room.reserve((work++)->spec->needs);
        }
    }
    while (room.cpus() > 0 && split_a_run(room)) {
    }
}

void Worker::start(Work work, Room& room) {
    const JobSpec& spec = *work.spec;
    room.take(spec.needs);
    std::vector<std::uint32_t> gpus;
    for (std::uint32_t gpu = 0; gpus.size() < spec.needs.gpus; ++gpu)
        if (std::ranges::none_of(slots_, [&](const Slot& slot) {
                return std::ranges::contains(slot.grant.gpus, gpu);
            }))
            gpus.push_back(gpu);
    // The lead should know at once, in case this task ends the worker. A first call of a function
    // may be over in microseconds, so that waits for the next report.
    has_started_task_ =
        has_started_task_ || spec.kind != JobSpec::Kind::function || work.batch.attempt > 1;
    const TaskRange tasks = work.batch.tasks;
    Grant grant{std::move(gpus), InputCache::must_copy(*work.inputs)};
    Slot& slot = slots_.emplace_back(Slot{std::move(work), tasks, std::move(grant)});
    slot.run = launcher_.start(spec, slot.work.batch, slot.grant);
}

// Gives idle room half of what waits in the fullest slot.
bool Worker::split_a_run(Room& room) {
    const auto movable = [&](const Slot& slot) {
        return room.fits(slot.work.spec->needs) ? slot.spare() : 0;
    };
    const auto fullest = std::ranges::max_element(slots_, {}, movable);
    if (fullest == slots_.end() || movable(*fullest) == 0) return false;
    const TaskRange taken = withdraw(*fullest, (fullest->spare() + 1) / 2);
    if (!taken.empty()) start(fullest->work.part(taken), room);
    return !taken.empty();
}

void Worker::report() {
    WorkerActivity activity{.unreachable_caches = unreachable_caches_};
    HeldTasks unfinished;
    // An upload that has not begun waits for one that has.
    const bool has_blocked_upload =
        !unreachable_caches_.empty() && std::ranges::any_of(slots_, [](const Slot& slot) {
            return slot.shipment && slot.shipment->is_blocked();
        });
    for (const Slot& slot : slots_) {
        const std::uint64_t started =
            slot.left.end - (slot.shipment ? 0 : slot.run->queued().size());
        if (!slot.left.empty())
            activity.running[slot.work.batch.job].add(
                only(std::max(started, slot.left.begin + 1) - 1));
        if (slot.shipment) activity.uploading[slot.work.batch.job].add(slot.left);
        if (slot.cancelled_at) continue;
        if (slot.shipment && has_blocked_upload &&
            (slot.shipment->is_blocked() || !slot.shipment->has_begun()))
            activity.blocked[slot.work.batch.job].add(slot.left);
        if (reporter_.must_join())
            unfinished.add(slot.work.batch.job, slot.work.batch.generation, TaskSet(slot.left));
    }
    if (reporter_.must_join())
        for (const Work& work : queue_)
            unfinished.add(work.batch.job, work.batch.generation, TaskSet(work.batch.tasks));
    reporter_.send(activity, std::move(unfinished));
}

} // namespace peergrid
