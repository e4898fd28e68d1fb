// Taking in a job: first its rows, and only then the fact that makes it a job. Its client has
// already made its files safe on the caches.
#include <algorithm>

#include "core/limits.hpp"
#include "core/pack.hpp"
#include "scheduler/front_desk.hpp"

namespace peergrid {

namespace {

std::string describe_expired_upload(const JobId& job) {
    return fmt::format("the upload of job {} was deleted: the job was forgotten, or its client was "
                       "disconnected for an hour; submit again",
                       job);
}

} // namespace

Fact FrontDesk::rows_fact(const JobId& job, wire::Request::Rows::Reader rows) {
    const TaskRange span = read(rows.getRows());
    if (job.empty() || rows.getSource() > limits::sources_per_job || span.empty() ||
        span.size() > limits::row_chunk_rows ||
        unpack_strings(view(rows.getBody())).size() != span.size())
        throw MalformedMessage("malformed rows");
    return {.kind = Fact::Kind::rows,
            .job = job,
            .source = rows.getSource(),
            .tasks = TaskSet(span),
            .body = read(rows.getBody())};
}

bool FrontDesk::has_room(Asker asker) {
    std::string why = why_full(mesh_);
    if (log_.ledger().listed().size() >= limits::jobs_per_group)
        why = fmt::format("the group holds {} jobs, its limit; `peergrid forget` some",
                          limits::jobs_per_group);
    if (replicator_.is_final()) why = "the group's last scheduler is stopping";
    if (!why.empty()) send_problem(asker, ProblemKind::UNAVAILABLE, why);
    return why.empty();
}

void FrontDesk::add_rows(Asker asker, const JobId& job, wire::Request::Rows::Reader rows) {
    const JobRecord* known = log_.ledger().find(job);
    if (known != nullptr && known->forgotten) {
        send_problem(asker, ProblemKind::REFUSED, describe_expired_upload(job));
        return;
    }
    if (known == nullptr || !known->whole) {
        if (!has_room(asker)) return;
        log_.append(rows_fact(job, rows));
    }
    send_done(asker, job);
}

void FrontDesk::submit(Asker asker, const JobId& id, wire::Request::Submit::Reader request) {
    const std::string packed_spec = read(request.getSpec());
    const JobSpec spec = unpack_spec(packed_spec);
    if (id.empty()) throw MalformedMessage("a malformed job");
    std::ignore = spec.tasks(); // these two throw if the client should not have sent it
    std::ignore = Where(spec.where);

    const JobRecord* job = log_.ledger().find(id);
    if (job != nullptr && job->forgotten) {
        send_problem(asker, ProblemKind::REFUSED, describe_expired_upload(id));
        return;
    }
    if (job != nullptr && !job->packed_spec.empty() && job->packed_spec != packed_spec) {
        send_problem(asker, ProblemKind::REFUSED,
                     fmt::format("the ID {} is taken; submit again", id));
        return;
    }
    if (job == nullptr || !job->whole) {
        if (!has_room(asker) || !has_its_files(asker, spec)) return;
        for (const auto rows : request.getRows()) log_.append(rows_fact(id, rows));
        job = log_.ledger().find(id);
        if (!(job != nullptr ? *job : JobRecord{}).has_rows_for(spec)) {
            send_problem(asker, ProblemKind::UNAVAILABLE,
                         "some of the job's rows are on a scheduler that is down");
            return;
        }
        log_.append({.kind = Fact::Kind::submitted,
                     .job = id,
                     .body = packed_spec,
                     .by_complete_lead = mesh_.self().complete});
    }
    send_status(asker, id);
}

bool FrontDesk::has_its_files(Asker asker, const JobSpec& spec) {
    if (const JobRecord* library = log_.ledger().find(spec.library_holder);
        library != nullptr && library->forgotten) {
        const auto reply = std::make_shared<Outgoing>();
        (*reply)->initReply().setLibraryIsGone();
        send(asker, reply, {});
        return false;
    }
    return std::ranges::all_of(spec.input_jobs, [&](const JobId& id) {
        return !mesh_.self().is_in(group_of(id)) || find(asker, id) != nullptr;
    });
}

void FrontDesk::abandon(Asker asker, const JobId& id) {
    const JobRecord* job = log_.ledger().find(id);
    if (!id.empty() && (job == nullptr || (job->packed_spec.empty() && !job->forgotten)))
        log_.append({.kind = Fact::Kind::forgotten, .job = id});
    send_done(asker, id);
}

} // namespace peergrid
