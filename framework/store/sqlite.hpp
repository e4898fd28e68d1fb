// A thin layer over SQLite. Everything throws DiskError.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/disk.hpp"
#include "os/file.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace peergrid::sqlite {

/// A write failed for lack of space. Unlike after a failed sync, the file is intact.
struct DiskFull : DiskError {
    explicit DiskFull(const std::string& message) : DiskError(message, false) {}
};

class Database {
public:
    Database(const std::string& path, const char* vfs);
    void execute(const std::string& sql);
    /// Throws if the file is damaged.
    void check();
    /// Does nothing outside a transaction.
    void roll_back();
    /// Writes a synced copy to the new file `path`.
    void copy_to(const std::string& path, const char* vfs);
    [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

class Statement {
public:
    /// The rows of one execution. Holds a read lock while it lives.
    class Rows {
    public:
        explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
        Rows(const Rows&) = delete;
        Rows& operator=(const Rows&) = delete;
        ~Rows();

        bool next();
        [[nodiscard]] std::uint64_t number(int column) const;
        /// Valid until `next`.
        [[nodiscard]] std::string_view bytes(int column) const;

    private:
        sqlite3_stmt* statement_;
    };

    Statement(Database& database, const char* sql);

    /// Bytes are not copied, so they must outlive the rows.
    template <class... Values>
    [[nodiscard]] Rows query(const Values&... values) {
        [[maybe_unused]] int index = 0;
        (bind(++index, values), ...);
        return Rows(handle_.get());
    }
    template <class... Values>
    void run(const Values&... values) {
        query(values...).next();
    }

private:
    void bind(int index, std::uint64_t number);
    void bind(int index, std::string_view bytes);

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

} // namespace peergrid::sqlite

namespace peergrid {

struct StoreOptions {
    /// Off only for a private grid, whose store ends with its process.
    bool sync = true;
    /// One process owns the folder, so locks between processes would be wasted system calls.
    const char* vfs = "unix-excl";
    /// Called on any thread before files are created. If the directory was deleted, it locks it
    /// again, or ends the process when another peer has taken it.
    std::function<void()> lock_directory = [] {};
};

/// The writing connection of a store. If its files are deleted, it writes them again from its open
/// descriptors as it closes: they may have been the only copy.
class WritableDatabase : public sqlite::Database {
public:
    /// Executes `schema`.
    WritableDatabase(fs::path file, const StoreOptions& options, const char* schema);
    WritableDatabase(const WritableDatabase&) = delete;
    WritableDatabase& operator=(const WritableDatabase&) = delete;
    ~WritableDatabase();

    /// Throws DiskError if the files that it writes are no longer at their paths.
    void require_files() const;

private:
    [[nodiscard]] std::array<FileId, 2> get_file_ids() const;
    void restore_files();

    fs::path file_;
    StoreOptions options_;
    std::array<FileId, 2> file_ids_;
};

} // namespace peergrid
