#include "job_arguments.hpp"

#include <unistd.h>

#include "core/fail.hpp"
#include "core/units.hpp"
#include "os/file.hpp"

namespace peergrid::cli {
namespace {

using Text = OptionGroup::Text;
using Texts = OptionGroup::Texts;

// Before any task runs, by the nearest folder that exists.
void check_can_write_below(const std::string& into) {
    fs::path folder = fs::current_path() / into.substr(0, into.find('{'));
    if (into.contains('{')) folder = folder.parent_path();
    for (std::error_code unknown; !fs::exists(folder, unknown);) folder = folder.parent_path();
    if (access((folder / ".").c_str(), W_OK) != 0)
        bad_input("cannot fetch files into {}: {}", folder.native(), errno_text(errno));
}

constexpr const char* placeholders_help = R"(
Placeholders: {} is the row's value, {NAME} a column, {#} the task's number
and {##} that number padded. For data/a.txt, {.} is data/a, {/} a.txt, {//} data
and {/.} a; so too {NAME/.}. A value is one word, also in a shell's script.
Several sources of rows multiply.)";

void add_work(const OptionGroup& group) {
    group.value("--shell", "SCRIPT", "A script for /bin/sh", [](Text) {});
    group.value("--bash", "SCRIPT", "A script for bash -o pipefail", [](Text) {});
    group.repeated("--lib", "FILE", "A function library; once for each platform");
    group.value("--call", "FUNCTION", "The function to call with each row", [](Text) {});
}

void add_rows(const OptionGroup& group) {
    group.repeated("--range", "FIRST..LAST", "Integers, inclusive; 001..300 keeps its padding");
    group.repeated("--lines", "FILE", "Each line that is not blank; - is stdin");
    group.repeated("--rows", "FILE", "CSV, TSV or JSON Lines, or as in csv:-");
    group.repeated("--sweep", "NAME=VALUES", "A column: lr=0.1,0.01 or chr=1..22,X,Y");
    group.command.add_flag("-0,--null")
        ->description("NUL separates the items of --lines")
        ->group(group.heading);
}

void add_files(const OptionGroup& group, Arguments& arguments) {
    Files& files = arguments.job.files;
    group.repeated("--input", "PATH", "A file or folder that the tasks read",
                   [&](Texts given) { files.inputs = given; });
    group.repeated("--input-job", "ID", "That job's files, under ID/",
                   [&](Texts given) { files.input_jobs = given; });
    group.repeated("--output", "GLOB", "What to keep [all that a task writes]",
                   [&](Texts given) { files.outputs = given; });
    add_fetch_options(group, arguments);
    group.text("--cwd", "DIR", "Run in this folder, as in run{}; ship nothing", arguments.job.cwd);
}

void add_needs(const OptionGroup& group, Needs& needs) {
    group.number("--cpus", "[1]", needs.cpus, 1, limits::cpus_per_worker);
    group.value("--memory", "SIZE", "Such as 4G; a task that uses more fails",
                [&](Text size) { needs.memory = parse_size("--memory", size); });
    group.number("--gpus", "[0; under submit, none is then visible]", needs.gpus, 0,
                 limits::gpus_per_worker);
    group.repeated("--resource", "NAME=N", "Of what workers offer with --resource",
                   [&](Texts given) { needs.resources = parse_resources(given); });
    group.repeated("--where", "EXPR", "Which workers: 'gpu=a100|h100, memory>=64G'",
                   [&](Texts given) {
                       for (Text part : given)
                           needs.where += (needs.where.empty() ? "" : ", ") + part;
                   });
    group.value("--group", "NAME", "The work group that stores and runs it",
                [&needs](Text name) { check_group_name(needs.group = name); });
}

void add_policy(const OptionGroup& group, JobOptions& job) {
    Policy& policy = job.policy;
    group.text("--name", "NAME", "A name, which serves as the job's ID", job.name);
    group.repeated("--env", "K[=V]", "Set a variable for the tasks",
                   [&](Texts given) { job.env = given; });
    group.value("--timeout", "TIME", "For each attempt, such as 90s or 2h",
                [&](Text time) { policy.timeout = parse_time("--timeout", time); });
    group.number("--retries", "Try a failed task again this often [0]", policy.retries, 0,
                 limits::retries);
    group.number("--max-failures", "Cancel the rest once N tasks have failed", policy.max_failures,
                 1, limits::tasks_per_job);
    group.number("--priority", "Higher first [0]", policy.priority, INT32_MIN, INT32_MAX);
    group.repeated("--after", "ID", "Start once that job has succeeded",
                   [&](Texts given) { policy.after = given; });
    group.command.add_flag("--speculate", policy.speculate, "Give stragglers a second attempt")
        ->group(group.heading);
}

Work work_of(const CLI::App& command, const std::optional<std::vector<std::string>>& program) {
    const auto given = [&](const char* name) { return command.get_option(name)->results(); };
    const bool has_shell = !given("--shell").empty();
    const bool has_bash = !given("--bash").empty();
    const bool has_library = !given("--lib").empty();
    if (std::ranges::count(std::array{has_shell, has_bash, has_library, program.has_value()},
                           true) != 1 ||
        (program && program->empty()))
        bad_input("give one thing to run: -- PROGRAM ARG..., --shell SCRIPT, --bash SCRIPT, or "
                  "--lib FILE --call FUNCTION");
    if (has_library == given("--call").empty())
        bad_input("--lib FILE and --call FUNCTION go together");
    if (program) return Program{*program};
    if (has_shell) return Shell{given("--shell").front()};
    if (has_bash) return Shell{given("--bash").front(), true};
    return Function{given("--lib").front(), given("--call").front()};
}

// The order matters: the last source varies fastest.
std::vector<Rows> rows_of(const CLI::App& command) {
    std::vector<Rows> sources;
    std::map<const CLI::Option*, std::size_t> seen;
    unsigned from_stdin = 0;
    const bool is_null_separated = command.count("--null") > 0;
    if (is_null_separated && command.count("--lines") == 0) bad_input("-0 goes with --lines");
    for (const CLI::Option* option : command.parse_order()) {
        const std::string name = option->get_name();
        if (option->get_group() != "Rows" || name == "--null") continue;
        const std::string& value = option->results().at(seen[option]++);
        if ((value == "-" || value.ends_with(":-")) && ++from_stdin > 1)
            bad_input("only one source of rows can be stdin");
        if (name == "--range") sources.emplace_back(rows::Range::parse(value));
        if (name == "--sweep") sources.push_back(rows::parse_sweep(value));
        if (name == "--lines") sources.emplace_back(rows::Lines{value, is_null_separated});
        if (name == "--rows") sources.emplace_back(rows::Table{value});
    }
    return sources;
}

} // namespace

void add_fetch_options(const OptionGroup& group, Arguments& arguments) {
    group.value("--into", "DIR", "Fetch files to DIR/TASK/, or as in 'out/{/.}'", [&](Text folder) {
        if (folder.empty()) bad_input("--into names no folder");
        arguments.job.files.into = folder;
    });
    group.command.add_flag("--flat", arguments.flat, "Merge all tasks' files in DIR")
        ->group(group.heading);
}

void add_job_options(CLI::App& command, Arguments& arguments) {
    command.allow_extras()->footer(command.get_footer() + '\n' + placeholders_help);
    add_work({command, "What to run (or: -- PROGRAM ARG...)"});
    add_rows({command, "Rows"});
    add_files({command, "Files"}, arguments);
    add_needs({command, "What each task needs"}, arguments.job.needs);
    add_policy({command, "Policy"}, arguments.job);
}

void finish_job(const CLI::App& command, const std::optional<std::vector<std::string>>& program,
                Arguments& arguments) {
    if (const auto extras = command.remaining(); !extras.empty())
        bad_input("unexpected '{}'; {}", extras.front(),
                  extras.front().starts_with('-')
                      ? fmt::format("see `peergrid {} --help`", arguments.command)
                      : "put -- before the program and its arguments");
    arguments.work = work_of(command, program);
    arguments.rows = rows_of(command);
    Files& files = arguments.job.files;
    if (const auto& libraries = command.get_option("--lib")->results(); !libraries.empty())
        files.libraries.assign(libraries.begin() + 1, libraries.end());
    if (arguments.command == "submit" && !arguments.wait && (!files.into.empty() || arguments.flat))
        bad_input(
            "--into and --flat need --wait; or fetch later, with `peergrid results ID --into DIR`");
    if (!files.into.empty() || (arguments.command == "run" && !files.outputs.empty()))
        check_can_write_below(files.into);
    if (arguments.command == "run" &&
        !(files.input_jobs.empty() && arguments.job.policy.after.empty()))
        bad_input(
            "`run` has a grid of its own, with no earlier job to follow; use `submit --wait`");
}

} // namespace peergrid::cli
