#include "peer/real_node.hpp"

#include <csignal>

#include <malloc.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "home/home.hpp"
#include "machine/capacity.hpp"
#include "machine/cgroup.hpp"
#include "machine/sensors.hpp"
#include "net/descriptors.hpp"
#include "os/process.hpp"

namespace peergrid {

namespace {

std::size_t most_processes() {
    return std::min(
        static_cast<std::size_t>(sysconf(_SC_CHILD_MAX)), // all ones if there is no limit
        cgroup_limits("/").processes.value_or(SIZE_MAX));
}

std::size_t get_max_runner_count() {
    const std::size_t processes = most_processes();
    return std::clamp<std::size_t>((processes - std::min(processes, limits::own_processes)) /
                                       limits::processes_per_runner,
                                   1, descriptors::most_runners());
}

ProcessLauncher::Options launcher_options(RealHost& host, const fs::path& folder,
                                          const Member& self, const PeerOptions& options,
                                          bool is_private) {
    ProcessLauncher::Options launcher{folder / "scratch", self.offer.cpus};
    if (!self.roles.has(Role::worker)) return launcher;
    launcher.gpus = Gpus::detect(options.gpus);
    launcher.cgroup = claim_delegated_cgroup();
    launcher.inherit_environment = is_private;
    host.ambient().info("offering {}{}", self.offer.text(),
                        launcher.cgroup.empty() ? ""
                                                : ", in the cgroup " + launcher.cgroup.native());
    launcher.most_runners = get_max_runner_count();
    if (launcher.most_runners < self.offer.cpus)
        host.ambient().warn(
            "running at most {} tasks at once, with {}", launcher.most_runners,
            launcher.most_runners == descriptors::most_runners()
                ? fmt::format("{} descriptors; `ulimit -n` raises that", descriptors::all())
                : fmt::format("{} processes; `ulimit -u` or the cgroup's pids.max raises that",
                              most_processes()));
    return launcher;
}

std::optional<Duration> time_if_any(std::optional<double> seconds) {
    if (seconds.value_or(0) <= 0) return std::nullopt;
    return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

} // namespace

RealNode::RealNode(RealHost& host, const fs::path& folder, const PeerMemory& memory,
                   const std::vector<Address>& seeds, const PeerOptions& options, bool is_private,
                   std::function<void()> lock_directory)
    : host_(host), disk_(folder, host.loop(),
                         {.sync = !is_private, .lock_directory = std::move(lock_directory)}),
      launcher_(host.loop(), launcher_options(host, folder, memory.self, options, is_private)),
      node_(memory, seeds, host.network(), host.ambient(), disk_, launcher_,
            {.lifetime = time_if_any(options.lifetime),
             .cache_bytes = options.cache_size,
             .sensors = [&host,
                         sensors =
                             Sensors()]() mutable { return sensors.read(host.ambient().now()); },
             .idle = time_if_any(options.idle)}) {
    host.on_tick([this] { node_.mesh().tick(); });
    // Chunks come and go all the time, and fresh pages for each would cost more than copying it.
    mallopt(M_MMAP_THRESHOLD, 4 * limits::chunk_bytes);
    mallopt(M_TRIM_THRESHOLD, 32 * limits::chunk_bytes);
    mallopt(M_ARENA_MAX, 2);
    // The allocator keeps what a burst of work needed, unless it is asked to give it back.
    trimming_ = host.loop().every(limits::trim_memory_every, [] { malloc_trim(0); });
    std::ignore = std::signal(SIGXFSZ, SIG_IGN); // a write past the limit should fail, not kill
}

void RealNode::run(const std::function<bool()>& done) {
    while (true) {
        node_.mesh().settle();
        host_.flush();
        if (done()) return;
        host_.turn();
    }
}

void describe_process(Member& self, const PeerOptions& options) {
    self.host = host_name();
    self.host_id = get_host_id();
    self.pid = static_cast<std::uint32_t>(getpid());
    self.platform = platform_name();
    self.release = PEERGRID_VERSION;
    const Resources has = detect_capacity();
    self.offer = {options.cpus.value_or(has.cpus), options.memory.value_or(has.memory),
                  static_cast<std::uint32_t>(Gpus::detect(options.gpus).ids.size())};
    if (const std::size_t runner_count = get_max_runner_count(); runner_count < self.offer.cpus)
        self.offer.max_tasks = static_cast<std::uint32_t>(runner_count);
    if (options.resources) self.offer.named = *options.resources;
    self.site = options.site.value_or("");
    self.labels = options.labels.value_or(decltype(self.labels){});
}

} // namespace peergrid
