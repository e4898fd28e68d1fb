#include "reports.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/member.hpp"
#include "core/units.hpp"
#include "text_layout.hpp"

namespace peergrid::cli {
namespace {

std::string age(const JobStatus& job) {
    const auto seconds =
        std::chrono::round<std::chrono::seconds>(std::chrono::system_clock::now() - job.submitted);
    return seconds.count() <= 0 ? "just now" : format_time(seconds) + " ago";
}

void add_failures(Table& fields, const JobStatus& status) {
    std::uint64_t explained = 0;
    for (const Failures& cause : status.failures) {
        std::string text = fmt::format("{}: {}", count_of(cause.count, "task"), cause.error);
        if (cause.peer != 0 && cause.count > 1)
            text += ", all on " + describe(Member{.id = PeerId{cause.peer}, .host = cause.host});
        fields.push_back({explained == 0 ? "failed" : "", text});
        fields.push_back(
            {"", fmt::format("  {}task {}{}{}", cause.count > 1 ? "such as " : "", cause.task,
                             cause.last_words.empty() ? "" : ": ", cause.last_words)});
        explained += cause.count;
    }
    if (explained < status.tasks.failed)
        fields.push_back(
            {"", count_of(status.tasks.failed - explained, "task") + ": other causes"});
}

} // namespace

std::string counts_text(const TaskCounts& tasks) {
    std::vector<std::string> parts;
    for (const auto& [count, state] : {std::pair(tasks.succeeded, State::succeeded),
                                       {tasks.failed, State::failed},
                                       {tasks.cancelled, State::cancelled},
                                       {tasks.running, State::running},
                                       {tasks.waiting, State::waiting}})
        if (count > 0) parts.push_back(fmt::format("{} {}", count, to_string(state)));
    return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string status_text(const JobStatus& status, std::size_t width) {
    Table fields{
        {"job", status.name.empty() ? status.id : status.id + ", named " + status.name},
        {"state", std::string(to_string(status.state))},
        {"runs", printable(status.what, 200)},
        {"submitted", fmt::format("{}, by {}", age(status), status.owner)},
        {"copies",
         fmt::format("{}{}", status.copies,
                     status.copies == 1 ? " (it is lost if that scheduler's disk is)" : "")},
        {"tasks", fmt::format("{}: {}", status.tasks.total, counts_text(status.tasks))}};
    if (!status.reason.empty() && !has_ended(status.state))
        fields.push_back({"waiting", status.reason});
    if (!status.reason.empty() && status.was_stopped) fields.push_back({"stopped", status.reason});
    add_failures(fields, status);
    return format_fields(fields, width);
}

std::string jobs_text(const std::vector<JobStatus>& jobs, std::size_t width) {
    Table rows{{"ID", "NAME", "STATE", "SUCCEEDED", "FAILED", "OWNER", "SUBMITTED", "RUNS"}};
    for (const JobStatus& job : jobs)
        rows.push_back({job.id, job.name.empty() ? "-" : printable(job.name, 20),
                        std::string(to_string(job.state)),
                        fmt::format("{}/{}", job.tasks.succeeded, job.tasks.total),
                        std::to_string(job.tasks.failed), job.owner, age(job),
                        printable(job.what, 60)});
    return format_table(std::move(rows), width, 12,
                        {"OWNER", "SUBMITTED", "RUNS", "FAILED", "NAME"});
}

} // namespace peergrid::cli
