#include "dashboard/views.hpp"

#include <cmath>

#include <fmt/format.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/units.hpp"
#include "json/parts.hpp"
#include "json/reports.hpp"

namespace peergrid::dashboard {
namespace {

using peergrid::seconds;

double seconds(std::chrono::system_clock::time_point time) {
    return seconds(time.time_since_epoch());
}

std::string shortened(const std::string& text) {
    return text.size() <= limits::cause_bytes ? text : text.substr(0, limits::cause_bytes) + "…";
}

std::string appointment_object(const Appointment& one) {
    return fmt::format(R"({{"at":{},"peer":{},"host":{},"role":{}}})", seconds(one.at),
                       peer_or_null(one.peer), json_string(one.host), json_string(one.role));
}

std::string group_object(const GroupStatus& group) {
    return fmt::format(
        R"({{"name":{},"down":{},"place":{},"successor":{},"parent":{},"jobs":{},"tasks":{},"appointments":{}}})",
        json_string(group.name), group.is_down, std::ldexp(static_cast<double>(group.key), -64),
        text_or_null(group.successor), text_or_null(group.parent), group.jobs,
        counts_json(group.tasks), json_array(group.appointments, appointment_object));
}

std::string stretch_object(const Stretch& one) {
    return fmt::format(
        R"({{"peer":{},"begin":{},"end":{},"busy":{},"task":{},"succeeded":{},"failed":{}}})",
        peer_or_null(one.peer), seconds(one.begin), seconds(one.end), seconds(one.busy), one.task,
        one.succeeded, one.failed);
}

std::string running_object(const Timeline::Running& one) {
    return fmt::format(R"({{"peer":{},"task":{},"begin":{}}})", peer_or_null(one.peer), one.task,
                       seconds(one.begin));
}

std::string task_fields(const ResultReader& reader, const TaskResult& task) {
    std::string row;
    for (const Cell& cell : reader.row())
        row += (row.empty() ? "" : "  ") + (cell.name.empty() ? "" : cell.name + '=') +
               shortened(cell.text);
    return fmt::format(
        R"("task":{},"row":{},"state":"{}","attempts":{},"peer":{},"seconds":{},"peak_memory":{},"error":{})",
        task.task, json_string(shortened(row)), to_string(task.state), task.attempts,
        peer_or_null(task.peer), seconds(task.time), task.peak_memory,
        text_or_null(shortened(task.error)));
}

// An output may have gigabytes, so reading stops when there is enough to show.
class Excerpt {
public:
    struct IsFull {};

    void add(std::string_view bytes) {
        text += bytes.substr(0, limits::shown_output_bytes + 1 - text.size());
    }
    void fill(const ResultReader& reader, Stream which) try {
        reader.stream(which, [this](std::string_view bytes) {
            add(bytes);
            if (is_cut()) throw IsFull{};
        });
    } catch (const IsFull&) {
        return;
    }
    [[nodiscard]] bool is_cut() const { return text.size() > limits::shown_output_bytes; }

    std::string text;
};

void peek(const JobHandle& job, std::uint64_t task, Excerpt& output, Excerpt& errors) try {
    std::ignore = job.log(task, [&](const LogPiece& piece) {
        output.add(piece.output);
        errors.add(piece.error_output);
        if (output.is_cut() || errors.is_cut()) throw Excerpt::IsFull{};
    });
} catch (const Excerpt::IsFull&) {
    return;
}

} // namespace

std::string overview_json(const Grid& grid) {
    const std::vector<GroupStatus> groups = grid.groups();
    std::vector<JobStatus> jobs = grid.jobs({.ended = limits::shown_ended_jobs});
    // Those that run come first, then those that wait, then the rest; the latest first in each.
    std::ranges::reverse(jobs);
    std::ranges::stable_partition(jobs,
                                  [](const JobStatus& job) { return job.state == State::running; });
    const auto ended = std::ranges::stable_partition(
        jobs, [](const JobStatus& job) { return !has_ended(job.state); });
    const std::ptrdiff_t unfinished = ended.begin() - jobs.begin();
    jobs.resize(
        std::min(jobs.size(), static_cast<std::size_t>(unfinished) + limits::shown_ended_jobs));
    jobs.erase(jobs.begin() + std::min<std::ptrdiff_t>(unfinished, limits::shown_unfinished_jobs),
               jobs.begin() + unfinished);
    for (JobStatus& job : jobs) {
        job.what = shortened(job.what);
        job.failures.clear();
    }
    return fmt::format(R"({{"now":{},"groups":{},"jobs":{}}})",
                       seconds(std::chrono::system_clock::now()), json_array(groups, group_object),
                       jobs_json(jobs));
}

std::string job_json(const JobHandle& job) {
    Timeline timeline = job.timeline();
    for (const auto until = std::chrono::steady_clock::now() + limits::tick;
         timeline.gathered < 1 && std::chrono::steady_clock::now() < until;)
        timeline = job.timeline();
    JobStatus status = job.status();
    status.what = shortened(status.what);
    return fmt::format(R"({{"now":{},"status":{},"gathered":{},"stretches":{},"running":{}}})",
                       seconds(std::chrono::system_clock::now()), status_json(status),
                       timeline.gathered, json_array(timeline.stretches, stretch_object),
                       json_array(timeline.running, running_object));
}

std::string tasks_json(const JobHandle& job, std::uint64_t first, bool only_failed) {
    ReadOptions options{.follow = false, .rows = true, .first_task = first, .load = false};
    if (only_failed)
        options.only = State::failed;
    else
        options.last_task = first + limits::shown_tasks;
    ResultReader reader = job.read(options);
    std::vector<std::string> tasks;
    const TaskResult* task = reader.next();
    for (; task != nullptr && tasks.size() < limits::shown_tasks; task = reader.next())
        tasks.push_back('{' + task_fields(reader, *task) + '}');
    return fmt::format(R"({{"tasks":{},"next":{}}})", json_array(tasks, std::identity()),
                       task != nullptr ? task->task : 0);
}

std::string task_json(const JobHandle& job, std::uint64_t number) {
    ResultReader reader = job.read(
        {.follow = false, .rows = true, .first_task = number, .last_task = number, .load = false});
    const TaskResult* task = reader.next();
    if (task == nullptr) bad_input("job {} has no task {}", job.id(), number);
    Excerpt output;
    Excerpt errors;
    if (task->state == State::running) {
        peek(job, number, output, errors);
    } else {
        output.fill(reader, Stream::output);
        errors.fill(reader, Stream::error_output);
    }
    const bool is_cut = output.is_cut() || errors.is_cut();
    const bool is_function = reader.status().is_function;
    if (is_function)
        output.text =
            task->state == State::succeeded && !output.is_cut() ? cbor_to_json(output.text) : "";
    return fmt::format(R"({{{},"{}":{},"stderr":{},"cut":{}}})", task_fields(reader, *task),
                       is_function ? "value" : "stdout", json_string(output.text),
                       json_string(errors.text), is_cut);
}

} // namespace peergrid::dashboard
