// `peergrid logs` of a task that has not ended: the lead relays between the client and the worker.
#include <algorithm>

#include "scheduler/front_desk.hpp"

namespace peergrid {
namespace {
// How long the log of a cancelled task waits for the workers to stop and report.
constexpr Duration cancelled_log_timeout = std::chrono::seconds(10);
} // namespace

void FrontDesk::ask_for_log(Asker asker, const JobId& job, wire::Request::Log::Reader request) {
    Peek peek{asker, job, read(request.getCursor()), mesh_.now()};
    const std::uint64_t id = ++last_peek_;
    if (request.getLater() || !pass_on(id, peek)) peeks_[id] = std::move(peek);
}

bool FrontDesk::pass_on(std::uint64_t id, Peek& peek) {
    const JobRecord* job = find(peek.asker, peek.job);
    if (job == nullptr) return true;
    const std::uint64_t task = peek.cursor.task;
    if (!TaskSet(job->tasks).contains(task)) {
        send_problem(
            peek.asker, ProblemKind::REFUSED,
            fmt::format("job {} has no task {}: it has {}", peek.job, task, job->tasks.size()));
        return true;
    }
    if (job->cancelled && !job->decided.contains(task) &&
        mesh_.now() - peek.received_at < cancelled_log_timeout &&
        std::ranges::any_of(
            dispatcher_.pool().workers,
            [&](const auto& entry) {
                return entry.second.is_present() && entry.second.running.contains(peek.job);
            }))
        return false;
    if (job->decided.contains(task) || job->cancelled) {
        const State ended = job->decided.contains(task) ? State::failed : State::cancelled;
        send_log(peek.asker, {task, job->succeeded.contains(task) ? State::succeeded : ended},
                 job->marks);
        return true;
    }
    // Of a straggler's two attempts, stay with the one that is being read.
    PeerId holder = PeerId::none;
    for (const auto& [peer, worker] : dispatcher_.pool().workers)
        if (worker.held(peek.job).contains(task) &&
            (holder == PeerId::none || peer == peek.cursor.peer))
            holder = peer;
    if (holder == PeerId::none) {
        send_log(peek.asker, {task});
        return true;
    }
    Outgoing message;
    message->initPeek().setId(id);
    message->getPeek().setJob(peek.job);
    write(message->getPeek().initCursor(), peek.cursor);
    mesh_.send(holder, message);
    peek.deadline = mesh_.now() + limits::lost_after;
    return false;
}

void FrontDesk::on_peeked(wire::Peeked::Reader peeked) {
    const std::vector<TaskResult> pieces = read(peeked.getPiece());
    if (pieces.empty()) throw MalformedMessage("a log reply without a result");
    if (const auto peek = peeks_.extract(peeked.getId()))
        send_log(peek.mapped().asker, pieces.front());
}

void FrontDesk::review_peeks() {
    for (auto entry = peeks_.begin(); entry != peeks_.end();) {
        auto& [id, peek] = *entry;
        const bool is_due = !peek.deadline || *peek.deadline < mesh_.now();
        entry = is_due && pass_on(id, peek) ? peeks_.erase(entry) : std::next(entry);
    }
}

void FrontDesk::send_log(Asker asker, const TaskResult& piece, const Marks& once_safe) {
    const auto reply = std::make_shared<Outgoing>();
    write((*reply)->initReply().initLog(), {&piece, 1});
    send(asker, reply, once_safe);
}

} // namespace peergrid
