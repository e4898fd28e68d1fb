#include "files/hash_memory.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {
namespace {

// Stands before the hashes: it tells both another file and a damaged record.
std::string seal_of(const Identity& file, std::string_view hashes) {
    return sha256(
        fmt::format("synced {} {} {} {}", file.size, file.modified, file.changed, hashes));
}

std::string get_record_name(const Identity& file) {
    return fmt::format("{}-{}", file.device, file.inode);
}

// Its record describes the files in it, and so outlasts changes to the directory itself.
Identity strip_times(const Identity& directory) {
    return {directory.device, directory.inode};
}

} // namespace

std::string HashMemory::load_directory_record(const Identity& directory) const {
    return recall(strip_times(directory));
}

void HashMemory::store_directory_record(const Identity& directory, const std::string& record) {
    remember(strip_times(directory), record);
}

std::string HashMemory::recall(const Identity& file) const {
    const std::string record = folder_.empty() ? "" : read_setting(folder_ / get_record_name(file));
    const std::string hashes = record.substr(std::min(record.size(), hash_bytes));
    return record.starts_with(seal_of(file, hashes)) ? hashes : "";
}

void HashMemory::remember(const Identity& file, const std::string& hashes) {
    if (folder_.empty()) return;
    try {
        make_folders(folder_);
        write_file(folder_ / get_record_name(file), seal_of(file, hashes) + hashes,
                   {.sync = false});
        if (std::exchange(is_pruned_, true)) return;
        for (const auto& record : fs::directory_iterator(folder_))
            if (fs::file_time_type::clock::now() - record.last_write_time() > limits::hash_memory)
                fs::remove(record);
    } catch (const std::system_error&) {
        folder_.clear();
    }
}

} // namespace peergrid
