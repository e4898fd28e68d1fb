#include "pool/ssh.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include <fcntl.h>
#include <peergrid/grid.hpp>

#include "client/invitation.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "home/home.hpp"
#include "net/address.hpp"
#include "pool/program_copy.hpp"

namespace peergrid::pool {
namespace {

// Its arguments are the program's folder, and `down` or `up` with its options. Its input is the
// ticket on one line and then a tar of the program, which it reads only if it lacks that. The
// host's own libstdc++ is taken where it will do, since function libraries may need a newer one
// than ours. It is sent as one line, and without "!", for login shells such as tcsh.
constexpr std::string_view script = R"sh(
umask 077; IFS= read -r ticket;
cache=${XDG_CACHE_HOME:-$HOME/.cache}/peergrid; name=$1; shift; program=$cache/$name/bin/peergrid;
mkdir -p "$cache" && draft=$(mktemp -d "$cache/draft-XXXXXX") || exit;
trap 'rm -rf "$draft"' EXIT; trap 'exit 1' HUP INT TERM PIPE;
printf '%s\n' "$ticket" >"$draft/ticket" || exit;
[ -x "$program" ] || {
  tar -xmof - -C "$draft" || exit; new=$draft/$name;
  mv "$new"/lib/peergrid/libstdc++.* "$new"/lib/peergrid/libgcc_s.* "$draft" 2>/dev/null;
  "$new/bin/peergrid" --version >/dev/null 2>&1 || mv "$draft"/lib* "$new/lib/peergrid" 2>/dev/null;
  "$new/bin/peergrid" --version >/dev/null ||
    { echo "the program does not run on this $(uname -sm)" >&2; exit 1; };
  mv "$new" "$cache" 2>/dev/null; };
exec </dev/null; umask "$mask";
[ "$1" = down ] && { "$program" down --ticket "$draft/ticket"; exit; };
running=$("$program" rekey --from "$draft/ticket" --json) || exit;
host=$("$program" host-id) || exit;
listed=$("$program" peers --ticket "$draft/ticket" --where "host=$(uname -n)" --json 2>"$draft/why") ||
  { cat "$draft/why" >&2; exit 1; };
case $listed in *'"host_id":"'$host*) listed=yes;; *) listed=no;; esac;
case $running$listed in
  *'"peers":0}no') "$program" "$@" --ticket "$draft/ticket" --detach || exit; state=started;;
  '{"new_key":true'*) state=rekeyed;;
  *) state=present;;
esac;
echo; echo "peergrid-host $state $host"
)sh";

std::string one_line(std::string_view text) {
    std::string line(trim(text));
    std::ranges::replace(line, '\n', ' ');
    return line;
}

struct Visit {
    std::string host;
    Outcome outcome;

    /// What follows the mark: rc files may have printed anything before it.
    [[nodiscard]] Words report() const {
        const std::size_t mark = outcome.output.rfind("peergrid-host ");
        if (outcome.status != 0 || mark == std::string::npos) return {};
        return split(split(outcome.output.substr(mark), '\n').front(), ' ');
    }
    [[nodiscard]] bool needs_the_user() const {
        return outcome.status != 0 && (outcome.errors.contains("Permission denied (") ||
                                       outcome.errors.contains("Host key verification failed"));
    }
};

class SshPool {
public:
    SshPool(const SshPlan& plan, const Ticket& ticket, const std::atomic<bool>& interrupt)
        : plan_(plan), interrupt_(interrupt) {
        const TempFolder scratch;
        const std::string name = copy_program(scratch.path()).filename();
        const Outcome tar =
            run({{"tar", "-cf", "-", "-C", scratch.path(), name}, limits::ssh_time});
        if (tar.status != 0) bad_input("cannot pack the program: {}", tar.cause());
        input_ = one_line(ticket.text()) + '\n' + tar.output;
        Words remote{"sh", "-c", "mask=$(umask); " + one_line(script),
                     "sh", name, plan.stops ? "down" : "up"};
        remote.append_range(plan.peer_options);
        // The command starts in the home there, and its words are not expanded.
        if (const auto dir = std::ranges::find(remote, "--dir");
            dir != remote.end() && dir[1].starts_with("~/"))
            dir[1].front() = '.';
        remote_command_ = shell_words(remote);
    }

    /// First all at once, unasked. Then those that want a password, one after the other.
    [[nodiscard]] std::vector<Visit> visit_all() const {
        std::vector<Visit> visits;
        for (const std::string& host : plan_.hosts)
            if (!std::ranges::contains(visits, host, &Visit::host)) visits.push_back({host});
        std::atomic<std::size_t> next = 0;
        std::vector<std::jthread> threads(std::min(visits.size(), limits::hosts_at_once));
        for (std::jthread& thread : threads)
            thread = std::jthread([&] {
                for (std::size_t i = 0; (i = next++) < visits.size();) visit(visits[i], false);
            });
        threads.clear();
        if (Fd(open("/dev/tty", O_RDWR | O_CLOEXEC)))
            for (Visit& one : visits)
                if (one.needs_the_user()) visit(one, true);
        return visits;
    }

private:
    // Of two values for an option, ssh takes the first.
    void visit(Visit& one, bool may_ask) const try {
        Words argv{"ssh", "-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes"};
        if (!may_ask) argv.emplace_back("-oBatchMode=yes");
        argv.append_range(plan_.ssh_options);
        argv.insert(argv.end(), {"-oConnectTimeout=10", "-oServerAliveInterval=10", "--", one.host,
                                 remote_command_});
        if (interrupt_) bad_input("interrupted");
        one.outcome = run({argv, limits::ssh_time, input_, {}, may_ask, &interrupt_});
    } catch (const std::runtime_error& error) {
        one.outcome = {.status = 1, .errors = error.what()};
    }

    const SshPlan& plan_;
    const std::atomic<bool>& interrupt_;
    std::string input_;
    std::string remote_command_;
};

std::string describe(const std::string& state, const SshPlan& plan) {
    if (state == "started") return "joined";
    return fmt::format(
        "has a peer already{}{}", state == "rekeyed" ? ", which took the new key" : "",
        plan.peer_options.empty() ? "" : "; it keeps its options until `pool ssh --down`");
}

void require_ssh() {
    try {
        std::ignore = run({{"ssh", "-V"}, limits::batch_command_time});
    } catch (const Error& error) {
        bad_input("{}; install OpenSSH's client, or copy a ticket from `peergrid invite` yourself",
                  error.what());
    }
}

// The IDs of the hosts that have a live peer, once all of `expected` have or time is up.
std::set<std::string> await_hosts(const Grid& grid, const std::set<std::string>& expected) {
    const auto deadline = std::chrono::steady_clock::now() + limits::joining_time;
    while (true) {
        std::set<std::string> hosts;
        for (const PeerStatus& peer : grid.peers())
            if (peer.state == "alive") hosts.insert(peer.host_id);
        if (std::ranges::includes(hosts, expected) || std::chrono::steady_clock::now() > deadline)
            return hosts;
        std::this_thread::sleep_for(limits::tick);
    }
}

} // namespace

bool run_over_ssh(const SshPlan& plan, const std::atomic<bool>& interrupt,
                  const std::function<void(const std::string&)>& say) {
    require_ssh();
    Ticket ticket = Ticket::load(Home::ticket_path(plan.ticket));
    const Grid grid = Grid::connect({plan.ticket, &interrupt});
    if (!plan.stops) ticket = invitation(ticket, grid.peers());
    const std::vector<Visit> visits = SshPool(plan, ticket, interrupt).visit_all();
    if (interrupt)
        throw Error(Error::Kind::interrupted,
                    "interrupted; `peergrid peers` shows which hosts have a peer");

    constexpr std::size_t report_words = 3;
    std::set<std::string> hosts;
    for (const Visit& visit : visits)
        if (visit.report().size() == report_words) hosts.insert(visit.report().back());
    if (!hosts.empty()) hosts = await_hosts(grid, hosts);

    bool all_well = true;
    for (const Visit& visit : visits) {
        const Words report = visit.report();
        const bool is_well = plan.stops
                                 ? visit.outcome.status == 0
                                 : report.size() == report_words && hosts.contains(report.back());
        std::string news = visit.outcome.cause();
        if (report.size() == report_words && is_well)
            news = describe(report[1], plan);
        else if (report.size() == report_words)
            news = "its peer has not joined; see its log in ~/.local/state/peergrid/peers there. "
                   "If the host ends processes at logout, run `loginctl enable-linger` on it";
        else if (const std::string_view own = "peergrid: "; news.rfind(own) != std::string::npos)
            news.erase(0, news.rfind(own) + own.size());
        say(fmt::format("{}: {}", visit.host, news));
        all_well = all_well && is_well;
    }
    if (!all_well && !plan.stops && all_loopback(ticket.addresses)) say(loopback_advice);
    return all_well;
}

} // namespace peergrid::pool
