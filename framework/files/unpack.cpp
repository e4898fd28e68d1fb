#include "files/unpack.hpp"

#include <chrono>
#include <unordered_map>

#include <fcntl.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/pack.hpp"
#include "files/attributes.hpp"

namespace peergrid {
namespace {

constexpr const char* manifest_name = "manifest";

void unpack_file(BundleReader& reader, const Entry& entry, const Tree::Place& at) {
    const Fd file(
        checked(openat(at.folder, at.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                entry.path));
    while (reader.position() < entry.size) {
        const std::uint64_t offset = reader.position();
        write_content(file.get(), entry, reader.read(), offset);
    }
    if (entry.is_sparse) checked(ftruncate(file.get(), static_cast<off_t>(entry.size)), entry.path);
    set_attributes(file.get(), entry);
    check_close(file.get(), entry.path);
}

} // namespace

void adjust_input_entry(Entry& entry, bool is_read_only) {
    // One time for all, so that no file looks older than another; and in the past, so that any
    // write shows.
    static const std::chrono::nanoseconds default_time =
        std::chrono::floor<std::chrono::seconds>(
            std::chrono::system_clock::now().time_since_epoch()) -
        std::chrono::seconds(3);
    if (!entry.modification_nanos) entry.modification_nanos = default_time.count();
    if (entry.kind == Entry::Kind::base) {
        entry.kind = Entry::Kind::folder;
        entry.mode = 0755;
    }
    entry.mode |= entry.kind == Entry::Kind::folder ? S_IRWXU : S_IRUSR | S_IWUSR;
    if (entry.kind == Entry::Kind::file && is_read_only) entry.mode &= 01555;
}

void unpack_input(ByteSource& bundle, const fs::path& directory, bool is_read_only) {
    checked(mkdir(get_files_directory(directory).c_str(), 0700), directory.native());
    Tree files(get_files_directory(directory));
    Listing manifest;
    std::unordered_map<std::string, std::size_t> file_indexes; // by path
    BundleReader reader(bundle);
    while (auto entry = reader.next()) {
        adjust_input_entry(*entry, is_read_only);
        Listed listed{*entry};
        if (entry->kind == Entry::Kind::file) {
            unpack_file(reader, *entry, files.place(entry->path));
            file_indexes[entry->path] = manifest.size();
        } else if (entry->kind == Entry::Kind::hard_link) {
            const auto original = file_indexes.find(reader.read_hard_link_target());
            if (original == file_indexes.end()) bad_input("a bundle of files is malformed");
            listed = manifest[original->second];
            listed.entry.path = entry->path;
            listed.source = original->first;
        } else {
            listed.target = reader.read_all();
        }
        manifest.push_back(std::move(listed));
    }
    write_manifest(directory, manifest);
}

void check_unpacked_input(const fs::path& directory) {
    for (const Listed& listed : read_manifest(directory))
        if (listed.entry.kind == Entry::Kind::file && listed.source.empty() &&
            !fs::exists(get_files_directory(directory) / listed.entry.path))
            throw MissingInput(directory);
}

void write_manifest(const fs::path& directory, const Listing& listing) {
    Strings fields;
    for (const Listed& listed : listing) {
        fields.add(pack(listed.entry));
        fields.add(listed.target);
        fields.add(listed.source);
    }
    const Fd file = open_file(directory / manifest_name, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(file.get(), pack(fields));
    check_close(file.get(), directory.native());
}

Listing read_manifest(const fs::path& directory) {
    const Fd file(open((directory / manifest_name).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno == ENOENT) throw MissingInput(directory);
    checked(file.get(), directory.native());
    const Strings fields = unpack_strings(read_at(file.get(), 0, size_of(file.get())));
    Listing listing;
    listing.reserve(fields.size() / 3);
    for (std::size_t index = 0; index < fields.size(); index += 3)
        listing.push_back({.entry = unpack_entry(fields.at(index)),
                           .target = std::string(fields.at(index + 1)),
                           .source = std::string(fields.at(index + 2))});
    return listing;
}

void copy_content(int from, int to, const Entry& entry) {
    const auto size = static_cast<off_t>(entry.size);
    for (off_t offset = 0; offset < size;) {
        if (entry.is_sparse) offset = lseek(from, offset, SEEK_DATA);
        if (offset < 0) {
            if (errno != ENXIO) throw_errno(entry.path);
            break;
        }
        const off_t end =
            entry.is_sparse ? checked(lseek(from, offset, SEEK_HOLE), entry.path) : size;
        // Where the file system can, this shares the blocks.
        off_t to_offset = offset;
        if (checked(copy_file_range(from, &offset, to, &to_offset,
                                    static_cast<std::size_t>(end - offset), 0),
                    entry.path) == 0)
            throw std::runtime_error(entry.path + " is cut short");
    }
    if (entry.is_sparse) checked(ftruncate(to, size), entry.path);
}

} // namespace peergrid
