// The commands that run until they are interrupted, or start peers elsewhere.
#include "commands.hpp"
#include "dashboard/dashboard.hpp"
#include "interruption.hpp"

namespace peergrid::cli {

ExitCode serve_dashboard(const Arguments& arguments, Terminal& terminal) {
    catch_signals({SIGINT, SIGTERM, SIGHUP});
    dashboard::serve({arguments.ticket, arguments.port}, interrupted, [&](const std::string& link) {
        terminal.print(link + '\n');
        terminal.say("the page is at that link, which lets its holder see, cancel and retry jobs; "
                     "Ctrl-C stops it");
    });
    return exit_done;
}

ExitCode run_pool(const Arguments& arguments, Terminal& terminal) {
    catch_signals({SIGINT, SIGTERM, SIGHUP});
    const auto say = [&](const std::string& line) { terminal.say(line); };
    if (arguments.pool == "ssh")
        return pool::run_over_ssh(arguments.ssh, interrupted, say) ? exit_done : exit_unavailable;
    pool::run_batch_pool(arguments.batch, pool::slurm, interrupted, say);
    return exit_done;
}

} // namespace peergrid::cli
