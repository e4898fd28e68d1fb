#include "os/process.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <set>
#include <system_error>

#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

namespace peergrid {
namespace {

std::vector<char*> pointers(const std::vector<std::string>& strings) {
    std::vector<char*> result;
    result.reserve(strings.size() + 1);
    for (const std::string& text : strings) result.push_back(const_cast<char*>(text.c_str()));
    result.push_back(nullptr);
    return result;
}

// Not every kernel has /proc/PID/task/TID/children, so ask each process for its parent.
std::vector<pid_t> children_of(pid_t parent) {
    std::vector<pid_t> found = all_pids();
    std::erase_if(found, [&](pid_t pid) { return parent_of(pid) != parent; });
    return found;
}

} // namespace

pid_t spawn(const Spawn& request) {
    // Copies above the targets, so that no dup2 overwrites the source of a later one.
    const int count = static_cast<int>(request.fds.size());
    std::vector<Fd> sources;
    for (const int fd : request.fds)
        sources.emplace_back(fd < 0 ? -1 : checked(fcntl(fd, F_DUPFD_CLOEXEC, count), "dup"));

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int target = 0;
    for (const Fd& source : sources) {
        if (source)
            posix_spawn_file_actions_adddup2(&actions, source.get(), target++);
        else
            posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, count);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, (request.keeps_terminal ? 0 : POSIX_SPAWN_SETSID) |
                                              POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid = 0;
    const int error = posix_spawnp(&pid, request.program.c_str(), &actions, &attributes,
                                   pointers(request.argv).data(),
                                   request.env ? pointers(*request.env).data() : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), "starting " + request.program);
    return pid;
}

void Usage::add(const rusage& more) {
    for (const timeval& time : {more.ru_utime, more.ru_stime})
        cpu_time += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
    peak_memory = std::max(peak_memory, static_cast<std::uint64_t>(more.ru_maxrss) * 1024);
}

int wait_for(pid_t child, Usage* usage) noexcept {
    int status = 0;
    rusage used{};
    while (wait4(child, &status, __WALL, &used) < 0 && errno == EINTR) {
    }
    if (usage != nullptr) usage->add(used);
    return status;
}

pid_t parent_of(pid_t pid) {
    const Fd file(open(("/proc/" + std::to_string(pid) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    std::array<char, 256> line{};
    const char* name_end = file && read(file.get(), line.data(), line.size() - 1) > 0
                               ? std::strrchr(line.data(), ')')
                               : nullptr;
    return name_end == nullptr ? 0 : static_cast<pid_t>(std::strtol(name_end + 3, nullptr, 10));
}

std::vector<pid_t> all_pids() {
    std::vector<pid_t> pids;
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
    while (const dirent* entry = folder ? readdir(folder.get()) : nullptr)
        if (const long pid = std::strtol(entry->d_name, nullptr, 10); pid > 0)
            pids.push_back(static_cast<pid_t>(pid));
    return pids;
}

Fd process_handle(pid_t pid) {
    return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
}

// Each killed child leaves its own children to us, so this ends with the last generation.
void kill_descendants(Usage* usage) {
    siginfo_t info{};
    while (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        std::vector<pid_t> generation = children_of(getpid());
        // One that has changed its user is beyond us.
        std::erase_if(generation, [](pid_t pid) { return kill(pid, SIGKILL) != 0; });
        if (generation.empty()) return;
        for (const pid_t pid : generation) wait_for(pid, usage);
    }
}

void kill_descendants_of(pid_t parent) {
    for (std::set<pid_t> killed;;) {
        const std::size_t count_before = killed.size();
        for (const pid_t pid : children_of(parent))
            if (killed.insert(pid).second && kill(pid, SIGKILL) == 0)
                ends_within(process_handle(pid), std::chrono::seconds(1));
        if (killed.size() == count_before) return;
    }
}

bool signal_children(pid_t parent, int signal, std::chrono::milliseconds grace) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + grace;
    std::vector<Fd> children;
    for (const pid_t pid : children_of(parent)) {
        children.push_back(process_handle(pid));
        if (kill(-pid, signal) != 0) kill(pid, signal);
    }
    for (const Fd& child : children)
        if (child)
            ends_within(child,
                        std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
    return !children.empty();
}

bool ends_within(const Fd& process, std::chrono::milliseconds time) {
    pollfd end{process.get(), POLLIN, 0};
    return poll(&end, 1, static_cast<int>(std::max<std::int64_t>(time.count(), 0))) > 0;
}

std::string describe_wait_status(int status) {
    if (!WIFSIGNALED(status)) return "exit code " + std::to_string(WEXITSTATUS(status));
    const int signal = WTERMSIG(status);
    const char* name = sigabbrev_np(signal);
    if (name == nullptr) return "killed by signal " + std::to_string(signal);
    return std::string("killed by SIG") + name + " (" + sigdescr_np(signal) + ")";
}

std::string environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::vector<std::string> environment() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
}

std::vector<std::string> loaded_libraries() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* found) {
            if (std::strchr(info->dlpi_name, '/') != nullptr)
                static_cast<std::vector<std::string>*>(found)->emplace_back(info->dlpi_name);
            return 0;
        },
        &paths);
    return paths;
}

std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    checked(gethostname(name.data(), name.size() - 1), "gethostname");
    return name.data();
}

std::string get_machine_key() {
    return read_setting("/proc/sys/kernel/random/boot_id") +
           std::to_string(get_file_id("/proc/self/ns/net").second);
}

std::string platform_name() {
    utsname system{};
    checked(uname(&system), "uname");
    return system.machine;
}

std::string user_name() {
    if (std::string name = environment_variable("USER"); !name.empty()) return name;
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : std::to_string(getuid());
}

} // namespace peergrid
