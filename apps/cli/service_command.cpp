// `peergrid service`: a systemd unit.
#include <algorithm>

#include <pwd.h>

#include "commands.hpp"
#include "core/fail.hpp"
#include "home/home.hpp"
#include "os/process.hpp"

namespace peergrid::cli {
namespace {

constexpr std::string_view unit = R"(# {how}
[Unit]
Description=peergrid {role}
Documentation=man:peergrid(1)
{after}StartLimitIntervalSec=0

[Service]
ExecStart={command}
{settings}# After any failure, since an address, a mount or free space may come later.
Restart=on-failure
RestartSec=5
# Only the peer is told to stop. It hands over, and gives its tasks back.
KillMode=mixed
TimeoutStopSec={stop_seconds}
# A task that takes too much memory fails alone.
Delegate=yes
OOMPolicy=continue

[Install]
WantedBy={target}
)";

// systemd expands % everywhere, and $ in a command's arguments.
std::string quoted(std::string_view word, bool is_argument) {
    std::string text;
    for (const char c : word) {
        if (c == '%' || (c == '$' && is_argument)) text += c;
        if (c == '"' || c == '\\') text += '\\';
        text += std::iscntrl(static_cast<unsigned char>(c)) != 0 ? fmt::format("\\x{:02x}", c)
                                                                 : std::string(1, c);
    }
    const bool is_plain = !word.empty() && text.find_first_of(" '\\;") == std::string::npos;
    return is_plain ? text : '"' + text + '"';
}

std::string command_line(const Arguments& arguments) {
    std::vector<std::string> words = arguments.peer_words;
    if (!arguments.peer.dir.empty())
        words.at(1) = fs::absolute(arguments.peer.dir); // it comes first
    if (const fs::path ticket = Home::named_ticket(arguments.ticket); !ticket.empty())
        words.insert(words.begin(), {"--ticket", fs::absolute(ticket)});
    words.insert(words.begin(), {fs::canonical(own_program), arguments.service_role});

    // The command's own parser knows best which options a role takes.
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    std::ignore = parse_arguments(static_cast<int>(argv.size()), argv.data());
    std::string line;
    for (const std::string& word : words)
        line += (line.empty() ? "" : " ") + quoted(word, !line.empty());
    return line;
}

} // namespace

ExitCode print_service(const Arguments& arguments, Terminal& terminal) {
    const std::string& role = arguments.service_role;
    if (role != "up" &&
        !std::ranges::contains(all_roles, role, [](Role one) { return to_string(one); }))
        bad_input("'{}' is no role; give up, monitor, scheduler, worker or cache", role);
    const std::string& user = arguments.service_user;
    if (!user.empty() && getpwnam(user.c_str()) == nullptr)
        bad_input("--user {}: there is no such user", user);

    // Other roles wait for a ticket.
    if (const fs::path ticket = Home::named_ticket(arguments.ticket);
        role == "up" && !ticket.empty())
        std::ignore = Ticket::load(ticket);

    // Tasks get the peer's PATH, which systemd would make a short one.
    std::string settings = user.empty() ? "" : "User=" + quoted(user, false) + '\n';
    if (user.empty() || user == user_name()) {
        settings +=
            "Environment=" + quoted("PEERGRID_HOME=" + Home().path().native(), false) + '\n';
        if (const std::string path = environment_variable("PATH"); !path.empty())
            settings += "Environment=" + quoted("PATH=" + path, false) + '\n';
    }
    terminal.print(fmt::format(
        unit,
        fmt::arg("how", user.empty()
                            ? "Save this as ~/.config/systemd/user/peergrid.service, and run:\n"
                              "#   systemctl --user enable --now peergrid\n"
                              "#   loginctl enable-linger    # so that it outlasts your logout"
                            : "Save this as /etc/systemd/system/peergrid.service, and run:\n"
                              "#   systemctl enable --now peergrid"),
        fmt::arg("role", role),
        fmt::arg(
            "after",
            user.empty()
                ? ""
                : "Wants=network-online.target\nAfter=network-online.target remote-fs.target\n"),
        fmt::arg("command", command_line(arguments)), fmt::arg("settings", settings),
        fmt::arg("stop_seconds",
                 (limits::handover_time + limits::vouched_for) / std::chrono::seconds(1)),
        fmt::arg("target", user.empty() ? "default.target" : "multi-user.target")));
    return exit_done;
}

} // namespace peergrid::cli
