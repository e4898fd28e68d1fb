#include "scheduler/job_reader.hpp"

#include <algorithm>
#include <tuple>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {
namespace {

// Among facts that decide a task in the same way, the later epoch wins, then the fact's id.
bool loses_to(const FactPtr& a, const FactPtr& b) {
    return std::tie(a->epoch, a->stream, a->number) < std::tie(b->epoch, b->stream, b->number);
}

void overwrite(std::vector<TaskResult>& page, const Fact& fact, const TaskSet& tasks) {
    if (tasks.empty()) return;
    std::vector<TaskResult> results;
    if (!fact.body.empty()) results = unpack_results(fact.body);
    const std::uint64_t first = results.empty() ? 0 : results.front().task;
    for (const TaskRange range : tasks.ranges())
        for (std::uint64_t task = range.begin; task < range.end; ++task) {
            TaskResult& entry = page[task - page.front().task];
            if (fact.body.empty())
                entry = {.task = task,
                         .state = State::failed,
                         .attempts = entry.attempts,
                         .peer = raw(fact.peer),
                         .error = fact.error};
            else
                entry = std::move(results.at(task - first));
        }
}

void add_cancelled_output(std::vector<TaskResult>& page, const Fact& fact, const TaskSet& tasks) {
    overwrite(page, fact, tasks);
    for (const TaskRange range : tasks.ranges())
        for (std::uint64_t task = range.begin; task < range.end; ++task) {
            TaskResult& entry = page[task - page.front().task];
            entry.state = State::cancelled;
            entry.error = "cancelled";
            entry.exit.reset();
        }
}

} // namespace

TaskRange RowReader::read(const JobSpec& spec, TaskRange tasks, std::size_t most_bytes,
                          Strings& rows) {
    if (spec.stored_sources() == 0) return tasks;
    latest_.resize(spec.sources.size() + 1);
    std::uint64_t task = tasks.begin;
    for (; task < tasks.end && rows.bytes.size() < most_bytes; ++task)
        for (std::size_t source = 0; source < spec.sources.size(); ++source)
            if (spec.sources[source].is_stored())
                rows.add(row(source, spec.row_index(source, task)));
    return {tasks.begin, task};
}

void RowReader::fill(const JobSpec& spec, TaskRange tasks, Batch& batch) {
    if (!spec.has_task_inputs) {
        batch.tasks = read(spec, tasks, limits::batch_bytes, batch.rows);
        return;
    }
    latest_.resize(spec.sources.size() + 1);
    for (batch.tasks = {tasks.begin, tasks.begin};
         batch.tasks.end < tasks.end && batch.bytes() < limits::batch_bytes; ++batch.tasks.end) {
        read(spec, only(batch.tasks.end), limits::frame_bytes, batch.rows);
        batch.inputs.add(row(spec.sources.size(), batch.tasks.end - 1));
    }
}

std::string_view RowReader::row(std::size_t source, std::uint64_t index) {
    Chunk& chunk = latest_[source];
    if (index < chunk.span.begin || index >= chunk.span.end) {
        FactPtr found;
        log_.read_shelf(job_, Fact::rows_shelf(source), only(index), limits::row_chunk_rows,
                        [&](const FactPtr& fact) {
                            found = fact;
                            return false;
                        });
        if (!found) throw DiskError("rows that were stored are missing", true);
        chunk = {found->span(), unpack_strings(found->body)};
    }
    return chunk.rows.at(index - chunk.span.begin);
}

std::vector<TaskResult> read_results(const FactLog& log, const JobId& id, const JobRecord& job,
                                     TaskRange tasks) {
    tasks.end = std::min(tasks.end, tasks.begin + limits::page_tasks);
    std::vector<FactPtr> facts = job.wide_failures;
    std::size_t bytes = 0;
    log.read_shelf(id, Fact::results_shelf, tasks, job.widest_result, [&](const FactPtr& fact) {
        const std::uint64_t begin = fact->span().begin;
        if (bytes >= limits::page_bytes && begin > tasks.begin) {
            tasks.end = std::min(tasks.end, begin);
            return false;
        }
        bytes += unpacked_size(fact->body);
        facts.push_back(fact);
        return true;
    });

    std::vector<TaskResult> page(tasks.size());
    for (std::uint64_t task = tasks.begin; task < tasks.end; ++task) {
        TaskResult& entry = page[task - tasks.begin];
        entry.task = task;
        entry.attempts = job.spent.of(task);
        if (job.cancelled && !job.decided.contains(task)) {
            entry.state = State::cancelled;
            entry.error = "cancelled";
        }
    }
    const TaskSet wanted(tasks);
    std::ranges::sort(facts, loses_to);
    for (const FactPtr& fact : facts) {
        TaskSet decides = fact->tasks.common(wanted);
        if (fact->kind == Fact::Kind::cancelled_output) {
            if (job.cancelled && fact->generation == job.generation)
                add_cancelled_output(page, *fact, decides.without(job.decided));
            continue;
        }
        if (fact->generation == job.generation)
            decides.add(fact->failed.common(wanted).without(job.succeeded));
        overwrite(page, *fact, decides);
    }
    return page;
}

} // namespace peergrid
