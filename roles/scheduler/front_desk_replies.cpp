// Writing the answers, and holding each until what it tells is safe.
#include <algorithm>

#include "core/limits.hpp"
#include "core/pack.hpp"
#include "scheduler/front_desk.hpp"

namespace peergrid {

namespace {

// A listing shows neither the environment nor the inputs, which are what makes a spec large.
void write_listed_spec(wire::Status::Builder status, const std::string& packed_spec) {
    if (packed_spec.size() <= 4 * limits::KiB) {
        status.setSpec(as_data(packed_spec));
        return;
    }
    JobSpec spec = unpack_spec(packed_spec);
    spec.env.clear();
    spec.inputs.clear();
    status.setSpec(as_data(pack(spec)));
}

} // namespace

void FrontDesk::send_page(Asker asker, const JobId& id, const JobRecord& job, TaskRange tasks,
                          bool with_rows) {
    std::vector<TaskResult> results;
    Strings rows;
    if (!tasks.empty()) {
        results = read_results(log_, id, job, tasks);
        tasks.end = tasks.begin + results.size();
        if (with_rows)
            tasks = RowReader(log_, id).read(unpack_spec(job.packed_spec), tasks,
                                             limits::page_bytes, rows);
        results.resize(tasks.size());
        const TaskSet running = dispatcher_.pool().running(id);
        for (TaskResult& result : results)
            if (result.state == State::waiting && running.contains(result.task))
                result.state = State::running;
    }
    const auto reply = std::make_shared<Outgoing>();
    auto page = (*reply)->initReply().initPage();
    write_status(page.initStatus(), id, job);
    if (!asker.has_spec) page.getStatus().setSpec(as_data(job.packed_spec));
    write(page.initRun(), results);
    write(page.initRows(), rows);
    send(asker, reply, job.marks);
}

void FrontDesk::write_status(wire::Status::Builder status, const JobId& id,
                             const JobRecord& job) const {
    const std::uint64_t undecided = job.undecided_count();
    const std::uint64_t running = dispatcher_.pool().running(id).size();
    const JobQueue* queue = dispatcher_.pool().queue(id);
    status.setJob(id);
    status.setStamp(job.stamp);
    status.setFollowsAnother(queue != nullptr && !queue->follows.empty());
    write(status.initAwaitedIn(length(job.awaited_in)),
          std::vector(std::from_range, job.awaited_in));
    status.setGeneration(job.generation);
    status.setCopies(replicator_.copies(job.marks));
    status.setTotal(job.tasks.size());
    status.setRunning(running);
    status.setSucceeded(job.succeeded.size());
    status.setFailed(job.failed_count());
    status.setCancelled(job.cancelled ? undecided : 0);
    if (job.cancelled) {
        status.setReason(as_data(job.why_cancelled));
    } else if (const std::string error = dispatcher_.pool().get_delivery_error(id);
               !error.empty()) {
        status.setReason(as_data(error));
    } else if (undecided > running) {
        status.setReason(as_data(dispatcher_.why_waiting(id)));
        status.setFitsNowhere(dispatcher_.fits_nowhere(id));
    }
    auto failures = status.initFailures(job.failed_count() > 0 ? length(job.failures.groups()) : 0);
    for (unsigned i = 0; i < failures.size(); ++i) {
        const Failures& cause = job.failures.groups()[i].failures;
        failures[i].setCount(std::min(cause.count, job.failed_count()));
        failures[i].setTask(cause.task);
        failures[i].setError(as_data(cause.error));
        failures[i].setLastWords(as_data(cause.last_words));
        if (job.succeeded_on.empty() || std::ranges::contains(job.succeeded_on, PeerId{cause.peer}))
            continue;
        failures[i].setPeer(cause.peer);
        if (const Member* worker = mesh_.linked(PeerId{cause.peer}))
            failures[i].setHost(worker->host);
    }
}

void FrontDesk::send_status(Asker asker, const JobId& id) {
    const JobRecord& job = *log_.ledger().find(id);
    const auto reply = std::make_shared<Outgoing>();
    write_status((*reply)->initReply().initStatus(), id, job);
    if (!asker.has_spec) (*reply)->getReply().getStatus().setSpec(as_data(job.packed_spec));
    send(asker, reply, job.marks);
}

void FrontDesk::send_timeline(Asker asker, const JobId& id, const JobRecord& job) {
    const auto reply = std::make_shared<Outgoing>();
    timelines_.write((*reply)->initReply().initTimeline(), id, job, dispatcher_.pool());
    send(asker, reply, job.marks);
}

void FrontDesk::send_jobs(Asker asker, const JobId& after, wire::Request::Listing::Reader listing) {
    const auto& listed = log_.ledger().listed();
    auto recent = listing.getEnded() < listed.size() ? listed.end() : listed.begin();
    for (std::uint64_t ended = 0; recent != listed.begin() && ended < listing.getEnded();)
        if ((--recent)->second->has_ended()) ++ended;

    std::vector<std::pair<const JobId*, const JobRecord*>> page;
    std::size_t bytes = 0;
    Marks marks;
    for (auto entry = listed.upper_bound({listing.getStamp(), after});
         entry != listed.end() && page.size() < limits::page_jobs && bytes < limits::page_bytes;
         ++entry) {
        if (entry->second->has_ended() && (recent == listed.end() || entry->first < recent->first))
            continue;
        page.emplace_back(&entry->first.second, entry->second);
        bytes += entry->second->packed_spec.size();
        marks.raise(entry->second->marks);
    }
    const auto reply = std::make_shared<Outgoing>();
    auto answer = (*reply)->initReply().initJobs();
    answer.setStored(length(listed));
    auto jobs = answer.initPage(length(page));
    for (unsigned i = 0; i < jobs.size(); ++i) {
        write_status(jobs[i], *page[i].first, *page[i].second);
        write_listed_spec(jobs[i], page[i].second->packed_spec);
    }
    send(asker, reply, marks);
}

void FrontDesk::send_peers(Asker asker) {
    const std::vector<Sighting> peers = mesh_.sightings(false);
    const auto reply = std::make_shared<Outgoing>();
    write((*reply)->initReply().initPeers(length(peers)), peers);
    send(asker, reply, {});
}

void FrontDesk::send_done(Asker asker, const JobId& id) {
    const JobRecord* job = log_.ledger().find(id);
    const auto reply = std::make_shared<Outgoing>();
    (*reply)->initReply().setDone();
    send(asker, reply, job != nullptr ? job->marks : Marks{});
}

void FrontDesk::send_problem(Asker asker, ProblemKind kind, const std::string& text) {
    const auto reply = std::make_shared<Outgoing>();
    auto problem = (*reply)->initReply().initProblem();
    problem.setKind(kind);
    problem.setText(as_data(text));
    send(asker, reply, {});
}

void FrontDesk::send(Asker asker, const std::shared_ptr<Outgoing>& reply, const Marks& once_safe) {
    gate_.when_safe(once_safe, [this, asker, reply, once_safe] {
        auto answer = (*reply)->getReply();
        answer.setId(asker.request);
        // The copies are counted now, since the wait was for them.
        if (answer.isStatus() || answer.isPage())
            (answer.isPage() ? answer.getPage().getStatus() : answer.getStatus())
                .setCopies(replicator_.copies(once_safe));
        mesh_.send(asker.peer, *reply);
    });
}

} // namespace peergrid
