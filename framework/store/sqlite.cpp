#include "store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

namespace peergrid::sqlite {
namespace {

void require_ok(int code, sqlite3* database) {
    if (code == SQLITE_OK) return;
    if (code == SQLITE_FULL || (sqlite3_extended_errcode(database) == SQLITE_IOERR_WRITE &&
                                sqlite3_system_errno(database) == EDQUOT))
        throw DiskFull(sqlite3_errmsg(database));
    throw DiskError(sqlite3_errmsg(database), code == SQLITE_CORRUPT || code == SQLITE_NOTADB);
}

} // namespace

Database::Database(const std::string& path, const char* vfs) : handle_(nullptr, sqlite3_close_v2) {
    sqlite3* opened = nullptr;
    const int code =
        sqlite3_open_v2(path.c_str(), &opened,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, vfs);
    handle_.reset(opened);
    require_ok(code, opened);
    // In WAL mode a reader and the writer block each other only for moments.
    sqlite3_busy_timeout(opened, 1000);
    execute("PRAGMA cache_size = -512"); // KiB: the kernel caches the file too
}

void Database::execute(const std::string& sql) {
    require_ok(sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr), handle());
}

void Database::check() {
    Statement check(*this, "PRAGMA quick_check(1)");
    auto verdict = check.query();
    if (verdict.next() && verdict.bytes(0) != "ok")
        throw DiskError(fmt::format("database {} failed PRAGMA quick_check: {}",
                                    sqlite3_db_filename(handle(), "main"), verdict.bytes(0)),
                        true);
}

void Database::roll_back() {
    if (sqlite3_get_autocommit(handle()) == 0) execute("ROLLBACK");
}

void Database::copy_to(const std::string& path, const char* vfs) {
    const Database copy(path, vfs);
    sqlite3_backup* backup = sqlite3_backup_init(copy.handle(), "main", handle(), "main");
    if (backup == nullptr) require_ok(sqlite3_errcode(copy.handle()), copy.handle());
    const int code = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    if (code != SQLITE_DONE) throw DiskError(sqlite3_errstr(code), false);
}

Statement::Statement(Database& database, const char* sql) : handle_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    require_ok(sqlite3_prepare_v3(database.handle(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared,
                                  nullptr),
               database.handle());
    handle_.reset(prepared);
}

void Statement::bind(int index, std::uint64_t number) {
    require_ok(sqlite3_bind_int64(handle_.get(), index, static_cast<sqlite3_int64>(number)),
               sqlite3_db_handle(handle_.get()));
}

void Statement::bind(int index, std::string_view bytes) {
    require_ok(sqlite3_bind_blob64(handle_.get(), index, bytes.empty() ? "" : bytes.data(),
                                   bytes.size(), nullptr),
               sqlite3_db_handle(handle_.get()));
}

Statement::Rows::~Rows() {
    sqlite3_reset(statement_);
}

bool Statement::Rows::next() {
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) require_ok(code, sqlite3_db_handle(statement_));
    return code == SQLITE_ROW;
}

std::uint64_t Statement::Rows::number(int column) const {
    return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
}

std::string_view Statement::Rows::bytes(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

} // namespace peergrid::sqlite

namespace peergrid {

WritableDatabase::WritableDatabase(fs::path file, const StoreOptions& options, const char* schema)
    : Database(file, options.vfs), file_(std::move(file)), options_(options) {
    execute(options.sync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
    // This one writes, and a file that may be damaged is left as it is.
    if (std::error_code unknown; fs::file_size(file_, unknown) == 0)
        execute("PRAGMA auto_vacuum = INCREMENTAL");
    execute("PRAGMA journal_mode = WAL;"
            "PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST");
    // A process that was killed may have left its last commit in the page cache only.
    if (options.sync) execute("PRAGMA wal_checkpoint(FULL)");
    execute(schema);
    for (const char* suffix : {"", "-wal"})
        chmod((file_.native() + suffix).c_str(), state_file_mode);
    file_ids_ = get_file_ids();
}

WritableDatabase::~WritableDatabase() {
    try {
        if (options_.sync && get_file_ids() != file_ids_) restore_files();
    } catch (const std::runtime_error&) {
        return; // the store opens empty, and is copied from other peers
    }
}

std::array<FileId, 2> WritableDatabase::get_file_ids() const {
    return {get_file_id(file_), get_file_id(file_.native() + "-wal")};
}

void WritableDatabase::require_files() const {
    if (get_file_ids() != file_ids_)
        throw DiskError(
            file_.native() +
                " was deleted or replaced; it does not count as a replica until it is rebuilt",
            false);
}

void WritableDatabase::restore_files() {
    const fs::path temporary = file_.native() + ".restored";
    roll_back();
    options_.lock_directory();
    make_folders(file_.parent_path(), true);
    fs::remove(temporary);
    copy_to(temporary, options_.vfs);
    chmod(temporary.c_str(), state_file_mode);
    fs::remove(file_.native() + "-wal"); // it belongs to the old file
    fs::rename(temporary, file_);
    sync_folder(file_.parent_path());
}

} // namespace peergrid
