#include "machine/cgroup.hpp"

#include <algorithm>
#include <sstream>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

bool lists(std::string_view commas, const std::string& word) {
    return std::ranges::contains(split(commas, ','), word);
}

// The folders of this process's group and of those above it. No controller means version 2.
std::vector<fs::path> groups_of(const fs::path& root, const std::string& controller) {
    fs::path own;
    for (const std::string& line : split(read_setting(root / "proc/self/cgroup"), '\n'))
        if (const auto fields = split(line, ':');
            fields.size() >= 3 && lists(fields[1], controller))
            own = line.substr(fields[0].size() + fields[1].size() + 2);

    // "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS"
    for (const std::string& line : split(read_setting(root / "proc/self/mountinfo"), '\n')) {
        const auto fields = split(line, ' ');
        if (own.empty() || fields.size() < 10) continue;
        const std::string& type = fields[fields.size() - 3];
        const fs::path below = own.lexically_relative(fields[3]);
        if (!(controller.empty() ? type == "cgroup2"
                                 : type == "cgroup" && lists(fields.back(), controller)) ||
            below.empty() || *below.begin() == "..")
            continue;
        std::vector<fs::path> groups{root / fs::path(fields[4]).relative_path()};
        for (const fs::path& name : below)
            if (name != ".") groups.insert(groups.begin(), groups.front() / name);
        return groups;
    }
    return {};
}

// Nothing for "max", for -1 and for a file that is not there.
std::optional<std::uint64_t> number_in(std::string_view text, std::size_t word = 0) {
    const auto words = split(trim(text), ' ');
    const long long number =
        word < words.size() ? std::strtoll(words[word].c_str(), nullptr, 10) : 0;
    return number > 0 ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
}

// systemd marks what it delegates. A container's own root is its own too.
bool is_delegated(const std::vector<fs::path>& groups) {
    char mark = 0;
    for (const char* name : {"user.delegate", "trusted.delegate"})
        if (getxattr(groups.front().c_str(), name, &mark, 1) == 1 && mark == '1') return true;
    return groups.size() == 1 && fs::exists(groups.front() / "cgroup.type");
}

} // namespace

CgroupLimits cgroup_limits(const fs::path& root) {
    CgroupLimits found;
    const auto limit_cpus = [&](auto quota, auto period) {
        if (!quota || !period) return;
        const auto cpus = static_cast<std::uint32_t>(
            std::clamp<std::uint64_t>(*quota / *period, 1, limits::cpus_per_worker));
        found.cpus = std::min(found.cpus.value_or(cpus), cpus);
    };
    const auto limit = [](std::optional<std::uint64_t>& least, const fs::path& file) {
        if (const auto number = number_in(read_setting(file)))
            least = std::min(least.value_or(*number), *number);
    };
    for (const fs::path& group : groups_of(root, "")) {
        const std::string quota = read_setting(group / "cpu.max");
        limit_cpus(number_in(quota), number_in(quota, 1));
        limit(found.memory, group / "memory.max");
        limit(found.processes, group / "pids.max");
    }
    for (const fs::path& group : groups_of(root, "cpu"))
        limit_cpus(number_in(read_setting(group / "cpu.cfs_quota_us")),
                   number_in(read_setting(group / "cpu.cfs_period_us")));
    for (const fs::path& group : groups_of(root, "memory"))
        limit(found.memory, group / "memory.limit_in_bytes");
    for (const fs::path& group : groups_of(root, "pids"))
        limit(found.processes, group / "pids.max");
    return found;
}

fs::path claim_delegated_cgroup() {
    const std::vector<fs::path> groups = groups_of("/", "");
    if (groups.empty() || !is_delegated(groups)) return {};
    const fs::path& own = groups.front();
    // The parent is there too, for a moment, if this peer was detached or is a private grid.
    const std::vector<std::string> pids = split(trim(read_setting(own / "cgroup.procs")), '\n');
    const auto is_ours = [](const std::string& pid) {
        std::error_code gone;
        return (pid == std::to_string(getpid()) || pid == std::to_string(getppid())) &&
               fs::equivalent("/proc/" + pid + "/exe", own_program, gone);
    };
    if (!std::ranges::all_of(pids, is_ours)) return {};
    // A group that holds processes cannot hand its controllers down.
    mkdir((own / "peer").c_str(), 0755);
    for (const std::string& pid : pids)
        if (!write_setting(own / "peer/cgroup.procs", pid)) return {};
    write_setting(own / "cgroup.subtree_control", "+memory");
    return own;
}

TaskCgroup::TaskCgroup(fs::path path, std::uint64_t memory) : path_(std::move(path)) {
    if (path_.empty() || mkdir(path_.c_str(), 0755) != 0) path_.clear();
    if (path_.empty() || memory == 0) return;
    limits_memory_ = write_setting(path_ / "memory.max", std::to_string(memory));
    write_setting(path_ / "memory.swap.max", "0");
    write_setting(path_ / "memory.oom.group", "1");
}

void TaskCgroup::enter() const {
    if (!path_.empty() && !write_setting(path_ / "cgroup.procs", "0"))
        throw_errno("entering " + path_.native());
}

// "oom" counts only this group's own limit, unlike "oom_kill".
bool TaskCgroup::ran_out_of_memory() const {
    std::istringstream events(limits_memory_ ? read_setting(path_ / "memory.events") : "");
    std::string name;
    for (std::uint64_t count = 0; events >> name >> count;)
        if (name == "oom") return count > 0;
    return false;
}

void TaskCgroup::remove(const fs::path& path) {
    if (path.empty() || rmdir(path.c_str()) == 0 || !write_setting(path / "cgroup.kill", "1"))
        return;
    const Fd events(open((path / "cgroup.events").c_str(), O_RDONLY | O_CLOEXEC));
    pollfd change{events.get(), POLLPRI, 0};
    while (events && read_at(events.get(), 0, 12).starts_with("populated 1") &&
           poll(&change, 1, static_cast<int>(limits::time_to_clean_up.count())) > 0) {
    }
    rmdir(path.c_str());
}

} // namespace peergrid
