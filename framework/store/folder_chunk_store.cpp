#include "store/folder_chunk_store.hpp"

#include <map>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {
namespace {

constexpr const char* draft_suffix = ".part";

constexpr const char* schema = R"(
    BEGIN;
    CREATE TABLE IF NOT EXISTS pins(hash BLOB, holder BLOB, PRIMARY KEY(hash, holder)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS pins_by_holder ON pins(holder);
    COMMIT;)";

struct Pins {
    Pins(const fs::path& file, const StoreOptions& options) : database(file, options, schema) {}

    WritableDatabase database;
    sqlite::Statement insert{database, "INSERT OR IGNORE INTO pins VALUES(?, ?)"};
    sqlite::Statement remove{database, "DELETE FROM pins WHERE hash = ? AND holder = ?"};
    sqlite::Statement others{database, "SELECT 1 FROM pins WHERE hash = ? AND holder != ?"};
};

} // namespace

struct FolderChunkStore::Reader {
    Reader(const fs::path& file, const StoreOptions& options) : database(file, options.vfs) {}

    sqlite::Database database;
    sqlite::Statement pins{database, "SELECT holder, hash FROM pins WHERE (hash, holder) > (?, ?) "
                                     "ORDER BY hash, holder LIMIT ?"};
    sqlite::Statement of_holder{database, "SELECT hash FROM pins WHERE holder = ? LIMIT ?"};
    sqlite::Statement next_holder{
        database, "SELECT holder FROM pins WHERE holder > ? ORDER BY holder LIMIT 1"};
};

// A pin is written before its chunk and deleted after it, so a crash leaves no chunk without one.
class FolderChunkStore::Writer {
public:
    Writer(fs::path folder, fs::path pins_file, const StoreOptions& options)
        : folder_(std::move(folder)), pins_file_(std::move(pins_file)), options_(options) {}

    /// Creates the files if they do not exist.
    [[nodiscard]] std::shared_ptr<Reader> open() {
        options_.lock_directory();
        make_folders(folder_, options_.sync);
        if (options_.sync) sync_folder(folder_); // a killed process may have left names unsynced
        pins_.emplace(pins_file_, options_).database.check();
        modified_at_ = get_modification_time();
        if (const fs::directory_iterator first(folder_);
            first != fs::directory_iterator() && !first->path().has_extension())
            sentinel_ = first->path();
        return std::make_shared<Reader>(pins_file_, options_);
    }
    [[nodiscard]] bool is_open() const { return pins_.has_value(); }

    // Only this object changes the directory, so any other change may have deleted chunks. A commit
    // hides the changes made during it, so one chunk is watched as well.
    void check_files() const {
        if (!pins_ || !options_.sync) return;
        pins_->database.require_files();
        if (get_modification_time() != modified_at_ ||
            (!sentinel_.empty() && !fs::exists(sentinel_)))
            throw DiskError("another process changed or deleted " + folder_.native() +
                                "; it does not count as a replica until it is rebuilt",
                            false);
    }

    void commit(const Changes& changes) {
        check_files();
        pins_->database.execute("BEGIN IMMEDIATE");
        for (const Pin& pin : changes.unpinned) {
            delete_unless_shared(pin);
            pins_->remove.run(pin.hash, pin.holder);
        }
        for (const ChunkHash& hash : changes.corrupt) delete_chunk(hash);
        for (const Pin& pin : changes.pinned) pins_->insert.run(pin.hash, pin.holder);
        if (!changes.unpinned.empty()) pins_->database.execute("PRAGMA incremental_vacuum");
        pins_->database.execute("COMMIT");
        write_chunks({changes.chunks.begin(), changes.chunks.end()});
        if (sentinel_.empty() && !changes.chunks.empty())
            sentinel_ = folder_ / to_hex(changes.chunks.begin()->first);
        modified_at_ = get_modification_time();
        check_files();
    }

private:
    [[nodiscard]] fs::file_time_type get_modification_time() const {
        std::error_code missing;
        return fs::last_write_time(folder_, missing);
    }

    void delete_unless_shared(const Pin& pin) {
        if (!pins_->others.query(pin.hash, pin.holder).next()) delete_chunk(pin.hash);
    }

    void delete_chunk(const ChunkHash& hash) {
        if (sentinel_.filename() == to_hex(hash)) sentinel_.clear();
        for (const char* suffix : {"", draft_suffix})
            unlink((folder_ / (to_hex(hash) + suffix)).c_str());
    }

    // All are on their way to the disk before the first is waited for.
    void write_chunks(const std::map<ChunkHash, std::shared_ptr<const std::string>>& chunks) const {
        std::vector<std::pair<std::string, Fd>> drafts;
        for (const auto& [hash, sealed] : chunks) {
            const std::string path = folder_ / to_hex(hash);
            const int file =
                drafts
                    .emplace_back(path, open_file(path + draft_suffix, O_WRONLY | O_CREAT | O_TRUNC,
                                                  state_file_mode))
                    .second.get();
            write_all(file, *sealed);
            if (options_.sync) sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
        }
        for (const auto& [path, file] : drafts)
            if (options_.sync) checked(fdatasync(file.get()), path);
        for (const auto& [path, file] : drafts)
            checked(rename((path + draft_suffix).c_str(), path.c_str()), path);
        if (options_.sync && !drafts.empty()) sync_folder(folder_);
    }

    fs::path folder_;
    fs::path pins_file_;
    StoreOptions options_;
    std::optional<Pins> pins_; // opened by the first write, since many grids never store a chunk
    fs::file_time_type modified_at_;
    fs::path sentinel_;
};

FolderChunkStore::FolderChunkStore(const fs::path& folder, const fs::path& pins_file,
                                   WriteThread& writing, WriteThread& reading,
                                   const StoreOptions& options)
    : folder_(folder), writing_(writing), reading_(reading),
      writer_(std::make_shared<Writer>(folder, pins_file, options)) {
    if (access(pins_file.c_str(), F_OK) == 0) reader_ = writer_->open();
}

// Closing the last connection syncs the file.
FolderChunkStore::~FolderChunkStore() {
    writing_.run(
        [reader = std::move(reader_), writer = std::move(writer_)]() mutable { reader.reset(); },
        {});
}

void FolderChunkStore::check_files(WriteDone on_error) {
    if (!reader_) return;
    writing_.run(
        [writer = writer_] { writer->check_files(); },
        [alive = std::weak_ptr(alive_), on_error = std::move(on_error)](const std::string& error) {
            if (!error.empty() && !alive.expired()) on_error(error);
        });
}

bool FolderChunkStore::has(const ChunkHash& hash) {
    struct stat info{};
    return !hash.empty() && stat((folder_ / to_hex(hash)).c_str(), &info) == 0 && info.st_size > 0;
}

std::vector<Pin> FolderChunkStore::pins_after(const Pin& pin, std::size_t most) {
    std::vector<Pin> pins;
    if (!reader_) return pins;
    for (auto rows = reader_->pins.query(pin.hash, pin.holder, most); rows.next();)
        pins.push_back({JobId(rows.bytes(0)), ChunkHash(rows.bytes(1))});
    return pins;
}

std::vector<Pin> FolderChunkStore::pins_of(const JobId& holder, std::size_t most) {
    std::vector<Pin> pins;
    if (!reader_) return pins;
    for (auto rows = reader_->of_holder.query(holder, most); rows.next();)
        pins.push_back({holder, ChunkHash(rows.bytes(0))});
    return pins;
}

std::vector<JobId> FolderChunkStore::holders_after(const JobId& holder, std::size_t most) {
    std::vector<JobId> holders;
    for (JobId last = holder; reader_ && holders.size() < most; last = holders.back()) {
        auto rows = reader_->next_holder.query(last);
        if (!rows.next()) break;
        holders.emplace_back(rows.bytes(0));
    }
    return holders;
}

void FolderChunkStore::read(const ChunkHash& hash, ReadDone done) {
    const auto sealed = std::make_shared<std::string>();
    reading_.run(
        [sealed, path = folder_ / to_hex(hash)] {
            const Fd file = open_file(path, O_RDONLY);
            const auto size =
                static_cast<std::size_t>(checked(lseek(file.get(), 0, SEEK_END), "lseek"));
            *sealed = read_at(file.get(), 0, std::min(size, limits::chunk_bytes + 2));
        },
        [sealed, alive = std::weak_ptr(alive_), done = std::move(done)](const std::string&) {
            if (!alive.expired()) done(std::move(*sealed));
        });
}

void FolderChunkStore::commit(Changes changes, WriteDone done) {
    const auto opened = std::make_shared<std::shared_ptr<Reader>>();
    writing_.run(
        [writer = writer_, changes = std::move(changes), opened] {
            if (!writer->is_open() && !changes.pinned.empty()) *opened = writer->open();
            if (writer->is_open()) writer->commit(changes);
        },
        [this, opened, alive = std::weak_ptr(alive_),
         done = std::move(done)](const std::string& error) {
            if (alive.expired()) return;
            if (*opened) reader_ = std::move(*opened);
            done(error);
        });
}

} // namespace peergrid
