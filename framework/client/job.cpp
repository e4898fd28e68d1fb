#include <peergrid/job.hpp>

#include <algorithm>

#include "client/client.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"

namespace peergrid {

namespace {

struct Answer {
    JobStatus status;
    std::uint32_t generation = 0;
};

template <class Fill>
Answer ask(Connection& connection, const JobId& job, bool& job_exists, Fill fill) {
    Outgoing message;
    fill(init_request(message, job));
    const auto entry = connection.client().statuses.prepare_request(message->getRequest(), job);
    Answer answer;
    const auto take = [&](wire::Reply::Reader reply) {
        if (reply.isStatus())
            answer = {connection.client().statuses.read_reply(reply.getStatus(), *entry),
                      reply.getStatus().getGeneration()};
    };
    connection.call(message, {.on_reply = take, .job_exists = job_exists});
    job_exists = true;
    return answer;
}

} // namespace

JobStatus JobHandle::status() const {
    return ask(*connection_, id(), exists_, [](auto request) { request.setStatus(); }).status;
}

JobStatus JobHandle::wait(const Progress& progress) const {
    while (true) {
        JobStatus now =
            ask(*connection_, id(), exists_, [](auto request) { request.setAwait(); }).status;
        if (progress) progress(now);
        if (has_ended(now.state)) return now;
    }
}

State JobHandle::log(std::uint64_t task, const LogSink& sink, bool follow) const {
    LogCursor cursor{task};
    const auto pass_on = [&](std::string_view output, std::string_view error_output) {
        cursor.output += output.size();
        cursor.error_output += error_output.size();
        sink({cursor.attempt, output, error_output});
    };
    TaskResult piece;
    for (bool later = false;;) {
        Outgoing message;
        auto request = init_request(message, id()).initLog();
        write(request.initCursor(), cursor);
        request.setLater(later);
        connection_->call(message, {.on_reply =
                                        [&](wire::Reply::Reader reply) {
                                            piece = peergrid::read(reply.getLog()).at(0);
                                        },
                                    .job_exists = exists_});
        exists_ = true;
        if (has_ended(piece.state)) break;
        if (piece.state == State::running) cursor.move_to(PeerId{piece.peer}, piece.attempts);
        pass_on(piece.output, piece.error_output);
        later = piece.output.size() < limits::log_piece_bytes &&
                piece.error_output.size() < limits::log_piece_bytes;
        if (later && !follow) return piece.state;
    }
    ResultReader reader = read({.first_task = task, .last_task = task, .load = false});
    const TaskResult& result = *reader.next();
    if (result.state == State::cancelled && result.peer == 0) return result.state;
    cursor.move_to(PeerId{result.peer}, result.attempts);
    for (const Stream which : {Stream::output, Stream::error_output}) {
        if (which == Stream::output && reader.status().is_function) continue; // that is its value
        std::uint64_t had = which == Stream::output ? cursor.output : cursor.error_output;
        reader.stream(which, [&](std::string_view bytes) {
            const std::string_view rest = bytes.substr(std::min(bytes.size(), had));
            had -= bytes.size() - rest.size();
            which == Stream::output ? pass_on(rest, {}) : pass_on({}, rest);
        });
    }
    return result.state;
}

JobStatus JobHandle::cancel() const {
    return ask(*connection_, id(), exists_, [](auto request) { request.setCancel(); }).status;
}

// It names the generation to open, so that repeating it after a failover opens no second one.
JobStatus JobHandle::retry() const {
    const Answer before =
        ask(*connection_, id(), exists_, [](auto request) { request.setStatus(); });
    if (before.status.tasks.failed + before.status.tasks.cancelled == 0) return before.status;
    return ask(*connection_, id(), exists_,
               [&](auto request) { request.setRetry(before.generation + 1); })
        .status;
}

void JobHandle::forget() const {
    // Jobs of other groups may still need it, and only those groups know.
    std::vector<GroupRef> groups;
    Outgoing question;
    init_request(question, id()).setStatus();
    JobStatusCache& statuses = connection_->client().statuses;
    const auto entry = statuses.prepare_request(question->getRequest(), id());
    const auto collect_groups = [&](wire::Reply::Reader reply) {
        if (!has_ended(statuses.read_reply(reply.getStatus(), *entry).state)) return;
        for (const auto name : reply.getStatus().getAwaitedIn())
            groups.push_back({peergrid::read(name)});
    };
    const auto call =
        connection_->start(question, {.on_reply = collect_groups, .job_exists = exists_});
    connection_->wait([&] { return call->done; });
    if (call->error && call->error->kind() != Error::Kind::bad_input) throw Error(*call->error);
    exists_ = exists_ || !call->error;
    const std::vector<std::string> missed =
        connection_->client().visit(groups, [&](Connection& group) {
            Outgoing message;
            init_request(message, id()).setUsers();
            group.call(message);
        });
    if (!missed.empty())
        unavailable("job {} is kept, since a job of group {}, which is down, may still need it",
                    id(), missed.front());
    ask(*connection_, id(), exists_, [](auto request) { request.setForget(); });
}

} // namespace peergrid
