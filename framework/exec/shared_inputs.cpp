#include "exec/shared_inputs.hpp"

#include <ranges>
#include <unordered_set>

#include <fcntl.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "files/attributes.hpp"

namespace peergrid {
namespace {

// Up to this much is examined faster than an inotify instance is closed.
constexpr std::size_t max_unwatched_file_count = 16;
constexpr std::uint64_t max_unwatched_bytes = 256 * limits::KiB;

bool is_below_replaced_name(const ChangeWatcher::Changes& changes, const std::string& path) {
    for (std::size_t slash = path.find('/'); slash != std::string::npos;
         slash = path.find('/', slash + 1))
        if (const auto parent = changes.find(path.substr(0, slash));
            parent != changes.end() && parent->second)
            return true;
    return false;
}

} // namespace

void SharedInputs::create(const std::vector<Input>& inputs) {
    watcher_.reset();
    files_.clear();
    stale_paths_.clear();
    touched_paths_.clear();
    for (const Input& input : inputs)
        files_.add_unpacked(setup_.inputs / input.name,
                            input.may_be_linked() && !setup_.copies_inputs);
    files_.choose_links(setup_.max_copied_bytes);
    std::vector<InputFiles::File*> all;
    std::uint64_t total_bytes = 0;
    for (auto& [path, file] : files_.get_files()) {
        all.push_back(&file);
        total_bytes += file.entry.size;
    }
    create_files(all);
    if ((all.size() <= max_unwatched_file_count && total_bytes <= max_unwatched_bytes) ||
        all.size() >= setup_.max_watch_count)
        return;
    watcher_.emplace(root_);
    for (const auto& [path, file] : files_.get_files())
        watcher_->watch(path, file.entry.kind == Entry::Kind::folder);
}

void SharedInputs::create_files(const std::vector<InputFiles::File*>& files) {
    if (files.empty()) return;
    Tree tree(root_);
    for (InputFiles::File* file : files) {
        files_.create(tree, *file);
        if (watcher_) watcher_->watch(file->entry.path, file->entry.kind == Entry::Kind::folder);
    }
    for (const InputFiles::File* file : files)
        if (file->entry.kind == Entry::Kind::folder)
            set_modification_time(tree.place(file->entry.path), file->entry);
}

Listing SharedInputs::list_changes() {
    if (empty()) return list_tree(root_, {}, {.makes_readable = true});
    Listing changes;
    const auto events = watcher_ ? watcher_->take_changes() : std::nullopt;
    if (!events) {
        examine({}, true, changes);
        return changes;
    }
    if (!events->empty())
        std::ignore = list_tree(root_, {}, {.makes_readable = true, .is_recursive = false});
    // A replaced parent may be a symbolic link now, which must not be followed.
    for (const auto& [path, is_replaced] : *events)
        if (!is_below_replaced_name(*events, path)) examine(path, is_replaced, changes);
    return changes;
}

void SharedInputs::examine(const std::string& path, bool is_recursive, Listing& changes) {
    InputFiles::Files& files = files_.get_files();
    if (is_recursive) touched_paths_.insert(path);
    std::unordered_set<std::string> intact_paths;
    if (std::error_code absent; fs::exists(fs::symlink_status(root_ / path, absent)))
        for (Listed& now : list_tree(
                 root_, path,
                 {.makes_readable = true, .follows_link = false, .is_recursive = is_recursive})) {
            const InputFiles::Change change = files_.detect_change(now);
            if (change == InputFiles::Change::modified) {
                changes.push_back(std::move(now));
            } else if (change == InputFiles::Change::none) {
                if (now.entry.kind == Entry::Kind::folder) {
                    if (watcher_ && is_recursive)
                        watcher_->watch(now.entry.path, true); // may be new
                    if (now.entry.modification_nanos !=
                        files.at(now.entry.path).entry.modification_nanos)
                        touched_paths_.insert(now.entry.path + '/');
                }
                intact_paths.insert(std::move(now.entry.path));
            }
        }
    if (files.contains(path) && !intact_paths.contains(path)) stale_paths_.insert(path);
    const std::string prefix = path.empty() ? "" : path + '/';
    for (auto below = files.lower_bound(prefix);
         is_recursive && below != files.end() && below->first.starts_with(prefix); ++below)
        if (!intact_paths.contains(below->first)) stale_paths_.insert(below->first);
}

void SharedInputs::restore(const Listing& changes) {
    InputFiles::Files& files = files_.get_files();
    for (const Listed& listed : std::views::reverse(changes)) {
        const bool is_directory = listed.entry.kind == Entry::Kind::folder;
        if (const auto input = files.find(listed.entry.path);
            is_directory && input != files.end() && input->second.entry.kind == Entry::Kind::folder)
            continue;
        if (unlinkat(AT_FDCWD, (root_ / listed.entry.path).c_str(),
                     is_directory ? AT_REMOVEDIR : 0) != 0 &&
            errno != ENOENT)
            throw_errno(listed.entry.path);
    }
    std::vector<InputFiles::File*> stale_files;
    for (const std::string& path : std::exchange(stale_paths_, {})) {
        stale_files.push_back(&files.at(path));
        if (files.at(path).entry.kind == Entry::Kind::folder &&
            !files_.has_same_ownership(files.at(path)))
            throw StaleTree();
        touched_paths_.insert(path);
    }
    create_files(stale_files);

    std::set<std::string> parents;
    for (const std::string& path : std::exchange(touched_paths_, {}))
        if (const std::size_t slash = path.rfind('/'); slash != std::string::npos)
            parents.insert(path.substr(0, slash));
    for (const std::string& path : parents)
        if (const auto directory = files.find(path); directory != files.end())
            set_modification_time({AT_FDCWD, root_ / path}, directory->second.entry);
}

} // namespace peergrid
