#include "scheduler/front_desk.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {

namespace {

// So that a few results among a billion waiting tasks are one page.
TaskRange narrow(const JobRecord& job, TaskRange tasks, wire::Request::Read::Only only) {
    if (only == wire::Request::Read::Only::ALL) return tasks;
    const auto wanted_in = [&](TaskRange some) {
        const TaskSet decided = TaskSet(some).common(job.decided);
        return (only == wire::Request::Read::Only::FAILED ? decided.without(job.succeeded)
                                                          : decided.common(job.succeeded))
            .span();
    };
    while (!tasks.empty() && wanted_in(peergrid::only(tasks.begin)).empty())
        tasks.begin =
            std::min(job.decided.next_edge(tasks.begin), job.succeeded.next_edge(tasks.begin));
    if (tasks.empty()) return {};
    return wanted_in({tasks.begin, std::min(tasks.end, tasks.begin + limits::page_tasks)});
}

} // namespace

FrontDesk::FrontDesk(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate,
                     const Dispatcher& dispatcher)
    : mesh_(mesh), log_(log), replicator_(replicator), gate_(gate), dispatcher_(dispatcher),
      has_had_visitors_(!log.ledger().jobs().empty()) {}

void FrontDesk::on_request(PeerId from, wire::Request::Reader request) {
    const Asker asker{from, request.getId(), request.getHasSpec()};
    const JobId id = read(request.getJob());
    has_had_visitors_ = has_had_visitors_ || !(request.isPeers() || request.isList());
    switch (request.which()) {
    case wire::Request::KNOCK: send_done(asker, {}); break;
    case wire::Request::PEERS: send_peers(asker); break;
    case wire::Request::LIST: send_jobs(asker, id, request.getList()); break;
    case wire::Request::NAMED: send_named(asker, read(request.getNamed())); break;
    case wire::Request::LAST_OF: send_last(asker, read(request.getLastOf())); break;
    case wire::Request::ADD_ROWS: add_rows(asker, id, request.getAddRows()); break;
    case wire::Request::SUBMIT: submit(asker, id, request.getSubmit()); break;
    case wire::Request::ABANDON: abandon(asker, id); break;
    case wire::Request::FORGET: forget(asker, id); break;
    case wire::Request::USERS: let_go_of(asker, id); break;
    default: on_job_request(asker, id, request);
    }
}

void FrontDesk::on_job_request(Asker asker, const JobId& id, wire::Request::Reader request) {
    const JobRecord* job = find(asker, id);
    if (job == nullptr) return;
    if (request.isAwait() || request.isRead()) {
        Poll poll{asker, id, mesh_.now() + limits::long_poll};
        if (request.isRead()) {
            poll.tasks =
                TaskSet(read(request.getRead().getTasks())).common(TaskSet(job->tasks)).span();
            poll.with_rows = request.getRead().getWithRows();
        }
        if (request.isRead() && !request.getRead().getFollow())
            send_page(asker, id, *job, narrow(*job, *poll.tasks, request.getRead().getOnly()),
                      poll.with_rows);
        else if (!try_answer(poll))
            polls_.push_back(std::move(poll));
        return;
    }
    if (request.isLog()) {
        ask_for_log(asker, id, request.getLog());
        return;
    }
    if (request.isTimeline()) {
        send_timeline(asker, id, *job);
        return;
    }
    if (request.isAwaitIn() && !job->awaited_in.contains(read(request.getAwaitIn())))
        log_.append({.kind = Fact::Kind::awaited, .job = id, .error = read(request.getAwaitIn())});
    if (request.isCancel() && !job->has_ended())
        log_.append({.kind = Fact::Kind::cancelled, .job = id, .generation = job->generation});
    if (request.isRetry() && request.getRetry() > job->generation) {
        for (const JobId& first : unpack_spec(job->packed_spec).policy.after)
            if (const JobRecord* before = log_.ledger().find(first);
                before != nullptr && before->has_ended() && !before->has_succeeded()) {
                send_problem(asker, ProblemKind::REFUSED,
                             fmt::format("job {0}, which it is to follow, has not succeeded; "
                                         "`peergrid retry {0}` first",
                                         first));
                return;
            }
        log_.append({.kind = Fact::Kind::retried, .job = id, .generation = request.getRetry()});
    }
    send_status(asker, id);
}

const JobRecord* FrontDesk::find(Asker asker, const JobId& id) {
    const JobRecord* job = log_.ledger().find(id);
    if (job != nullptr && job->whole) return job;
    // As a partition heals, a scheduler that has just come back may be bringing it.
    if (job != nullptr && job->forgotten)
        send_problem(asker, ProblemKind::REFUSED, fmt::format("no such job: {} was forgotten", id));
    else
        send_missing(asker, id, "; `peergrid jobs` lists them",
                     job != nullptr && !job->packed_spec.empty());
    return nullptr;
}

void FrontDesk::send_missing(Asker asker, const std::string& job, std::string_view hint,
                             bool exists) {
    if (!exists && mesh_.self().complete && replicator_.caught_up_as_lead())
        send_problem(asker, ProblemKind::UNKNOWN, fmt::format("no such job: {}{}", job, hint));
    else
        send_problem(asker, ProblemKind::UNAVAILABLE,
                     fmt::format("job {} is unavailable: if it exists, it is on a scheduler that "
                                 "is down; `peergrid peers` lists the lost ones",
                                 job));
}

void FrontDesk::send_named(Asker asker, const std::string& name) {
    std::vector<const JobId*> found;
    for (const auto& [key, job] : log_.ledger().listed())
        if (job->name == name && !name.empty()) found.push_back(&key.second);
    if (found.size() == 1)
        send_status(asker, *found.front());
    else if (found.empty())
        send_missing(asker, name, "; `peergrid jobs` lists them");
    else
        send_problem(
            asker, ProblemKind::REFUSED,
            fmt::format("{} jobs have the name {}; give an ID, such as the latest one's, {}",
                        found.size(), name, *found.back()));
}

void FrontDesk::send_last(Asker asker, const std::string& owner) {
    const auto& listed = log_.ledger().listed();
    const auto last = std::find_if(listed.rbegin(), listed.rend(),
                                   [&](const auto& entry) { return entry.second->owner == owner; });
    if (last != listed.rend())
        send_status(asker, last->first.second);
    else
        send_missing(asker, "last", fmt::format(", since {} has none stored", owner));
}

bool FrontDesk::is_unused(Asker asker, const JobId& id) {
    for (const JobId& user : log_.ledger().users_of(id))
        if (!log_.ledger().find(user)->has_succeeded()) {
            send_problem(
                asker, ProblemKind::REFUSED,
                fmt::format(
                    "job {} takes the files of {}, and has not succeeded; forget that one first",
                    user, id));
            return false;
        }
    // Once it is forgotten, a follower could not tell whether it had succeeded.
    for (const auto& [follower, queue] : dispatcher_.pool().queues)
        if (std::ranges::contains(queue.follows, id)) {
            send_problem(asker, ProblemKind::UNAVAILABLE,
                         fmt::format("job {} has yet to hear how {} ended", follower, id));
            return false;
        }
    return true;
}

void FrontDesk::let_go_of(Asker asker, const JobId& id) {
    if (!is_unused(asker, id)) return;
    const auto reply = std::make_shared<Outgoing>();
    (*reply)->initReply().setDone();
    send(asker, reply, log_.have());
}

void FrontDesk::forget(Asker asker, const JobId& id) {
    if (const JobRecord* known = log_.ledger().find(id); known == nullptr || !known->forgotten) {
        const JobRecord* job = find(asker, id);
        if (job == nullptr) return;
        if (!job->has_ended()) {
            send_problem(asker, ProblemKind::REFUSED,
                         fmt::format("job {} has not ended; cancel it first", id));
            return;
        }
        if (!is_unused(asker, id)) return;
        log_.append({.kind = Fact::Kind::forgotten, .job = id});
    }
    send_done(asker, id);
}

void FrontDesk::on_fact(const Fact& fact) {
    timelines_.on_fact(fact);
    if (!fact.job.empty() && !polls_.empty()) changed_jobs_.insert(fact.job);
}

void FrontDesk::on_tick() {
    polls_.remove_if([&](const Poll& poll) { return try_answer(poll); });
    review_peeks();
}

void FrontDesk::settle() {
    if (changed_jobs_.empty()) return;
    polls_.remove_if(
        [&](const Poll& poll) { return changed_jobs_.contains(poll.job) && try_answer(poll); });
    changed_jobs_.clear();
}

bool FrontDesk::try_answer(const Poll& poll) {
    const JobRecord* job = find(poll.asker, poll.job);
    if (job == nullptr) return true;
    const bool is_due = mesh_.now() >= poll.deadline;
    if (!poll.tasks) {
        if (!job->has_ended() && !is_due) return false;
        send_status(poll.asker, poll.job);
        return true;
    }
    TaskRange ended = *poll.tasks;
    if (!job->cancelled) ended.end = std::min(ended.end, job->decided.run_end(ended.begin));
    if (ended.empty() && !poll.tasks->empty() && !is_due) return false;
    send_page(poll.asker, poll.job, *job, ended, poll.with_rows);
    return true;
}

} // namespace peergrid
