// A job's shared inputs in a runner's working directory. Each runner has its own tree, which stays
// from task to task: after a task, only what that task touched is examined and restored.
//
// An overlay mount would be simpler, but without root it needs a user namespace, in which setuid
// programs do not work.
#pragma once

#include <set>

#include "core/job.hpp"
#include "exec/change_watcher.hpp"
#include "exec/input_files.hpp"
#include "exec/runner.hpp"

namespace peergrid {

/// Only `SharedInputs::create` undoes what a task has changed.
struct StaleTree : std::runtime_error {
    StaleTree() : std::runtime_error("the owner or the attributes of a shared directory changed") {}
};

/// All functions throw the above, MissingInput, ChangedInput or std::system_error. Call `create`
/// after that.
class SharedInputs {
public:
    SharedInputs(const RunnerSetup& setup, const fs::path& root)
        : setup_(setup), root_(root), files_(root) {}

    /// In an empty directory.
    void create(const std::vector<Input>& inputs);
    [[nodiscard]] bool empty() { return files_.get_files().empty(); }
    /// Whether `list_changes` is cheap when nothing has changed.
    [[nodiscard]] bool is_watched() const { return watcher_.has_value(); }

    /// All in the directory that is not an unmodified shared input, with directories first.
    [[nodiscard]] Listing list_changes();
    /// Removes `changes`, and creates again what was modified or deleted.
    void restore(const Listing& changes);

private:
    void examine(const std::string& path, bool is_recursive, Listing& changes);
    void create_files(const std::vector<InputFiles::File*>& files);

    const RunnerSetup& setup_;
    fs::path root_;
    InputFiles files_;
    std::optional<ChangeWatcher> watcher_;
    std::set<std::string> stale_paths_;   // to be created again
    std::set<std::string> touched_paths_; // whose parents may have a new modification time
};

} // namespace peergrid
