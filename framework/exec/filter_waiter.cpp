#include "exec/filter_waiter.hpp"

#include <csignal>
#include <sstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace peergrid {
namespace {

using namespace std::chrono_literals;

// A child that was just forked may not have its pipe yet.
constexpr auto startup_timeout = 100ms;
// Processes that use under a tenth of a cpu for this long are servers, and no filters.
constexpr auto progress_interval = 5s;

struct ProcessState {
    char state = 'X';
    pid_t parent = 0;
    pid_t group = 0;
    std::uint64_t cpu_ticks = 0;
};

ProcessState read_process_state(pid_t pid) {
    const std::string line = read_setting(fmt::format("/proc/{}/stat", pid));
    std::istringstream fields(line.substr(line.rfind(')') + 1)); // after its name
    ProcessState process;
    fields >> process.state >> process.parent >> process.group;
    // Its user and system time, and those of the children that it has waited for.
    for (int index = 6; index <= 17; ++index)
        if (std::int64_t value = 0; fields >> value && index >= 14)
            process.cpu_ticks += static_cast<std::uint64_t>(value);
    return process;
}

enum class Stdin : std::uint8_t { no_pipe, open_pipe, closed_pipe };

Stdin inspect_stdin(pid_t pid) {
    const std::string path = fmt::format("/proc/{}/fd/0", pid);
    if (struct stat info{}; stat(path.c_str(), &info) != 0 || !S_ISFIFO(info.st_mode))
        return Stdin::no_pipe;
    const Fd pipe(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    pollfd hangup{pipe.get(), 0, 0};
    return poll(&hangup, 1, 0) > 0 ? Stdin::closed_pipe : Stdin::open_pipe;
}

} // namespace

bool FilterWaiter::should_wait(Usage& usage) {
    if (siginfo_t info{}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return false;
    if (!has_seen_child()) began_at_ = sampled_at_ = Clock::now();
    bool has_filter = false;
    bool may_change = false;
    for (const pid_t pid : all_pids()) {
        if (parent_of(pid) != getpid()) continue;
        const Stdin input = inspect_stdin(pid);
        const char state = read_process_state(pid).state;
        if (input == Stdin::closed_pipe) {
            has_filter = true;
            filters_.insert(pid);
        } else if (filters_.contains(pid) && state != 'Z') { // it has closed its stdin
            has_filter = true;
        } else if ((state == 'R' || state == 'D') && Clock::now() - began_at_ < startup_timeout) {
            may_change = true;
        } else if (input == Stdin::no_pipe && kill(pid, SIGKILL) == 0) {
            wait_for(pid, &usage);
            may_change = true; // it may have held a pipe open, or have had children
        }
    }
    return (has_filter || may_change) && is_making_progress();
}

bool FilterWaiter::is_making_progress() {
    if (Clock::now() - sampled_at_ < progress_interval) return true;
    sampled_at_ = Clock::now();
    std::uint64_t ticks = 0;
    for (const pid_t pid : all_pids())
        if (const ProcessState process = read_process_state(pid); process.group == process_group_)
            ticks += process.cpu_ticks;
    const auto min_ticks =
        static_cast<std::uint64_t>(progress_interval.count() * sysconf(_SC_CLK_TCK) / 10);
    // Fewer ticks mean that a process has ended.
    const std::uint64_t before = std::exchange(sampled_ticks_, ticks);
    return ticks < before || ticks >= before + min_ticks;
}

} // namespace peergrid
