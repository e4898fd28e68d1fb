#include "exec/workspace.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"
#include "exec/output_globs.hpp"
#include "exec/output_links.hpp"
#include "files/attributes.hpp"
#include "files/bundle_writer.hpp"

namespace peergrid {
namespace {

bool has_same_permissions(const struct stat& a, const struct stat& b) {
    return a.st_mode == b.st_mode && a.st_uid == b.st_uid && a.st_gid == b.st_gid;
}

} // namespace

bool WatchedFolder::is_untouched() const {
    struct stat info{};
    return fd && fstat(fd.get(), &info) == 0 && info.st_mtime == 0 && info.st_nlink > 0 &&
           has_same_permissions(info, original);
}

void WatchedFolder::clear() {
    if (struct stat info{};
        fd && lstat(path.c_str(), &info) == 0 && !has_same_permissions(info, original)) {
        if (S_ISDIR(info.st_mode)) empty_folder(path);
        fs::remove(path);
    }
    make_folders(path);
    if (!empty_folder(path)) throw std::runtime_error("cannot clear " + path.native());
    fd = open_file(path, O_RDONLY | O_DIRECTORY);
    checked(fstat(fd.get(), &original), path.native());
    mark_untouched();
}

// With its time at 0 any change shows, however soon it comes.
void WatchedFolder::mark_untouched() const {
    checked(futimens(fd.get(), std::array<timespec, 2>{}.data()), path.native());
}

// Only an allocation meets the quotas, and the limit on inodes.
bool Workspace::is_disk_full() const {
    const fs::path path = setup_.folder.native() + ".probe";
    try {
        const Fd probe = open_file(path, O_WRONLY | O_CREAT);
        unlink(path.c_str());
        errno = posix_fallocate(probe.get(), 0, limits::full_scratch_bytes);
        if (errno != 0) throw_errno(path.native());
        check_close(probe.get(), path.native());
        return false;
    } catch (const std::system_error& error) {
        return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    }
}

bool Workspace::has_sentinel() const {
    return access(sentinel_.c_str(), F_OK) == 0;
}

// Each task's `collect` examines the files too, so a busy runner need not do it here.
void Workspace::check_before_batch() {
    const auto now = std::chrono::steady_clock::now();
    const bool is_due = now - checked_at_ >= limits::tick;
    if (is_due && is_disk_full()) throw std::runtime_error("its disk is full");
    if (is_due) checked_at_ = now;
    is_built_ = is_built_ && has_sentinel() && folder_.is_untouched();
    if (!is_built_ || shared_.empty() || !(is_due || shared_.is_watched())) return;
    is_built_ = false; // should this throw
    try {
        restore(shared_.list_changes());
    } catch (const StaleTree&) {
        return;
    }
}

int Workspace::prepare(const JobSpec& spec, std::string_view own_inputs) {
    if (!is_built_) {
        folder_.clear();
        std::ignore = open_file(sentinel_, O_WRONLY | O_CREAT);
        shared_.create(spec.common_inputs({}));
        folder_.mark_untouched();
    }
    is_built_ = false; // should this throw
    own_.clear();
    if (!own_inputs.empty()) {
        for (Blob& bundle : unpack_blobs(own_inputs)) {
            if (bundle.is_stored())
                own_.add_unpacked(setup_.inputs / Input::own(bundle).name, false);
            else
                own_.add_inline(std::move(bundle.bytes));
        }
        Tree tree(folder_.path);
        for (auto& [path, file] : own_.get_files()) own_.create(tree, file);
        for (const auto& [path, file] : own_.get_files())
            if (file.entry.kind == Entry::Kind::folder)
                set_modification_time(tree.place(path), file.entry);
    }
    is_built_ = true;
    return folder_.fd.get();
}

bool Workspace::collect(const JobSpec& spec, const Row& row, TaskResult& result) {
    const bool is_empty = shared_.empty() && own_.get_files().empty() && folder_.is_untouched();
    if (is_empty && spec.outputs.empty()) return false;
    is_built_ = false;
    bool has_parcel = false;
    std::optional<Listing> changes;
    try {
        changes = is_empty || !fs::exists(folder_.path) ? Listing{} : shared_.list_changes();
        has_parcel = collect_changes(*changes, spec, row, result);
    } catch (const ChangedInput&) {
        throw;
    } catch (const MissingInput&) {
        throw;
    } catch (const std::exception& error) {
        if (result.error.empty() || is_disk_full()) result.error = error.what();
        remove_folder(setup_.parcel());
    }
    if (!has_sentinel()) {
        remove_folder(setup_.parcel());
        throw std::runtime_error("its scratch directory was deleted while a task ran");
    }
    try {
        if (changes) restore(*changes);
    } catch (const ChangedInput&) {
        throw;
    } catch (const std::runtime_error&) {
        is_built_ = false; // the next task reports it, if it persists
    }
    if (!is_built_) empty_folder(folder_.path);
    return has_parcel;
}

bool Workspace::collect_changes(const Listing& changes, const JobSpec& spec, const Row& row,
                                TaskResult& result) {
    Listing outputs;
    for (const Listed& listed : changes)
        if (!listed.is_special && own_.detect_change(listed) == InputFiles::Change::modified)
            outputs.push_back(listed);
    // A task that did not notice has left files that are cut short.
    if (!outputs.empty() && is_disk_full()) {
        checked_at_ = {};
        bad_input("the disk of its scratch folder filled up");
    }
    if (const std::string unmatched = keep_matching(outputs, spec.outputs, row);
        !unmatched.empty() && result.error.empty())
        result.error = unmatched;
    if (outputs.empty()) return false;
    resolve_output_links(folder_.path, outputs);
    add_extended_metadata(folder_.path, outputs);
    if (bundle_size(outputs) > limits::inline_files_bytes) {
        move_to_parcel(std::move(outputs));
        return true;
    }
    BlobWriter bundle([](const Chunk&) { throw std::logic_error("a small bundle was cut"); },
                      limits::inline_files_bytes);
    HashMemory none;
    write_bundle(folder_.path, std::move(outputs), bundle, none);
    result.attachments = Attachments{.files = bundle.finish()}.packed();
    return false;
}

// By hard link, since an output may be the content of an input that stays.
void Workspace::move_to_parcel(Listing outputs) const {
    const fs::path parcel = setup_.parcel();
    remove_folder(parcel);
    make_folders(parcel);
    std::size_t file_count = 0;
    for (Listed& output : outputs) {
        if (output.entry.kind != Entry::Kind::file) continue;
        output.source = std::to_string(++file_count);
        const fs::path from = folder_.path / output.entry.path;
        const fs::path to = parcel / output.source;
        if (linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) != 0)
            fs::copy_file(from, to);
    }
    write_manifest(parcel, outputs);
}

void Workspace::restore(const Listing& changes) {
    shared_.restore(changes);
    if (!folder_.is_untouched()) folder_.mark_untouched();
    is_built_ = folder_.is_untouched();
}

} // namespace peergrid
