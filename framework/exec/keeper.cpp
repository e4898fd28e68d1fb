#include "exec/keeper.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "exec/memory_watch.hpp"

namespace peergrid {
namespace {

using Clock = Board::Clock;

class Keeper {
public:
    Keeper(pid_t executor, Board& board, const RunnerSetup& setup, bool watches_memory)
        : executor_(executor), board_(board), setup_(setup), watches_memory_(watches_memory),
          memory_(executor) {}

    /// Returns when it is time to kill the executor, if that still lives.
    void watch(int bell) {
        const sigset_t signal_set = get_keeper_signals();
        const Fd signals(signalfd(-1, &signal_set, SFD_CLOEXEC));
        std::array<pollfd, 4> events{{{handle_.get(), POLLIN, 0},
                                      {runner_fd::bell, POLLRDHUP, 0},
                                      {bell, POLLIN, 0},
                                      {signals.get(), POLLIN, 0}}};
        while (true) {
            if (poll(events.data(), events.size(), milliseconds_to_next_check()) < 0) continue;
            if (events[0].revents != 0) return;
            if (signalfd_siginfo signal{}; events[3].revents != 0 &&
                                           read(signals.get(), &signal, sizeof signal) > 0 &&
                                           signal.ssi_signo == SIGIO) {
                // The executor holds the leases, so it must outlive all of the task's processes.
                kill(executor_, SIGSTOP);
                kill_descendants_of(executor_);
                board_.post_changed_input();
                return;
            }
            if (events[1].revents != 0) break;
            if (eventfd_t rings = 0; events[2].revents != 0) eventfd_read(bell, &rings);
            if (condemns()) {
                end_task();
                return;
            }
        }
        if (!board_.is_closed()) {
            kill(executor_, SIGSTOP); // so that it starts no other task
            signal_children(executor_, SIGTERM, limits::time_to_clean_up);
        }
        // The worker wants none of this, and freeing gigabytes would stall it.
        for (const int spool : {runner_fd::output, STDERR_FILENO})
            std::ignore = ftruncate(spool, 0);
        remove_folder(setup_.parcel());
    }

private:
    [[nodiscard]] int milliseconds_to_next_check() const {
        const Clock::time_point now = Clock::now();
        auto next = Clock::time_point::max();
        if (setup_.timeout > Duration{})
            next = board_.running_since().value_or(now) + setup_.timeout;
        if (watches_memory_) next = std::min(next, next_memory_check_);
        if (board_.is_cancellation_requested()) next = now; // its task is about to begin
        if (board_.is_closed() || next == Clock::time_point::max()) return -1;
        return static_cast<int>(std::clamp<std::int64_t>(
            std::chrono::ceil<std::chrono::milliseconds>(next - now).count(), 1, 1'000'000));
    }

    [[nodiscard]] bool condemns() {
        const Clock::time_point now = Clock::now();
        auto began = board_.running_since();
        if (began && board_.is_cancellation_requested())
            return board_.condemn(*began, Verdict::cancelled);
        if (began && setup_.timeout > Duration{} && now - *began >= setup_.timeout)
            return board_.condemn(*began, Verdict::timed_out);
        if (!watches_memory_ || now < next_memory_check_) return false;
        const std::clock_t cpu_before = std::clock();
        const std::uint64_t used = memory_.use_if_over(setup_.memory);
        // Young tasks are looked at more often, but with at most a fiftieth of a cpu.
        next_memory_check_ = now + std::max<Clock::duration>(
                                       std::clamp<Clock::duration>((now - began.value_or(now)) / 10,
                                                                   limits::memory_check_least,
                                                                   limits::memory_check_most),
                                       Duration(std::clock() - cpu_before) * 50);
        // What calls have left in their own process counts against whichever runs now.
        if (memory_.is_all_in_root()) began = board_.running_since();
        return used > 0 && began && board_.condemn(*began, Verdict::over_memory, used);
    }

    // An executor whose command has ended reports it, with all its output, and exits.
    void end_task() const {
        const bool may_clean_up = board_.verdict() != Verdict::over_memory;
        bool had_children =
            may_clean_up && signal_children(executor_, SIGTERM, limits::time_to_clean_up);
        had_children = signal_children(executor_, SIGKILL, {}) || had_children;
        if (had_children) ends_within(handle_, limits::time_to_clean_up);
    }

    pid_t executor_;
    Fd handle_ = process_handle(executor_);
    Board& board_;
    const RunnerSetup& setup_;
    bool watches_memory_;
    MemoryWatch memory_;
    Clock::time_point next_memory_check_ = Clock::now() + limits::memory_check_least;
};

} // namespace

sigset_t get_keeper_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {cancellation_signal, SIGIO}) sigaddset(&signals, signal);
    return signals;
}

void keep(pid_t executor, Board& board, const RunnerSetup& setup, const TaskCgroup& cgroup,
          int bell) {
    // A `pkill peergrid` must not end the one process that cleans up.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2})
        std::ignore = std::signal(signal, SIG_IGN);
    Keeper(executor, board, setup, setup.memory > 0 && !cgroup.limits_memory()).watch(bell);

    kill(executor, SIGKILL);
    Usage usage;
    const int status = wait_for(executor, &usage);
    // A worker that is being stopped too hangs up, and gives the task back instead of failing it.
    if (pollfd worker{runner_fd::bell, POLLRDHUP, 0};
        WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)
        poll(&worker, 1, std::chrono::milliseconds(limits::time_to_clean_up).count());
    if (const auto began = board.running_since(); began && cgroup.ran_out_of_memory())
        std::ignore = board.condemn(*began, Verdict::over_memory, setup.memory);
    TaskCgroup::remove(setup.cgroup);
    kill_descendants(&usage);
    board.record_death(status, usage);
    unlink(setup.short_link.c_str());
    remove_folder(setup.folder);
    _exit(0);
}

} // namespace peergrid
