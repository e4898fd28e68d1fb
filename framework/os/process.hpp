// Child processes, and what this process knows of its machine.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sys/resource.h>

#include "os/file.hpp"

namespace peergrid {

struct Spawn {
    std::string program; ///< Looked up in PATH unless it has a slash.
    std::vector<std::string> argv;
    std::optional<std::vector<std::string>> env; ///< By default, ours.
    std::vector<int> fds; ///< Become 0, 1, 2 and so on; -1 is /dev/null. All others are closed.
    bool keeps_terminal = false; ///< It stays in our session, so that it can ask the user.
};

/// Starts it in a session of its own, with default signals. Throws std::system_error.
[[nodiscard]] pid_t spawn(const Spawn& request);
/// What some processes have used.
struct Usage {
    std::chrono::microseconds cpu_time{};
    std::uint64_t peak_memory = 0; ///< Of the largest, in bytes.

    void add(const rusage& more);
};

/// Returns the wait status, and adds to `usage`.
int wait_for(pid_t child, Usage* usage = nullptr) noexcept;
/// Becomes readable when the process ends. Invalid if there is no such process.
[[nodiscard]] Fd process_handle(pid_t pid);
/// For a subreaper: kills and reaps every descendant. One system call if there is none.
void kill_descendants(Usage* usage = nullptr);
/// Of another subreaper, which is stopped and so reaps none.
void kill_descendants_of(pid_t parent);
/// 0 if there is no such process.
[[nodiscard]] pid_t parent_of(pid_t pid);
/// Of every process that is there, ascending.
[[nodiscard]] std::vector<pid_t> all_pids();
/// Signals the process groups of `parent`'s children, and waits up to `grace` for those children.
/// Returns whether there were any.
bool signal_children(pid_t parent, int signal, std::chrono::milliseconds grace);
/// For a process handle.
bool ends_within(const Fd& process, std::chrono::milliseconds time);
/// Such as "exit code 3" or "killed by SIGSEGV (Segmentation fault)".
[[nodiscard]] std::string describe_wait_status(int status);

/// Empty if it is not set.
[[nodiscard]] std::string environment_variable(const char* name);
[[nodiscard]] std::vector<std::string> environment();
[[nodiscard]] std::string host_name();
/// Identifies this boot of this machine, and this network namespace on it.
[[nodiscard]] std::string get_machine_key();
[[nodiscard]] std::string user_name();
/// Such as "x86_64".
[[nodiscard]] std::string platform_name();

/// The paths of the shared libraries that this process has loaded.
[[nodiscard]] std::vector<std::string> loaded_libraries();

/// This very program, even if its file has been replaced since.
constexpr const char* own_program = "/proc/self/exe";

} // namespace peergrid
