#include <cstdio>

#include <fcntl.h>
#include <peergrid/grid.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "client/invitation.hpp"
#include "commands.hpp"
#include "core/fail.hpp"
#include "home/home.hpp"
#include "net/address.hpp"
#include "os/process.hpp"
#include "peer/peer_process.hpp"
#include "peer_reports.hpp"
#include "json/reports.hpp"

namespace peergrid::cli {
namespace {

void redirect_log(const std::string& directory) {
    dup2(open_file(directory + "/log", O_WRONLY | O_CREAT | O_APPEND).get(), STDERR_FILENO);
}

// Until the peer is ready it logs to the caller's stderr, so that its troubles are seen there.
ExitCode detach(const PeerCommand& command) {
    auto [waiting, ready] = make_pipe();
    const pid_t child = checked(fork(), "fork");
    if (child > 0) {
        ready.close();
        if (!read_up_to(waiting.get(), 1).empty()) return exit_done;
        const int status = wait_for(child);
        return WIFEXITED(status) ? static_cast<ExitCode>(WEXITSTATUS(status)) : exit_unavailable;
    }
    setsid();
    // An inherited pipe that stayed open would keep the caller's caller waiting.
    constexpr int kept = 3;
    const int ready_fd = ready.release();
    std::ignore = waiting.release();
    checked(dup2(ready_fd, kept), "dup2");
    closefrom(kept + 1);
    const auto on_ready = [](const std::string& directory) {
        fmt::print(stderr, "peergrid: running as pid {}, and logging to {}/log\n", getpid(),
                   directory);
        const Fd nothing = open_file("/dev/null", O_RDWR);
        dup2(nothing.get(), STDIN_FILENO);
        dup2(nothing.get(), STDOUT_FILENO);
        redirect_log(directory);
        std::ignore = write(Fd(kept).get(), "!", 1);
    };
    run_peer(command, {on_ready, redirect_log});
    return exit_done;
}

bool may_replace(const fs::path& file) {
    try {
        return fs::is_regular_file(file) && (fs::is_empty(file) || !Ticket::load(file).key.empty());
    } catch (const Error&) {
        return false;
    }
}

} // namespace

ExitCode start_peer(const Arguments& arguments) {
    if (arguments.detach) return detach(arguments.peer);
    run_peer(arguments.peer, {});
    return exit_done;
}

ExitCode stop_peers(const Arguments& arguments, Terminal& terminal) {
    const std::string grid = arguments.ticket.empty() ? "" : Ticket::load(arguments.ticket).grid;
    if (arguments.drain) terminal.say("waiting for running tasks; `peergrid down` stops them now");
    const std::size_t stopped = peergrid::stop_peers(grid, arguments.drain);
    terminal.say(stopped == 0 ? "no peer of this home runs on this machine"
                              : "stopped " + count_of(stopped, "peer"));
    return exit_done;
}

ExitCode invite(const Arguments& arguments, Terminal& terminal) {
    const Ticket ticket = invitation(Ticket::load(Home::ticket_path(arguments.ticket)),
                                     Grid::connect({arguments.ticket}).peers());
    const std::string& file = arguments.invite_file;
    if (file == "-")
        terminal.print(ticket.text());
    else if (fs::exists(file) && !may_replace(file))
        bad_input("{} exists, and is no ticket that this program can read; name a new file, or - "
                  "for stdout",
                  file);
    else
        write_file(file, ticket.text());
    if (all_loopback(ticket.addresses)) terminal.say(loopback_advice);
    return exit_done;
}

ExitCode list_peers(const Arguments& arguments, Terminal& terminal) {
    const std::vector<PeerStatus> peers =
        Grid::connect({.ticket = arguments.ticket,
                       .notice = [&](std::string_view text) { terminal.say(text); }})
            .peers(arguments.query);
    terminal.print(arguments.json   ? peers_json(peers)
                   : arguments.tree ? peers_tree(peers, arguments.by_role, terminal.columns())
                                    : peers_text(peers, terminal.columns()));
    return exit_done;
}

ExitCode remove_peers(const Arguments& arguments, Terminal& terminal) {
    if (arguments.peer_ids.empty() && arguments.removed_group.empty())
        bad_input("give the ID of a lost peer, or --group NAME");
    const Grid grid = Grid::connect({arguments.ticket});
    if (!arguments.removed_group.empty()) {
        grid.remove_group(arguments.removed_group);
        terminal.say("removed group " + arguments.removed_group);
    }
    for (const std::string& id : arguments.peer_ids) {
        grid.remove_peer(id);
        terminal.say("removed peer " + id);
    }
    return exit_done;
}

} // namespace peergrid::cli
