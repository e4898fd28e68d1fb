#include "files/save.hpp"

#include <algorithm>
#include <cstdio>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "files/attributes.hpp"

namespace peergrid {
namespace {

bool has_only_zeros(int file, TaskRange range) {
    for (auto offset = static_cast<off_t>(range.begin);
         (offset = lseek(file, offset, SEEK_DATA)) >= 0 && std::cmp_less(offset, range.end);
         offset += limits::chunk_bytes) {
        const auto begin = static_cast<std::uint64_t>(offset);
        if (read_at(file, begin, std::min(limits::chunk_bytes, range.end - begin))
                .find_first_not_of('\0') != std::string::npos)
            return false;
    }
    return true;
}

// Invalid unless it is a regular file.
Fd open_regular_file(const Tree::Place& at, const std::string& path) {
    struct stat info{};
    if (fstatat(at.folder, at.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(info.st_mode))
        return {};
    return Fd(checked(openat(at.folder, at.name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC), path));
}

bool exists(const Tree::Place& at) {
    struct stat info{};
    return fstatat(at.folder, at.name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
}

// The functions that save an entry return false if something else has its name.
class BundleSaver {
public:
    BundleSaver(ByteSource& bundle, const std::string& key, const fs::path& root,
                const std::string& directory, SyncBatch& unsynced)
        : reader_(bundle), key_(key), tree_(root),
          prefix_(directory.empty() ? "" : directory + '/'), unsynced_(unsynced) {}

    Saved save_all() && {
        while (auto entry = reader_.next()) {
            const std::string path = prefix_ + entry->path;
            entry->path = tree_.root() / path; // for messages
            for (fs::path parent = path; !parent.empty();)
                unsynced_.add_directory(tree_.root() / (parent = parent.parent_path()));
            if (entry->kind == Entry::Kind::folder || entry->kind == Entry::Kind::base) {
                save_directory(path, std::move(*entry));
                continue;
            }
            ++saved_.files;
            if (save_entry(path, *entry)) continue;
            saved_.differing.push_back(entry->path);
            differing_paths_.insert(path);
        }
        // Only now, since creating an entry changes the time of its directory.
        for (const auto& [path, entry] : new_directories_)
            set_modification_time(tree_.place(path), entry);
        return std::move(saved_);
    }

private:
    void save_directory(const std::string& path, Entry entry) {
        if (!tree_.make_folder(path) || entry.kind != Entry::Kind::folder) return;
        entry.mode |= S_IRWXU;
        set_attributes(tree_.open_directory(path).get(), entry);
        new_directories_.emplace_back(path, std::move(entry));
    }

    bool save_entry(const std::string& path, const Entry& entry) {
        if (entry.kind == Entry::Kind::hard_link) return save_hard_link(path, entry);
        const Tree::Place at = tree_.place(path);
        if (entry.kind == Entry::Kind::file)
            return exists(at) ? has_same_bytes(at, entry) : save_file(at, entry);
        const bool is_link = entry.kind == Entry::Kind::link;
        const std::string target = reader_.read_all();
        if ((is_link ? symlinkat(target.c_str(), at.folder, at.name.c_str())
                     : mkfifoat(at.folder, at.name.c_str(), entry.mode & 0777)) == 0) {
            if (!is_link) fchmodat(at.folder, at.name.c_str(), entry.mode & 0777, 0);
            set_modification_time(at, entry);
            return true;
        }
        if (errno != EEXIST) throw_errno(entry.path);
        std::error_code no_link;
        return is_link ? fs::read_symlink(entry.path, no_link) == target
                       : fs::is_fifo(fs::symlink_status(entry.path));
    }

    bool has_same_bytes(const Tree::Place& at, const Entry& entry) {
        Fd file = open_regular_file(at, entry.path);
        if (!file || size_of(file.get()) != entry.size) return false;
        for (const TaskRange hole : entry.holes.ranges())
            if (!has_only_zeros(file.get(), hole)) return false;
        while (reader_.position() < entry.size) {
            if (reader_.skip_if_in(file.get())) continue;
            const std::uint64_t offset = reader_.position();
            const std::string_view bytes = reader_.read();
            if (read_at(file.get(), offset, bytes.size()) != bytes) return false;
        }
        unsynced_.add_file(std::move(file), entry.path,
                           false); // a killed fetch may have written it
        return true;
    }

    bool save_file(const Tree::Place& at, const Entry& entry) {
        const std::string draft =
            ".peergrid-part-" + to_hex(sha256(key_ + entry.path).substr(0, 8));
        Fd file(checked(
            openat(at.folder, draft.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600),
            entry.path));
        // Another fetch into this directory has the same draft, and may have finished it.
        flock(file.get(), LOCK_EX);
        if (exists(at)) {
            unlinkat(at.folder, draft.c_str(), 0);
            file.close();
            return has_same_bytes(at, entry);
        }
        try {
            write_draft(file.get(), entry);
        } catch (const std::system_error& error) {
            unlinkat(at.folder, draft.c_str(), 0);
            bad_input("cannot write {}: {}", entry.path, error.code().message());
        } catch (...) {
            if (reader_.position() < limits::chunk_bytes) unlinkat(at.folder, draft.c_str(), 0);
            throw;
        }
        // NFS cannot rename without replacing, but it can link.
        const bool is_renamed =
            renameat2(at.folder, draft.c_str(), at.folder, at.name.c_str(), RENAME_NOREPLACE) == 0;
        const bool is_placed =
            is_renamed || (errno == EINVAL &&
                           linkat(at.folder, draft.c_str(), at.folder, at.name.c_str(), 0) == 0);
        const int error = errno;
        if (!is_renamed) unlinkat(at.folder, draft.c_str(), 0);
        flock(file.get(), LOCK_UN);
        if (!is_placed && error != EEXIST)
            bad_input("cannot write {}: {}", entry.path, errno_text(error));
        if (is_placed) unsynced_.add_file(std::move(file), entry.path, true);
        return is_placed;
    }

    void write_draft(int file, const Entry& entry) {
        while (reader_.position() < entry.size) {
            if (reader_.skip_if_in(file)) continue;
            const std::uint64_t offset = reader_.position();
            write_content(file, entry, reader_.read(), offset);
            // So that the disk writes while the next chunks arrive.
            if (entry.size > limits::chunk_bytes)
                sync_file_range(file, static_cast<off_t>(offset), limits::chunk_bytes,
                                SYNC_FILE_RANGE_WRITE);
        }
        checked(ftruncate(file, static_cast<off_t>(entry.size)), entry.path);
        check_close(file, entry.path);
        set_attributes(file, entry);
    }

    bool save_hard_link(const std::string& path, const Entry& entry) {
        const std::string original_path = prefix_ + reader_.read_hard_link_target();
        if (differing_paths_.contains(original_path)) return false;
        Tree originals(tree_.root());
        const Tree::Place original = originals.place(original_path);
        const Tree::Place at = tree_.place(path);
        if (linkat(original.folder, original.name.c_str(), at.folder, at.name.c_str(), 0) == 0 ||
            (errno == EEXIST &&
             get_file_id(entry.path) == get_file_id(tree_.root() / original_path)))
            return true;
        // A copy, which is what a file system without hard links can have.
        Listed source = list_tree(tree_.root(), original_path, {.follows_link = false}).at(0);
        if (source.entry.kind != Entry::Kind::file) return false;
        FileSource bytes(open_regular_file(original, entry.path), source.entry, at.name);
        return BundleSaver(bytes, key_, fs::path(entry.path).parent_path(), {}, unsynced_)
            .save_all()
            .differing.empty();
    }

    // One file on disk, as a bundle in which it has another name.
    class FileSource final : public ByteSource {
    public:
        FileSource(Fd file, Entry entry, const std::string& name) : file_(std::move(file)) {
            entry.path = name;
            entry.holes = {};
            header_ = entry.header();
        }
        std::string next() override {
            if (!header_.empty()) return std::exchange(header_, {});
            return read_up_to(file_.get(), limits::chunk_bytes);
        }

    private:
        Fd file_;
        std::string header_;
    };

    BundleReader reader_;
    const std::string& key_;
    Tree tree_;
    std::string prefix_;
    SyncBatch& unsynced_;
    Saved saved_;
    std::set<std::string> differing_paths_;
    std::vector<std::pair<std::string, Entry>> new_directories_;
};

} // namespace

Saved save_bundle(ByteSource& bundle, const std::string& key, const fs::path& root,
                  const std::string& directory, SyncBatch& unsynced) {
    for (fs::path missing = fs::absolute(root); !fs::exists(missing);)
        unsynced.add_directory(missing = missing.parent_path());
    fs::create_directories(root);
    return BundleSaver(bundle, key, root, directory, unsynced).save_all();
}

} // namespace peergrid
