#include "files/attributes.hpp"

#include <array>
#include <chrono>
#include <map>

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

// The other namespaces hold owners, access lists and capabilities.
constexpr std::string_view user_namespace = "user.";

void read_extended_attributes(const fs::path& path, Entry& entry) {
    if (listxattr(path.c_str(), nullptr, 0) <= 0) return;
    std::string buffer(std::max(XATTR_LIST_MAX, XATTR_SIZE_MAX), '\0');
    const auto read_result = [&](ssize_t size) {
        return buffer.substr(0, static_cast<std::size_t>(checked(size, entry.path)));
    };
    std::size_t total_bytes = 0;
    for (const std::string& name :
         split(read_result(listxattr(path.c_str(), buffer.data(), buffer.size())), '\0')) {
        if (!name.starts_with(user_namespace)) continue;
        entry.extended_attributes.push_back(
            name + '\0' +
            read_result(getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size())));
        total_bytes += entry.extended_attributes.back().size();
    }
    if (total_bytes > limits::extended_attribute_bytes)
        bad_input("{} has over {} KiB of extended attributes", entry.path,
                  limits::extended_attribute_bytes / limits::KiB);
}

std::array<timespec, 2> make_file_times(std::int64_t modification_nanos) {
    const std::chrono::nanoseconds time(modification_nanos);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
    return {{{0, UTIME_OMIT}, {seconds.count(), (time - seconds).count()}}};
}

// FAT and SMB answer EPERM for what they cannot store.
void check_if_supported(int result, const Entry& entry) {
    if (result < 0 && errno != EOPNOTSUPP && errno != EPERM) throw_errno(entry.path);
}

} // namespace

void add_extended_metadata(const fs::path& root, Listing& listing) {
    std::map<FileId, std::string> first_paths;
    for (Listed& listed : listing) {
        Entry& entry = listed.entry;
        if (listed.has_several_names)
            if (const auto [first, is_new] = first_paths.try_emplace(
                    {listed.identity.device, listed.identity.inode}, entry.path);
                !is_new) {
                listed.target = first->second;
                entry = {Entry::Kind::hard_link, entry.mode, listed.target.size(), entry.path};
            }
        if (entry.kind == Entry::Kind::file || entry.kind == Entry::Kind::folder)
            read_extended_attributes(root / entry.path, entry);
    }
}

void set_attributes(int file, const Entry& entry) {
    for (const std::string& attribute : entry.extended_attributes) {
        const std::size_t name_end = attribute.find('\0');
        if (attribute.starts_with(user_namespace) && name_end != std::string::npos)
            check_if_supported(fsetxattr(file, attribute.c_str(), &attribute[name_end + 1],
                                         attribute.size() - name_end - 1, 0),
                               entry);
    }
    check_if_supported(fchmod(file, entry.mode & 01777), entry);
    if (entry.modification_nanos)
        check_if_supported(futimens(file, make_file_times(*entry.modification_nanos).data()),
                           entry);
}

void set_modification_time(const Tree::Place& at, const Entry& entry) {
    if (entry.modification_nanos)
        check_if_supported(utimensat(at.folder, at.name.c_str(),
                                     make_file_times(*entry.modification_nanos).data(),
                                     AT_SYMLINK_NOFOLLOW),
                           entry);
}

void write_content(int file, const Entry& entry, std::string_view bytes, std::uint64_t offset) {
    constexpr std::size_t block_bytes = 4 * limits::KiB;
    std::size_t data_begin = 0;
    for (std::size_t begin = 0, end = 0; entry.is_sparse && begin < bytes.size(); begin = end) {
        end = std::min(bytes.size(), begin + block_bytes - (offset + begin) % block_bytes);
        if (bytes.substr(begin, end - begin).find_first_not_of('\0') != std::string_view::npos)
            continue;
        write_at(file, bytes.substr(data_begin, begin - data_begin), offset + data_begin);
        data_begin = end;
    }
    write_at(file, bytes.substr(data_begin), offset + data_begin);
}

} // namespace peergrid
