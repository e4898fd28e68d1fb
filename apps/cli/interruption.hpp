// Signals that ask a command to end.
#pragma once

#include <atomic>
#include <csignal>
#include <initializer_list>

#include <unistd.h>

namespace peergrid::cli {

inline std::atomic<bool> interrupted = false; // a signal handler can reach nothing else

inline std::atomic<int> deferred_signal = 0;

/// The first calls `handler`; a second ends the program at once. A SIGHUP that is ignored, as under
/// nohup, stays so.
inline void handle_signals_once(std::initializer_list<int> signals, void (*handler)(int)) {
    for (const int signal : signals) {
        struct sigaction action{};
        sigaction(signal, nullptr, &action);
        if (signal == SIGHUP && action.sa_handler == SIG_IGN) continue;
        action.sa_handler = handler;
        action.sa_flags = static_cast<int>(SA_RESETHAND);
        sigaction(signal, &action, nullptr);
    }
}

/// They set `interrupted`, and whatever is waiting then throws.
inline void catch_signals(std::initializer_list<int> signals) {
    handle_signals_once(signals, [](int) { interrupted = true; });
}

/// They set `deferred_signal`, and interrupt nothing. Only Ctrl-C has a user who can repeat it, so
/// after the others the program soon ends even if its stdout is blocked.
inline void defer_signals(std::initializer_list<int> signals) {
    handle_signals_once({SIGALRM}, [](int) { _exit(128 + deferred_signal); });
    handle_signals_once(signals, [](int signal) {
        constexpr unsigned exit_timeout_seconds = 3;
        deferred_signal = signal;
        if (signal != SIGINT) alarm(exit_timeout_seconds);
    });
    if (interrupted.exchange(false)) deferred_signal = SIGINT;
}

} // namespace peergrid::cli
