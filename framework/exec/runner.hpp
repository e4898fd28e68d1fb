// The child side of ProcessLauncher: `peergrid runner SETUP...`. It splits in two. The executor
// runs the tasks. Its parent, the keeper, holds them to their limits, and in the end kills all that
// is left.
#pragma once

#include <vector>

#include "core/ids.hpp"
#include "os/file.hpp"

namespace peergrid {

struct RunnerSetup {
    fs::path folder;
    fs::path inputs; ///< Where the worker has unpacked them.
    fs::path cgroup; ///< To be made; empty if none is delegated.
    Duration timeout{};
    std::uint64_t memory = 0;
    bool copies_inputs = false;
    std::size_t max_watch_count = 0; ///< Of inotify.
    /// Of large inputs, so that it need not share hard links with another runner.
    std::uint64_t max_copied_bytes = 0;
    /// A short name for `folder`, for `$TMPDIR`. The runner makes it a symbolic link.
    fs::path short_link;
    /// Held until all its processes are gone, so that the next task on a GPU finds it free.
    std::vector<std::string> locks;

    /// Where a task's large files wait for the worker. It outlasts the runner.
    [[nodiscard]] fs::path parcel() const { return folder.native() + ".parcel"; }
    [[nodiscard]] std::vector<std::string> words() const;
    [[nodiscard]] static RunnerSetup from_words(const std::vector<std::string>& words);
};

[[noreturn]] void runner_main(const RunnerSetup& setup);

} // namespace peergrid
