#include "exec/change_watcher.hpp"

#include <array>
#include <cstdlib>

#include <sys/inotify.h>
#include <unistd.h>

namespace peergrid {
namespace {
constexpr std::uint32_t name_events = IN_CREATE | IN_DELETE | IN_MOVE;
} // namespace

ChangeWatcher::ChangeWatcher(fs::path root)
    : root_(std::move(root)), events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    watch({}, true);
}

void ChangeWatcher::watch(const std::string& path, bool is_directory) {
    if (!events_) return;
    const int descriptor = inotify_add_watch(
        events_.get(), (root_ / path).c_str(),
        IN_DONT_FOLLOW | IN_ATTRIB | (is_directory ? name_events : IN_MODIFY | IN_CLOSE_WRITE));
    if (descriptor < 0)
        events_.close();
    else
        paths_[descriptor] = path;
}

std::optional<ChangeWatcher::Changes> ChangeWatcher::take_changes() {
    Changes changes;
    bool is_complete = static_cast<bool>(events_);
    alignas(inotify_event) std::array<char, 16384> buffer; // NOLINT(*-member-init): read fills it
    for (ssize_t size = 0;
         events_ && (size = read(events_.get(), buffer.data(), buffer.size())) > 0;)
        for (std::size_t offset = 0; std::cmp_less(offset, size);) {
            const auto& event = *reinterpret_cast<const inotify_event*>(&buffer[offset]);
            offset += sizeof event + event.len;
            if ((event.mask & IN_Q_OVERFLOW) != 0) is_complete = false;
            const auto watched = paths_.find(event.wd);
            if (watched == paths_.end()) continue;
            std::string path = watched->second;
            if (event.len > 0) path.append(path.empty() ? "" : "/").append(event.name);
            if (!path.empty()) changes[path] |= (event.mask & name_events) != 0;
            if ((event.mask & IN_IGNORED) != 0) paths_.erase(watched);
        }
    return is_complete ? std::optional(std::move(changes)) : std::nullopt;
}

std::size_t get_max_watch_count(std::size_t runner_index) {
    const auto read_share = [](const char* name) {
        const std::string limit = read_setting(fs::path("/proc/sys/fs/inotify") / name);
        return std::strtoul(limit.c_str(), nullptr, 10) / 4 * 3;
    };
    static const std::size_t max_instance_count = read_share("max_user_instances");
    static const std::size_t max_watch_count = read_share("max_user_watches");
    return runner_index < max_instance_count ? max_watch_count / (runner_index + 1) : 0;
}

} // namespace peergrid
