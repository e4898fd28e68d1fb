#include "exec/input_files.hpp"

#include <algorithm>
#include <ranges>

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "files/attributes.hpp"

namespace peergrid {
namespace {

// Of the files that could be linked, every runner copies this much; but if that is not all of
// them, only so many, since a copy takes several times as long to create as a link.
constexpr std::uint64_t always_copied_bytes = 32 * limits::MiB;
constexpr std::size_t always_copied_file_count = 1024;

// What a task can change besides an Entry's fields, on a file whose ctime tells nothing.
std::string describe_ownership(const fs::path& path) {
    struct stat info{};
    checked(lstat(path.c_str(), &info), path.native());
    return fmt::format("{} {} {} {}", info.st_uid, info.st_gid, info.st_mode & (S_ISUID | S_ISGID),
                       llistxattr(path.c_str(), nullptr, 0));
}

bool has_same_metadata(const InputFiles::File& file, const Listed& now) {
    return now.entry.kind == file.entry.kind && now.identity.size == file.identity.size &&
           now.identity.modified == file.identity.modified &&
           (now.entry.mode == file.entry.mode || now.entry.kind == Entry::Kind::link);
}

Fd open_original(const InputFiles::File& file) {
    Fd original(open(file.source.c_str(), O_RDONLY | O_CLOEXEC));
    if (!original && errno == EACCES &&
        chmod(file.source.c_str(), S_IRUSR) == 0) // by a task's link
        original = Fd(open(file.source.c_str(), O_RDONLY | O_CLOEXEC));
    if (!original && errno == ENOENT) throw MissingInput(fs::path(file.source).parent_path());
    checked(original.get(), file.source);
    return original;
}

// Calls `create` again after removing what was in its way.
template <class Create>
int create_or_replace(const Tree::Place& at, Create create) {
    const int result = create(at.folder, at.name.c_str());
    if (result >= 0 || errno != EEXIST || unlinkat(at.folder, at.name.c_str(), 0) != 0)
        return result;
    return create(at.folder, at.name.c_str());
}

} // namespace

void InputFiles::add(File file) {
    for (fs::path parent = fs::path(file.entry.path).parent_path();
         !parent.empty() && !files_.contains(parent); parent = parent.parent_path()) {
        Entry directory{.kind = Entry::Kind::base, .path = parent};
        adjust_input_entry(directory, false);
        files_[parent] = {std::move(directory)};
    }
    const std::string path = file.entry.path;
    files_.insert_or_assign(path, std::move(file));
}

void InputFiles::add_unpacked(const fs::path& directory, bool may_link) {
    const std::string prefix = get_files_directory(directory).native() + '/';
    for (Listed& listed : read_manifest(directory)) {
        File file{std::move(listed.entry), std::move(listed.target)};
        if (file.entry.kind == Entry::Kind::file) {
            file.source = prefix + (listed.source.empty() ? file.entry.path : listed.source);
            file.may_link = may_link;
        }
        add(std::move(file));
    }
}

void InputFiles::add_inline(std::string bundle) {
    StringSource source(std::move(bundle));
    BundleReader reader(source);
    while (auto entry = reader.next()) {
        adjust_input_entry(*entry, false);
        add({std::move(*entry), reader.read_all()});
    }
}

void InputFiles::choose_links(std::uint64_t max_copied_bytes) {
    std::vector<File*> candidates;
    for (auto& [path, file] : files_)
        if (file.may_link) candidates.push_back(&file);
    if (candidates.empty()) return;
    const auto get_size = [](const File* file) {
        return file->entry.size - file->entry.holes.size();
    };
    std::ranges::stable_sort(candidates, {}, get_size);
    const std::uint64_t affordable_bytes = fs::space(root_).available / 8;
    const std::size_t max_link_count = WriteGuard::get_max_count();
    const std::uint64_t copied_bytes = std::min(always_copied_bytes, affordable_bytes);
    const bool fits_whole = std::ranges::fold_left(candidates | std::views::transform(get_size),
                                                   std::uint64_t{0}, std::plus()) <= copied_bytes;
    std::uint64_t total_bytes = 0;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        File* file = candidates[index];
        total_bytes += get_size(file);
        file->may_link = !fits_whole && candidates.size() - index <= max_link_count &&
                         (total_bytes > copied_bytes || index >= always_copied_file_count);
        file->may_share_link = total_bytes > std::min(max_copied_bytes, affordable_bytes);
    }
}

void InputFiles::clear() {
    links_.clear();
    files_.clear();
}

bool InputFiles::has_same_ownership(const File& directory) const {
    std::error_code absent;
    return !fs::is_directory(fs::symlink_status(root_ / directory.entry.path, absent)) ||
           describe_ownership(root_ / directory.entry.path) == directory.ownership;
}

void InputFiles::create(Tree& tree, File& file) {
    const Entry& entry = file.entry;
    if (entry.kind == Entry::Kind::folder) {
        tree.make_folder(entry.path);
        set_attributes(tree.open_directory(entry.path).get(), entry);
        file.ownership = describe_ownership(root_ / entry.path);
        return;
    }
    const Tree::Place at = tree.place(entry.path);
    if (entry.kind == Entry::Kind::file) {
        create_regular_file(at, file);
    } else {
        checked(create_or_replace(at,
                                  [&](int directory, const char* name) {
                                      return entry.kind == Entry::Kind::link
                                                 ? symlinkat(file.content.c_str(), directory, name)
                                                 : mkfifoat(directory, name, 0600);
                                  }),
                entry.path);
        if (entry.kind == Entry::Kind::fifo)
            checked(fchmodat(at.folder, at.name.c_str(), entry.mode, 0), entry.path);
        set_modification_time(at, entry);
    }
    struct stat info{};
    checked(fstatat(at.folder, at.name.c_str(), &info, AT_SYMLINK_NOFOLLOW), entry.path);
    file.identity = Identity::of(info);
    // A small file could be rewritten, with its time put back, within one tick of the ctime.
    file.is_identity_reliable = entry.kind == Entry::Kind::file && has_reliable_times_ == true &&
                                entry.size >= limits::chunk_bytes;
}

void InputFiles::create_regular_file(const Tree::Place& at, File& file) {
    const Fd original = file.source.empty() ? Fd() : open_original(file);
    if (!has_reliable_times_) has_reliable_times_ = has_reliable_times(at.folder);
    if (file.may_link && !may_have_reflinks_ && try_link(original.get(), at, file)) return;
    const Fd copy(checked(create_or_replace(at,
                                            [](int directory, const char* name) {
                                                return openat(
                                                    directory, name,
                                                    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
                                            }),
                          file.entry.path));
    if (!original) {
        write_content(copy.get(), file.entry, file.content, 0);
        if (file.entry.is_sparse)
            checked(ftruncate(copy.get(), static_cast<off_t>(file.entry.size)), file.entry.path);
    } else if (!file.may_link || !may_have_reflinks_) {
        copy_content(original.get(), copy.get(), file.entry);
    } else if (ioctl(copy.get(), FICLONE, original.get()) != 0) { // a reflink is a copy, for free
        may_have_reflinks_ = false;
        create_regular_file(at, file);
        return;
    }
    set_attributes(copy.get(), file.entry);
    check_close(copy.get(), file.entry.path);
}

bool InputFiles::try_link(int original, const Tree::Place& at, File& file) {
    WriteGuard guard(original);
    if (!guard && errno == EAGAIN) throw ChangedInput();
    struct stat info{};
    checked(fstat(original, &info), file.source);
    // File systems round times, by up to two seconds.
    const std::chrono::nanoseconds time_difference(Identity::of(info).modified -
                                                   file.entry.modification_nanos.value_or(0));
    if ((info.st_mode & 07777) != file.entry.mode || info.st_uid != geteuid() ||
        std::cmp_not_equal(info.st_size, file.entry.size) ||
        std::chrono::abs(time_difference) > std::chrono::seconds(2))
        throw ChangedInput();
    if (!guard || create_or_replace(at, [&](int directory, const char* name) {
                      return linkat(AT_FDCWD, file.source.c_str(), directory, name, 0);
                  }) != 0)
        return false;
    // After linking, so that of two runners that start together at least one sees the other.
    checked(fstat(original, &info), file.source);
    if (info.st_nlink > 2 && !file.may_share_link) return false;
    file.ownership = describe_ownership(file.source);
    links_.insert_or_assign(info.st_ino, Link{std::move(guard), &file});
    return true;
}

InputFiles::Change InputFiles::detect_change(const Listed& now) {
    const auto link = links_.find(now.identity.inode);
    const bool is_linked = link != links_.end() && now.entry.kind == Entry::Kind::file &&
                           now.identity.device == link->second.file->identity.device;
    if (const File* linked = is_linked ? link->second.file : nullptr;
        linked != nullptr && (!has_same_metadata(*linked, now) ||
                              describe_ownership(root_ / now.entry.path) != linked->ownership))
        throw ChangedInput();
    const auto found = files_.find(now.entry.path);
    if (found == files_.end() || now.is_special) return Change::modified;
    File& file = found->second;
    if (file.entry.kind == Entry::Kind::folder) {
        if (now.entry.kind != Entry::Kind::folder || now.entry.mode != file.entry.mode)
            return Change::modified;
        return describe_ownership(root_ / now.entry.path) == file.ownership ? Change::none
                                                                            : Change::same_content;
    }
    if (!has_same_metadata(file, now)) return Change::modified;
    if (file.entry.kind != Entry::Kind::file)
        return now.target != file.content      ? Change::modified
               : now.identity == file.identity ? Change::none
                                               : Change::same_content;
    // Other runners change a linked file's ctime, by linking to it.
    if (is_linked && now.identity.inode == file.identity.inode) return Change::none;
    const bool is_same_file = now.identity == file.identity;
    if (is_same_file && file.is_identity_reliable) return Change::none;
    if (!has_original_bytes(file)) return Change::modified;
    // Without root, a write to a read-only file takes a chmod, which changes its ctime anywhere.
    const bool needs_chmod = geteuid() != 0 && (file.entry.mode & S_IWUSR) == 0;
    file.is_identity_reliable =
        (has_reliable_times_ == true || needs_chmod) && file.identity.is_settled();
    return is_same_file ? Change::none : Change::same_content;
}

bool InputFiles::has_original_bytes(const File& file) const {
    const Fd copy = open_file(root_ / file.entry.path, O_RDONLY);
    if (file.source.empty()) return read_at(copy.get(), 0, file.entry.size) == file.content;
    const Fd original = open_original(file);
    constexpr std::uint64_t block_bytes = 64 * limits::KiB;
    for (std::uint64_t offset = 0; offset < file.entry.size; offset += block_bytes) {
        const std::size_t size = std::min(block_bytes, file.entry.size - offset);
        if (read_at(copy.get(), offset, size) != read_at(original.get(), offset, size))
            return false;
    }
    return true;
}

} // namespace peergrid
