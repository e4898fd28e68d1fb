// The half of a runner that runs no task, and so can be trusted to end them.
#pragma once

#include <csignal>

#include "exec/board.hpp"
#include "exec/runner.hpp"
#include "machine/cgroup.hpp"

namespace peergrid {

/// From the worker, after `Board::request_cancellation`.
inline constexpr int cancellation_signal = SIGURG;
/// That one, and SIGIO from a WriteGuard. They must be blocked when `keep` is called.
[[nodiscard]] sigset_t get_keeper_signals();

/// Waits until the executor or the worker ends, or a task passes a limit; then leaves nothing
/// behind. `bell` becomes readable when a batch with limits begins.
[[noreturn]] void keep(pid_t executor, Board& board, const RunnerSetup& setup,
                       const TaskCgroup& cgroup, int bell);

} // namespace peergrid
