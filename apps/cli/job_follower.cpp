#include "job_follower.hpp"

#include <fmt/core.h>

#include "file_fetch.hpp"
#include "interruption.hpp"
#include "reports.hpp"
#include "result_output.hpp"

namespace peergrid::cli {
namespace {

// As --tasks takes them.
std::string format_tasks(const TaskSet& tasks) {
    constexpr std::size_t max_range_count = 20;
    std::string text;
    for (std::size_t index = 0; index < tasks.ranges().size(); ++index) {
        if (index == max_range_count) return text + " and more";
        const TaskRange range = tasks.ranges()[index];
        text += fmt::format("{}{}", index > 0 ? "," : "", range.begin);
        if (range.size() > 1) text += fmt::format("..{}", range.end - 1);
    }
    return text;
}

class JobFollower {
public:
    JobFollower(const JobHandle& job, const Arguments& arguments, Terminal& terminal)
        : job_(job), arguments_(arguments), terminal_(terminal),
          files_(job,
                 {arguments.job.files.into.empty() ? job.id() : arguments.job.files.into,
                  arguments.flat},
                 terminal, arguments.command == "run") {}

    ExitCode follow() {
        ResultReader reader = job_.read({.rows = arguments_.json || files_.needs_rows(),
                                         .progress =
                                             [&](const JobStatus& status) {
                                                 cancel_if_signalled();
                                                 terminal_.show_progress(status);
                                                 files_.look_ahead(status);
                                             },
                                         .before_wait = [&] { terminal_.flush(); },
                                         .load = false,
                                         .on_download = terminal_.transfer_progress(),
                                         .defers_sync = true});
        while (const TaskResult* result = reader.next()) {
            cancel_if_signalled();
            const TaskCounts& tasks = reader.status().tasks;
            // A cancelled job may have a billion tasks left, with nothing to print.
            if (result->state == State::cancelled && (!arguments_.json || signal_ != 0) &&
                finished_count_ == tasks.succeeded + tasks.failed) {
                unfinished_.add({result->task, tasks.total + 1});
                break;
            }
            print(reader, *result);
        }
        terminal_.flush();
        files_.sync(reader);
        return finish(reader.status());
    }

private:
    void cancel_if_signalled() {
        if (signal_ != 0 || deferred_signal == 0) return;
        signal_ = deferred_signal;
        job_.cancel();
    }

    void print(const ResultReader& reader, const TaskResult& result) {
        if (result.state == State::cancelled)
            unfinished_.add(only(result.task));
        else
            ++finished_count_;
        files_.pass(reader, result);
        if (arguments_.json) print_json(reader, result, terminal_);
        if (arguments_.json || result.state == State::cancelled) return;
        print_plain(reader, result, terminal_);
        print_error_output(reader, terminal_);
        // A job that no worker can start fails a billion times for one reason.
        const bool is_repeat = !result.exit && result.error == last_error_;
        if (result.state == State::failed && !is_repeat &&
            ++failure_count_ <= limits::told_failures)
            terminal_.say(
                fmt::format("task {} failed: {}", result.task, last_error_ = result.error));
    }

    ExitCode finish(const JobStatus& status) {
        if (status.state != State::succeeded)
            terminal_.say(fmt::format("of {}, {}{}", count_of(status.tasks.total, "task"),
                                      counts_text(status.tasks),
                                      status.was_stopped ? "; " + status.reason : ""));
        if (!unfinished_.empty())
            terminal_.say(fmt::format("{} {} did not finish",
                                      unfinished_.size() == 1 ? "task" : "tasks",
                                      format_tasks(unfinished_)));
        const bool has_all_files = files_.finish();
        if (signal_ != 0) return static_cast<ExitCode>(128 + signal_);
        return has_all_files ? exit_code(status) : exit_bad_input;
    }

    const JobHandle& job_;
    const Arguments& arguments_;
    Terminal& terminal_;
    FileFetch files_;
    int signal_ = 0;
    TaskSet unfinished_;
    std::uint64_t finished_count_ = 0;
    std::uint64_t failure_count_ = 0;
    std::string last_error_;
};

} // namespace

ExitCode follow_job(const JobHandle& job, const Arguments& arguments, Terminal& terminal) {
    defer_signals({SIGINT});
    // A private grid's results end with this process.
    if (arguments.command == "run") defer_signals({SIGTERM, SIGHUP});
    try {
        return JobFollower(job, arguments, terminal).follow();
    } catch (const ClosedOutput&) { // whoever stops reading has no use for the rest
        job.cancel();
        return exit_task_failed;
    }
}

} // namespace peergrid::cli
