// `peergrid results`.
#include <fmt/core.h>

#include "commands.hpp"
#include "csv_output.hpp"
#include "file_fetch.hpp"
#include "reports.hpp"
#include "result_output.hpp"

namespace peergrid::cli {
namespace {

class Selection {
public:
    Selection(const JobHandle& job, const Arguments& arguments, FileFetch& files,
              ReadOptions options)
        : job_(job), arguments_(arguments), files_(files), options_(std::move(options)) {}

    /// Stops early if `visit` returns false.
    void for_each(std::optional<State> only,
                  const std::function<bool(const ResultReader&, const TaskResult&)>& visit) const {
        ReadOptions options = options_;
        options.only = only;
        for (const TaskRange range : arguments_.tasks.ranges()) {
            options.first_task = range.begin;
            options.last_task = range.end - 1;
            ResultReader reader = job_.read(options);
            while (const TaskResult* result = reader.next())
                if (!visit(reader, *result)) return;
            files_.sync(reader);
        }
    }

private:
    const JobHandle& job_;
    const Arguments& arguments_;
    FileFetch& files_;
    ReadOptions options_;
};

} // namespace

ExitCode print_results(const JobHandle& job, const Arguments& arguments, Terminal& terminal) {
    const JobStatus status = job.status(); // first, since what is skipped below may end meanwhile
    const TaskSet asked = arguments.tasks.common(TaskSet({1, status.tasks.total + 1}));
    if (arguments.tasks != all_tasks() && asked != arguments.tasks)
        throw Error(Error::Kind::bad_input,
                    fmt::format("--tasks: the job has {}", count_of(status.tasks.total, "task")));

    const std::string& into = arguments.job.files.into;
    FileFetch files(job, {into, arguments.flat}, terminal);
    const Selection selection(job, arguments, files,
                              {.follow = false,
                               .rows = arguments.json || arguments.csv || files.needs_rows(),
                               .load = false,
                               .on_download = terminal.transfer_progress(),
                               .defers_sync = true});
    std::optional<State> only;
    if (arguments.failed || !(arguments.json || arguments.csv))
        only = arguments.failed ? State::failed : State::succeeded;
    CsvOutput table;
    if (arguments.csv) {
        // Rows of JSON may each have other columns, and the header needs them all. A task that is
        // still open may fail before the next pass.
        const TaskCounts& tasks = status.tasks;
        const bool is_settled = tasks.failed > 0 && tasks.failed + tasks.succeeded == tasks.total;
        selection.for_each(is_settled ? only : std::nullopt,
                           [&](const ResultReader& reader, const TaskResult&) {
                               table.add_columns(reader.row());
                               return !reader.has_fixed_columns();
                           });
        terminal.print(table.header(status.is_function));
    }
    std::uint64_t printed = 0;
    selection.for_each(only, [&](const ResultReader& reader, const TaskResult& result) {
        if (arguments.csv)
            table.print(reader, result, terminal);
        else
            (arguments.json ? print_json : print_plain)(reader, result, terminal);
        if (!into.empty() && (arguments.failed || result.state == State::succeeded))
            files.take(reader);
        if (arguments.failed && !arguments.csv && !arguments.json) {
            print_error_output(reader, terminal);
            terminal.say(fmt::format("task {} failed: {}", result.task, result.error));
        }
        ++printed;
        return true;
    });
    if (printed < asked.size() && !arguments.failed)
        terminal.say(fmt::format(
            "left out {} of {} (the job has {}); --json and --csv have every task",
            asked.size() - printed, count_of(asked.size(), "task"), counts_text(status.tasks)));
    return files.finish() ? exit_code(status) : exit_bad_input;
}

} // namespace peergrid::cli
