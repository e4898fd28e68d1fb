#include <csignal>
#include <string_view>

#include <fcntl.h>
#include <peergrid/error.hpp>
#include <unistd.h>

#include "commands.hpp"
#include "exec/runner.hpp"
#include "home/home.hpp"
#include "peer/peer_process.hpp"
#include "syntax.hpp"

namespace peergrid::cli {
namespace {

ExitCode dispatch(int argc, char** argv, Terminal& terminal) {
    // The program also starts itself, in these two ways.
    const std::string_view first = argc > 1 ? argv[1] : "";
    if (first == "runner" && argc >= 11)
        runner_main(RunnerSetup::from_words({argv + 2, argv + argc}));
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGCHLD, SIG_DFL); // if it is ignored, children's statuses are lost
    if (first == "private-grid" && argc == 4) {
        run_private_grid(static_cast<std::uint32_t>(std::stoul(argv[2])),
                         std::string_view(argv[3]) == "gpus");
        return exit_done;
    }

    // And completion scripts and the build call it in these.
    if (first == "complete" || first == "manual") {
        terminal.print(first == "manual" ? manual_page() : completions({argv + 2, argv + argc}));
        return exit_done;
    }

    if (first == "host-id") { // for `pool ssh`
        terminal.print(format_host_id(get_host_id()) + '\n');
        return exit_done;
    }

    if (first == "create-temporary-home") { // for batch pools
        terminal.print(create_temporary_home().native() + '\n');
        return exit_done;
    }

    const auto arguments = parse_arguments(argc, argv);
    if (!arguments) return exit_done;
    if (arguments->command == "up" || arguments->peer.role) return start_peer(*arguments);
    if (arguments->command == "down") return stop_peers(*arguments, terminal);
    if (arguments->command == "invite") return invite(*arguments, terminal);
    if (arguments->command == "peers") return list_peers(*arguments, terminal);
    if (arguments->command == "remove") return remove_peers(*arguments, terminal);
    if (arguments->command == "sim") return simulate(*arguments, terminal);
    if (arguments->command == "rekey") return rekey(*arguments, terminal);
    if (arguments->command == "dashboard") return serve_dashboard(*arguments, terminal);
    if (arguments->command == "pool") return run_pool(*arguments, terminal);
    if (arguments->command == "service") return print_service(*arguments, terminal);
    if (arguments->command == "completions") {
        terminal.print(completion_script(arguments->shell));
        return exit_done;
    }
    return run_job_command(*arguments, terminal);
}

// Otherwise the next file or socket to be opened would become stdin, stdout or stderr. In the wrong
// mode, so that using one still fails.
void occupy_closed_standard_descriptors() {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        if (fcntl(descriptor, F_GETFD) < 0)
            std::ignore = open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

ExitCode exit_code(const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours == nullptr || ours->kind() == Error::Kind::bad_input) return exit_bad_input;
    return ours->kind() == Error::Kind::interrupted ? exit_interrupted : exit_unavailable;
}

} // namespace
} // namespace peergrid::cli

int main(int argc, char** argv) {
    using namespace peergrid::cli;
    occupy_closed_standard_descriptors();
    Terminal terminal;
    try {
        const ExitCode code = dispatch(argc, argv, terminal);
        terminal.finish();
        return code;
    } catch (const ClosedOutput&) {
        return exit_done;
    } catch (const std::bad_alloc&) {
        terminal.say_last("out of memory: each row and each function's value must fit in it");
        return exit_bad_input;
    } catch (const std::exception& error) {
        terminal.say_last(error.what());
        return exit_code(error);
    }
}
