#include <fmt/core.h>
#include <peergrid/grid.hpp>

#include "commands.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "interruption.hpp"
#include "job_follower.hpp"
#include "os/process.hpp"
#include "reports.hpp"
#include "rows/json_text.hpp"
#include "json/reports.hpp"

namespace peergrid::cli {
namespace {

std::uint32_t cpus_to_run_on(const Arguments& arguments) {
    const std::uint32_t cpus = arguments.parallel * arguments.job.needs.cpus;
    if (cpus > limits::cpus_per_worker)
        bad_input("-j times --cpus is {}, over the limit of {}", cpus, limits::cpus_per_worker);
    return cpus;
}

class JobCommand {
public:
    JobCommand(const Arguments& arguments, Terminal& terminal)
        : arguments_(arguments), terminal_(terminal),
          grid_(arguments.command == "run"
                    ? Grid::local({.cpus = cpus_to_run_on(arguments),
                                   .interrupt = &interrupted,
                                   .program = own_program,
                                   .offers_gpus = arguments.job.needs.gpus > 0 ||
                                                  !arguments.job.needs.where.empty()})
                    : Grid::connect({arguments.ticket, &interrupted,
                                     [&terminal](std::string_view text) { terminal.say(text); },
                                     arguments.site})) {}

    ExitCode run() {
        const std::string& command = arguments_.command;
        if (command == "run" || command == "submit") return submit();
        if (command == "jobs") {
            terminal_.print(arguments_.json ? jobs_json(grid_.jobs())
                                            : jobs_text(grid_.jobs(), terminal_.columns()));
            if (grid_.may_lack_jobs())
                terminal_.say("there may be more, on a scheduler that is down; `peergrid peers` "
                              "lists the lost ones, and `peergrid remove` removes one that will "
                              "never return");
            return exit_done;
        }
        const JobHandle job = grid_.job(arguments_.id);
        if (command == "wait") return wait(job);
        if (command == "results") return print_results(job, arguments_, terminal_);
        if (command == "logs") print_log(job);
        if (command == "status")
            terminal_.print(arguments_.json ? status_json(job.status())
                                            : status_text(job.status(), terminal_.columns()));
        if (command == "cancel") report(job.cancel());
        if (command == "retry") report(job.retry());
        if (command == "forget") {
            job.forget();
            if (arguments_.json)
                terminal_.print(
                    fmt::format("{{\"id\":{},\"forgotten\":true}}\n", json_string(job.id())));
        }
        return exit_done;
    }

private:
    ExitCode submit() {
        JobOptions options = arguments_.job;
        options.on_upload = terminal_.transfer_progress();
        if (arguments_.explain)
            options.explain = [this](std::string_view line) { terminal_.say(line); };
        const JobHandle job = grid_.submit(arguments_.work, arguments_.rows, options);
        terminal_.clear_progress();
        if (arguments_.command == "run") return follow_job(job, arguments_, terminal_);
        if (arguments_.wait)
            terminal_.print_error(job.id() + '\n');
        else
            terminal_.print(arguments_.json ? status_json(job.at_submission()) : job.id() + '\n');
        if (job.at_submission().copies == 1)
            terminal_.say("the job has one copy: its group has no second scheduler, and no worker "
                          "that could become one");
        warn_if_unfit(job.at_submission());
        return arguments_.wait ? follow_job(job, arguments_, terminal_) : exit_done;
    }

    void print_log(const JobHandle& job) {
        std::uint32_t attempt = 0;
        const auto print = [&](const LogPiece& piece) {
            if (const std::uint32_t before = std::exchange(attempt, piece.attempt);
                before != 0 && before != attempt)
                terminal_.say(fmt::format("the task has started over, as attempt {}", attempt));
            terminal_.print(piece.output);
            terminal_.print_error(piece.error_output);
            terminal_.check_reader();
        };
        if (const JobStatus now = job.status();
            arguments_.follow && now.state == State::waiting && !now.reason.empty())
            terminal_.say("the task waits: " + now.reason);
        const State state = job.log(arguments_.task, print, arguments_.follow);
        if (state == State::failed)
            terminal_.say(fmt::format(
                "task {} failed: {}", arguments_.task,
                job.read(
                       {.first_task = arguments_.task, .last_task = arguments_.task, .load = false})
                    .next()
                    ->error));
        else if (state != State::succeeded)
            terminal_.say(fmt::format("task {} is {}", arguments_.task, to_string(state)));
    }

    ExitCode wait(const JobHandle& job) {
        warn_if_unfit(job.status());
        const JobStatus status = job.wait(progress());
        report(status);
        return exit_code(status);
    }

    void warn_if_unfit(const JobStatus& status) {
        if (status.fits_nowhere)
            terminal_.say("the job waits for a worker that fits: " + status.reason);
    }

    void report(const JobStatus& status) {
        if (arguments_.json)
            terminal_.print(status_json(status));
        else
            terminal_.say(fmt::format(
                "{}: {}{}", status.id, counts_text(status.tasks),
                has_ended(status.state) && !status.reason.empty() ? "; " + status.reason : ""));
    }

    Progress progress() {
        return [this](const JobStatus& status) { terminal_.show_progress(status); };
    }

    const Arguments& arguments_;
    Terminal& terminal_;
    Grid grid_;
};

} // namespace

ExitCode exit_code(const JobStatus& status) {
    if (!has_ended(status.state)) return exit_not_ended;
    return status.state == State::succeeded ? exit_done : exit_task_failed;
}

ExitCode run_job_command(const Arguments& arguments, Terminal& terminal) {
    catch_signals({SIGINT});
    return JobCommand(arguments, terminal).run();
}

} // namespace peergrid::cli
