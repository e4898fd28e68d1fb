#include "arguments.hpp"

#include <sstream>

#include <fmt/ranges.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "job_arguments.hpp"
#include "operating_arguments.hpp"
#include "peer_arguments.hpp"
#include "sim_arguments.hpp"
#include "syntax.hpp"

namespace peergrid::cli {
namespace {

using Text = OptionGroup::Text;
using Texts = OptionGroup::Texts;

Syntax syntax_of(const CLI::App& command) {
    Syntax syntax{command.get_name(), command.get_description(), command.get_footer()};
    for (const CLI::Option* option : command.get_options()) {
        Syntax::Option& own = syntax.options.emplace_back();
        for (const std::string& name : option->get_snames()) own.names.push_back('-' + name);
        for (const std::string& name : option->get_lnames()) own.names.push_back("--" + name);
        if (own.names.empty())
            own.value = option->get_name();
        else if (option->get_items_expected_max() > 0)
            own.value = option->get_type_name();
        own.help = option->get_description();
    }
    for (const CLI::App* below : command.get_subcommands({}))
        syntax.commands.push_back(syntax_of(*below));
    return syntax;
}

class Parser {
public:
    Parser() {
        app_.set_version_flag("--version", "peergrid " PEERGRID_VERSION);
        app_.footer("Try:  seq 5 | peergrid run --lines - -- echo hello {}\n`peergrid COMMAND "
                    "--help` tells more.");
        app_.require_subcommand(0, 1);
        add_job_commands();
        add_peer_commands();
        add_operating_commands();
        add_sim_commands(*app_.add_subcommand("sim", "Simulate lookups, or a grid too large to own")
                              ->group("Planning")
                              ->require_subcommand(0, 1)
                              ->footer("Example:\n  peergrid sim grid --workers 2000 --churn 1h"),
                         result_);
    }

    [[nodiscard]] Syntax syntax() const { return syntax_of(app_); }

    std::optional<Arguments> parse(std::vector<std::string> words) && {
        // All that follows -- is the task's, whatever it looks like.
        const auto dashes = std::ranges::find(words, "--");
        if (dashes != words.end()) program_.emplace(dashes + 1, words.end());
        words.erase(dashes, words.end());
        if (!words.empty() && words.front() == "help") {
            words.erase(words.begin());
            words.emplace_back("--help");
        }
        if (!words.empty() && !words.front().starts_with('-') && !is_command(words.front()))
            bad_input("there is no command '{}'; `peergrid --help` lists them", words.front());
        if (words.size() > 1 && words.front().starts_with('-') && words.front() != "--help" &&
            words.front() != "-h")
            bad_input("put the command first, and its options after it; see `peergrid --help`");
        try {
            std::ranges::reverse(words);
            app_.parse(words);
        } catch (const CLI::Success& request) {
            std::ostringstream text;
            app_.exit(request, text);
            write_all(STDOUT_FILENO, text.str());
            return std::nullopt;
        } catch (const CLI::ParseError& error) {
            std::string given;
            for (const CLI::App* command = &app_; !command->get_subcommands().empty();)
                given += (command = command->get_subcommands().front())->get_name() + ' ';
            const bool is_foreign =
                given.starts_with("pool s") &&
                error.get_exit_code() == static_cast<int>(CLI::ExitCodes::ExtrasError);
            bad_input("{}; {}see `peergrid {}--help`", error.what(),
                      is_foreign ? "options for ssh or sbatch go after --; " : "", given);
        }
        if (app_.get_subcommands().empty())
            bad_input("no command given; `peergrid --help` lists them");
        const CLI::App& command = *app_.get_subcommands().front();
        result_.command = command.get_name();
        result_.peer.ticket = result_.ticket;
        if (result_.id == "last" && (result_.command == "cancel" || result_.command == "forget"))
            bad_input("`peergrid {}` cannot be undone, so it takes an ID or a name, and not 'last'",
                      result_.command);
        if (result_.command == "run" || result_.command == "submit")
            finish_job(command, program_, result_);
        else if (result_.command == "pool")
            finish_pool(command, program_.value_or(std::vector<std::string>{}), result_);
        else if (program_)
            bad_input("`peergrid {}` takes no program", result_.command);
        if (result_.command == "service") result_.peer_words = peer_words(command);
        if (result_.command == "sim" && result_.sim.command.empty())
            bad_input("`peergrid sim` takes lookup, grid or report; see `peergrid sim --help`");
        if (result_.command == "results" && result_.flat && result_.job.files.into.empty())
            bad_input("--flat needs --into DIR");
        return std::move(result_);
    }

private:
    bool is_command(const std::string& name) {
        return !app_.get_subcommands([&](CLI::App* command) { return command->get_name() == name; })
                    .empty();
    }

    CLI::App* add(const std::string& name, const std::string& what, const std::string& example) {
        CLI::App* command =
            app_.add_subcommand(name, what)->group(group_)->footer("Example:\n  " + example);
        if (name != "run") OptionGroup{*command}.ticket(result_.ticket);
        return command;
    }

    CLI::App* add_report(const std::string& name, const std::string& what,
                         const std::string& example) {
        CLI::App* command = add(name, what, example);
        command->add_flag("--json", result_.json, "Print JSON");
        return command;
    }

    void add_job_commands() {
        group_ = "Jobs";
        CLI::App* run = add_report("run", "Run a job on this machine's cores, like xargs",
                                   "ls *.log | peergrid run --lines - -- gzip {}");
        OptionGroup{*run}.number("-j,--jobs", "Tasks at once [as many as fit]", result_.parallel, 1,
                                 limits::cpus_per_worker);
        add_job_options(*run, result_);
        CLI::App* submit = add_report("submit", "Submit a job, and print its ID once it is safe",
                                      "peergrid submit --range 1..50 -- ./train.py --seed {}");
        submit->add_flag("--wait", result_.wait, "Print the ID to stderr, then as `run`");
        submit->add_flag("--explain", result_.explain, "Show on stderr how its group was chosen");
        OptionGroup{*submit}.text("--site", "A/B", "Prefer groups near this site", result_.site);
        add_job_options(*submit, result_);

        for (const auto& [name, what] : std::initializer_list<std::pair<std::string, const char*>>{
                 {"wait", "Wait for a job to end. Ctrl-C leaves it running"},
                 {"results", "Print the outputs of a job, in task order"},
                 {"logs", "Print what one task prints, also while it runs"},
                 {"status", "Show how far a job is, and why tasks wait or fail"},
                 {"cancel", "Stop a job. The results that it has stay"},
                 {"retry", "Run a job's failed and cancelled tasks again"},
                 {"forget", "Delete an ended job and free its space"}})
            add_report(name, what, "peergrid " + name + " main-7k2m9xq4")
                ->add_option("ID", result_.id,
                             name == "cancel" || name == "forget"
                                 ? "The job's ID or name"
                                 : "The job's ID or name, or: last")
                ->required()
                ->type_name("");
        CLI::App& results = *app_.get_subcommand("results");
        results.footer("Example:\n  peergrid results last --csv > table.csv");
        results.add_flag("--csv", result_.csv, "Print a table, with a row for every task")
            ->excludes("--json");
        results.add_flag("--failed", result_.failed, "Only the tasks that failed");
        results
            .add_option_function<std::string>(
                "--tasks", [this](const std::string& list) { result_.tasks = parse_tasks(list); },
                "Only these, as in 3,7..9")
            ->type_name("LIST");
        add_fetch_options({results}, result_);
        CLI::App& logs = *app_.get_subcommand("logs");
        logs.footer("Example:\n  peergrid logs last 7 --follow");
        logs.remove_option(logs.get_option("--json"));
        OptionGroup{logs}
            .number("TASK", "The task's number, from 1", result_.task, 1, limits::tasks_per_job)
            ->required()
            ->type_name("");
        logs.add_flag("-f,--follow", result_.follow, "Go on until the task ends");
        add_report("jobs", "List the jobs, oldest first", "peergrid jobs --json");
    }

    void add_peer_commands() {
        group_ = "Peers";
        add_start_options(*add("up", "Start a worker that takes other roles as needed",
                               "peergrid up --listen 0.0.0.0 --detach"),
                          true);
        for (const Role role : all_roles) {
            const std::string name(to_string(role));
            CLI::App* command =
                add(name, "Start a " + name, "peergrid " + name + " --ticket lab.ticket --detach");
            command->callback([this, role] { result_.peer.role = role; });
            add_start_options(*command, role == Role::worker);
        }
        add("down", "Stop this machine's peers, once they have handed over",
            "peergrid down --drain")
            ->add_flag("--drain", result_.drain, "First let running tasks finish");
        add("invite", "Write a ticket with the grid's current addresses",
            "peergrid invite lab.ticket")
            ->add_option("FILE", result_.invite_file, "Where to write it; - is stdout")
            ->required()
            ->type_name("");
        add_listing_options(*add_report("peers", "List the peers",
                                        "peergrid peers --where 'memory>=64G, load<1, gpus>0'"));
        add_removal_options(*add("remove", "Remove lost peers that will never return",
                                 "peergrid remove 3fa81c09b2d4"));
    }

    void add_removal_options(CLI::App& command) {
        command.add_option("PEER", result_.peer_ids, "Their IDs, from `peergrid peers`")
            ->type_name("");
        OptionGroup{command}.value(
            "--group", "NAME", "A work group whose peers are all lost",
            [this](Text name) { check_group_name(result_.removed_group = name); });
    }

    void add_listing_options(CLI::App& command) {
        const OptionGroup group{command};
        command.add_flag("--tree", result_.tree, "By site and group");
        group
            .value("--by", "site|role", "What the tree branches by first [site]",
                   [this](Text kind) {
                       if (kind != "site" && kind != "role")
                           bad_input("--by takes site or role, not '{}'", kind);
                       result_.by_role = kind == "role";
                   })
            ->needs("--tree");
        group.repeated("--where", "EXPR", "Only the live peers that meet these conditions",
                       [this](Texts given) {
                           result_.query.where = fmt::format("{}", fmt::join(given, ","));
                       });
        group.number("--limit", "Only the first that are found", result_.query.limit, 1, INT64_MAX);
    }

    void add_start_options(CLI::App& command, bool works) {
        command.add_flag("--detach", result_.detach,
                         "Return once it serves; it then logs to its folder");
        add_peer_options(command, result_.peer, works);
    }

    void add_operating_commands() {
        group_ = "Operating";
        add_dashboard_options(
            *add("dashboard", "Serve a live page of the grid, and /metrics", "peergrid dashboard"),
            result_);
        add_pool_commands(*app_.add_subcommand("pool", "Start workers over ssh, or through Slurm")
                               ->group(group_)
                               ->require_subcommand(0, 1)
                               ->footer("Example:\n  peergrid pool ssh node1 node2"),
                          result_);
        add_service_options(
            *add("service", "Print a systemd unit that keeps a peer running",
                 "peergrid service --cpus 8 > ~/.config/systemd/user/peergrid.service"),
            result_);
        OptionGroup{*add_report("rekey", "Give the ticket a new key, and refuse the old one",
                                "peergrid rekey")}
            .text("--from", "FILE", "Take this ticket's key, and draw none", result_.new_ticket);
        app_.add_subcommand("completions", "Print a completion script for a shell")
            ->group(group_)
            ->footer("Example:\n  source <(peergrid completions bash)")
            ->add_option("SHELL", result_.shell, "bash, zsh or fish")
            ->required()
            ->type_name("");
    }

    CLI::App app_{"peergrid: one pool of compute from your Linux machines. Any of them may die.",
                  "peergrid"};
    std::string group_;
    Arguments result_;
    std::optional<std::vector<std::string>> program_;
};

} // namespace

Syntax syntax() {
    return Parser().syntax();
}

std::optional<Arguments> parse_arguments(int argc, char** argv) {
    return Parser().parse({argv + 1, argv + argc});
}

} // namespace peergrid::cli
