#include "store/folder_disk.hpp"

#include <unistd.h>

#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"
#include "store/folder_chunk_store.hpp"

namespace peergrid {
namespace {
constexpr std::string_view facts_file = "jobs.db";
constexpr std::string_view memory_name = "memory";
constexpr std::string_view pins_file = "pins.db";
constexpr std::string_view chunks_folder = "chunks";

// The write-ahead log goes first: beside a new file it would be taken for that file's.
void delete_database(const fs::path& file) {
    for (const char* suffix : {"-wal", ""}) unlink((file.native() + suffix).c_str());
}

} // namespace

FolderDisk::FolderDisk(fs::path folder, EventLoop& loop, const StoreOptions& options)
    : folder_(std::move(folder)), options_(options), log_thread_(loop), chunk_reading_(loop),
      chunk_writing_(loop) {}

std::optional<PeerMemory> FolderDisk::recall(const fs::path& folder) {
    if (!fs::exists(folder / memory_name)) return std::nullopt;
    return unpack_memory(read_file(folder / memory_name, limits::frame_bytes));
}

void FolderDisk::record(const fs::path& folder, const PeerMemory& memory) {
    write_file(folder / memory_name, pack(memory), {.mode = state_file_mode});
}

void FolderDisk::remember(const PeerMemory& memory, WriteDone done) {
    if (!options_.sync) { // nothing will start from this folder again
        log_thread_.run([] {}, std::move(done));
        return;
    }
    log_thread_.run(
        [this, memory] {
            options_.lock_directory();
            reserve_.retry_while_full([&] { record(folder_, memory); });
        },
        std::move(done));
}

void FolderDisk::run_in_background(Role role, std::function<void()> work, WriteDone done) {
    (role == Role::cache ? chunk_writing_ : log_thread_).run(std::move(work), std::move(done));
}

std::unique_ptr<FactStore> FolderDisk::open_facts() {
    options_.lock_directory();
    make_folders(folder_, options_.sync);
    std::unique_ptr<FactStore> store;
    reserve_.retry_while_full([&] {
        store = std::make_unique<SqliteFactStore>(folder_ / facts_file, log_thread_, reserve_,
                                                  options_);
    });
    return store;
}

void FolderDisk::delete_facts() {
    delete_database(folder_ / facts_file);
}

std::string FolderDisk::set_facts_aside() {
    return set_aside(facts_file);
}

std::string FolderDisk::set_aside(std::string_view name) {
    const std::string from = folder_ / name;
    std::string to = fmt::format("{}.damaged-{}", from, to_hex(random_bytes(3)));
    for (const char* suffix : {"-wal", ""}) {
        std::error_code ignored; // if the file stays, opening it fails again, and is retried
        fs::rename(from + suffix, to + suffix, ignored);
    }
    return to;
}

std::unique_ptr<ChunkStore> FolderDisk::open_chunks() {
    try {
        return std::make_unique<FolderChunkStore>(folder_ / chunks_folder, folder_ / pins_file,
                                                  chunk_writing_, chunk_reading_, options_);
    } catch (const DiskError& error) {
        if (!error.damaged()) throw;
        // The chunks stay, and the other caches pin them again.
        throw DiskError(fmt::format("its pins are damaged ({}), and kept as {}", error.what(),
                                    set_aside(pins_file)),
                        true);
    }
}

// The pins go last, so that a peer that crashes meanwhile restarts as a cache and is dismissed
// again.
void FolderDisk::delete_chunks() {
    empty_folder(folder_ / chunks_folder);
    delete_database(folder_ / pins_file);
}

std::uint64_t FolderDisk::room() {
    std::error_code unknown;
    const fs::space_info space = fs::space(folder_, unknown);
    const std::uint64_t reserve = std::min(limits::disk_reserve_bytes, space.capacity / 5);
    const std::uint64_t available =
        std::min(space.available, limits::amount) + reserve_.get_size_bytes();
    return available - std::min(available, reserve); // large if it is unknown
}

} // namespace peergrid
