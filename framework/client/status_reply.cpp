#include "client/status_reply.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace peergrid {
namespace {

State state_of(const TaskCounts& tasks, const Policy& policy) {
    if (tasks.waiting + tasks.running > 0)
        return tasks.waiting == tasks.total ? State::waiting : State::running;
    if (policy.max_failures > 0 && tasks.failed >= policy.max_failures) return State::failed;
    if (tasks.cancelled > 0) return State::cancelled;
    return tasks.failed > 0 ? State::failed : State::succeeded;
}

std::string what(const JobSpec& spec) {
    if (spec.kind == JobSpec::Kind::function)
        return spec.words.front() + " in " +
               (spec.libraries.empty() ? "?" : spec.libraries.front().name);
    return fmt::to_string(fmt::join(spec.words, " "));
}

} // namespace

JobStatus read_status(wire::Status::Reader status, const JobSpec& spec,
                      std::uint64_t min_succeeded) {
    TaskCounts tasks = read_counts(status);
    // In this order, so that a job that this leader still runs does not seem to have ended.
    for (std::uint64_t* count : {&tasks.failed, &tasks.cancelled, &tasks.waiting, &tasks.running}) {
        if (tasks.succeeded >= min_succeeded) break;
        const std::uint64_t moved = std::min(*count, min_succeeded - tasks.succeeded);
        *count -= moved;
        tasks.succeeded += moved;
    }
    const JobId id = read(status.getJob());
    JobStatus job{.id = id,
                  .name = spec.name,
                  .state = state_of(tasks, spec.policy),
                  .group = group_of(id),
                  .owner = spec.owner,
                  .what = what(spec),
                  .is_function = spec.kind == JobSpec::Kind::function,
                  .collects_files = spec.cwd.empty(),
                  .submitted =
                      std::chrono::system_clock::time_point(Duration(spec.submitted_at_micros)),
                  .copies = status.getCopies(),
                  .reason = read(status.getReason()),
                  .fits_nowhere = status.getFitsNowhere(),
                  .was_stopped = tasks.cancelled > 0 && status.getReason().size() > 0,
                  .follows_another = status.getFollowsAnother(),
                  .needs = {spec.needs.cpus, spec.needs.memory, spec.needs.gpus, spec.needs.named,
                            spec.where, spec.is_pinned ? group_of(id) : ""},
                  .policy = spec.policy,
                  .tasks = tasks};
    for (const auto cause : status.getFailures())
        job.failures.push_back({cause.getCount(), cause.getTask(), read(cause.getError()),
                                read(cause.getLastWords()), cause.getPeer(),
                                read(cause.getHost())});
    std::ranges::sort(job.failures, {},
                      [](const Failures& cause) { return std::pair(~cause.count, cause.task); });
    if (has_ended(job.state) && job.reason.empty() && !job.failures.empty())
        job.reason = fmt::format("task {} failed: {}", job.failures.front().task,
                                 job.failures.front().error);
    return job;
}

} // namespace peergrid
