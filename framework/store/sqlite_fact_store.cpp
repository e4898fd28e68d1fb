#include "store/sqlite_fact_store.hpp"

#include <atomic>
#include <map>

#include <zlib.h>

#include "core/limits.hpp"
#include "core/pack.hpp"

namespace peergrid {
namespace {

// A fact's key is its stream's slot, then 40 bits of its number: a stream is a range of keys.
constexpr unsigned number_bits = 40;
constexpr const char* schema = R"(
    BEGIN;
    CREATE TABLE IF NOT EXISTS streams(slot INTEGER PRIMARY KEY, id INTEGER NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS facts(key INTEGER PRIMARY KEY, job BLOB NOT NULL,
        shelf INTEGER NOT NULL, span_begin INTEGER NOT NULL, span_end INTEGER NOT NULL,
        checksum INTEGER NOT NULL, head BLOB NOT NULL, body BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS facts_by_job ON facts(job, shelf, span_begin, span_end);
    CREATE TABLE IF NOT EXISTS purging(job BLOB PRIMARY KEY) WITHOUT ROWID;
    COMMIT;)";

std::string select_facts(std::string_view rest) {
    return fmt::format(
        "SELECT (SELECT id FROM streams WHERE slot = key >> {}), key, checksum, head, "
        "body FROM facts {}",
        number_bits, rest);
}

// SQLite notices a damaged tree, but not damaged contents.
std::uint64_t checksum(std::string_view head, std::string_view body) {
    uLong sum = 0;
    for (const std::string_view part : {head, body})
        if (!part.empty())
            sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
    return sum;
}

void visit_all(sqlite::Statement::Rows rows, const FactStore::Visitor& visit) {
    while (rows.next()) {
        if (rows.number(0) == 0 || rows.bytes(3).empty() ||
            rows.number(2) != checksum(rows.bytes(3), rows.bytes(4)))
            throw DiskError("a fact does not match its checksum", true);
        auto fact = std::make_shared<Fact>(unpack_head(rows.bytes(3)));
        fact->stream = StreamId{rows.number(0)};
        fact->number = rows.number(1) & ((std::uint64_t{1} << number_bits) - 1);
        fact->body = rows.bytes(4);
        if (!visit(fact)) return;
    }
}

} // namespace

class SqliteFactStore::Writer {
public:
    Writer(const fs::path& file, SpaceReserve& reserve, const StoreOptions& options)
        : database_(file, options, schema), reserve_(reserve), is_synced_(options.sync),
          has_more_to_purge_(!next_to_purge().empty()) {}

    [[nodiscard]] bool has_more_to_purge() const { return has_more_to_purge_; }

    /// Without facts, it goes on with purging.
    void commit(const std::vector<FactPtr>& facts) {
        if (std::exchange(is_broken_, true)) throw DiskError("an earlier write failed", false);
        std::uint64_t purge_budget = limits::purge_bytes;
        reserve_.retry_while_full([&] {
            try {
                write_transaction(facts, purge_budget);
            } catch (const sqlite::DiskFull&) {
                database_.roll_back();
                slots_.clear();
                purge_budget = std::max<std::uint64_t>(purge_budget / 4, min_purge_bytes);
                truncate_wal();
                throw;
            }
        });
        if (is_synced_) database_.require_files();
        is_broken_ = false;
    }

    void check_files() {
        if (!is_synced_) return;
        database_.require_files();
        reserve_.refill();
    }

private:
    static constexpr std::uint64_t min_purge_bytes = 64 * limits::KiB;

    void write_transaction(const std::vector<FactPtr>& facts, std::uint64_t purge_budget) {
        bool purges = facts.empty();
        begin_.run();
        for (const FactPtr& fact : facts) {
            const std::string head = pack_head(*fact);
            const TaskRange span = fact->span();
            insert_.run(slot(fact->stream) << number_bits | fact->number, fact->job, fact->shelf(),
                        span.begin, span.end, checksum(head, fact->body), head, fact->body);
            if (fact->kind != Fact::Kind::forgotten) continue;
            sqlite::Statement(database_, "INSERT OR IGNORE INTO purging VALUES(?)").run(fact->job);
            purges = true;
        }
        if (purges) purge_some(purge_budget);
        commit_.run();
        // Until then the freed pages are only noted in the log, which has grown by them.
        if (purges) truncate_wal();
    }

    void truncate_wal() try {
        database_.execute("PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (const sqlite::DiskFull&) {
        return; // the commits stay in the write-ahead log
    }

    std::uint64_t slot(StreamId stream) {
        const auto [entry, is_new] = slots_.try_emplace(stream);
        if (is_new) {
            sqlite::Statement(database_, "INSERT OR IGNORE INTO streams(id) VALUES(?)")
                .run(raw(stream));
            sqlite::Statement find(database_, "SELECT slot FROM streams WHERE id = ?");
            auto rows = find.query(raw(stream));
            rows.next();
            entry->second = rows.number(0);
        }
        return entry->second;
    }

    JobId next_to_purge() {
        sqlite::Statement first(database_, "SELECT job FROM purging LIMIT 1");
        auto rows = first.query();
        return rows.next() ? JobId(rows.bytes(0)) : "";
    }

    // Freeing gigabytes at once would hold up all commits, and be taken for a disk that hangs.
    void purge_some(std::uint64_t budget) {
        JobId job;
        while (!(job = next_to_purge()).empty() && purge(job, budget))
            sqlite::Statement(database_, "DELETE FROM purging WHERE job = ?").run(job);
        has_more_to_purge_ = !job.empty();
        database_.execute("PRAGMA incremental_vacuum");
    }

    // Returns whether only its tombstones are left.
    bool purge(const JobId& job, std::uint64_t& budget) {
        std::vector<std::uint64_t> bulky;
        sqlite::Statement sizes(database_,
                                "SELECT key, length(body) FROM facts WHERE job = ? AND shelf > 0");
        for (auto rows = sizes.query(job); budget > 0 && rows.next();) {
            bulky.push_back(rows.number(0));
            budget -= std::min(budget, rows.number(1) + limits::KiB);
        }
        const std::string head = pack_head(Fact{.job = job}.tombstone());
        const std::string bury = "UPDATE facts SET shelf = 0, span_begin = 0, span_end = 0, "
                                 "checksum = ?2, head = ?3, body = x'' WHERE ";
        if (budget == 0) {
            sqlite::Statement one(database_, (bury + "key = ?1").c_str());
            for (const std::uint64_t key : bulky) one.run(key, checksum(head, {}), head);
            return false;
        }
        sqlite::Statement(database_,
                          "DELETE FROM facts WHERE key IN (SELECT a.key FROM facts a, facts b "
                          "WHERE a.job = ?1 AND b.key = a.key + 1 AND +b.job = ?1)")
            .run(job);
        sqlite::Statement(database_, (bury + "job = ?1").c_str())
            .run(job, checksum(head, {}), head);
        return true;
    }

    WritableDatabase database_;
    SpaceReserve& reserve_;
    bool is_synced_;
    std::atomic<bool> has_more_to_purge_;
    sqlite::Statement begin_{database_, "BEGIN IMMEDIATE"};
    sqlite::Statement commit_{database_, "COMMIT"};
    sqlite::Statement insert_{database_, "INSERT INTO facts VALUES(?, ?, ?, ?, ?, ?, ?, ?)"};
    std::map<StreamId, std::uint64_t> slots_;
    bool is_broken_ = false;
};

struct SqliteFactStore::Reader {
    Reader(const fs::path& file, const StoreOptions& options) : database(file, options.vfs) {}

    sqlite::Database database;
    sqlite::Statement select_stream{
        database,
        select_facts(
            fmt::format("WHERE key > (SELECT (slot << {0}) + ?2 FROM streams WHERE id = ?1) "
                        "AND key < (SELECT (slot + 1) << {0} FROM streams WHERE id = ?1) "
                        "ORDER BY key",
                        number_bits))
            .c_str()};
    sqlite::Statement select_shelf{
        database, select_facts("WHERE job = ? AND shelf = ? AND span_begin >= ? AND "
                               "span_begin < ? AND span_end > ? ORDER BY span_begin")
                      .c_str()};
};

SqliteFactStore::SqliteFactStore(const fs::path& file, WriteThread& thread, SpaceReserve& reserve,
                                 const StoreOptions& options)
    : thread_(thread), writer_(std::make_shared<Writer>(file, reserve, options)),
      reader_(std::make_shared<Reader>(file, options)) {
    writer_->check_files();
}

// Closing the last connection syncs the file.
SqliteFactStore::~SqliteFactStore() {
    thread_.run(
        [reader = std::move(reader_), writer = std::move(writer_)]() mutable { reader.reset(); },
        {});
}

void SqliteFactStore::check_files(WriteDone on_error) {
    go_on_purging(); // what an earlier process left
    thread_.run(
        [writer = writer_] { writer->check_files(); },
        [alive = std::weak_ptr(alive_), on_error = std::move(on_error)](const std::string& error) {
            if (!error.empty() && !alive.expired()) on_error(error);
        });
}

void SqliteFactStore::replay(const Visitor& visit) {
    reader_->database.check();
    sqlite::Statement all(reader_->database, select_facts("ORDER BY key").c_str());
    visit_all(all.query(), visit);
}

void SqliteFactStore::read_stream(StreamId stream, std::uint64_t after, const Visitor& visit) {
    visit_all(reader_->select_stream.query(raw(stream), after), visit);
}

void SqliteFactStore::read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted,
                                 std::uint64_t widest, const Visitor& visit) {
    const std::uint64_t earliest = wanted.begin - std::min(wanted.begin, widest);
    visit_all(reader_->select_shelf.query(job, shelf, earliest, wanted.end, wanted.begin), visit);
}

void SqliteFactStore::commit(std::vector<FactPtr> facts, WriteDone done) {
    thread_.run(
        [writer = writer_, facts = std::move(facts)] { writer->commit(facts); },
        [this, alive = std::weak_ptr(alive_), done = std::move(done)](const std::string& error) {
            if (alive.expired()) return;
            if (error.empty()) go_on_purging();
            done(error);
        });
}

// One step at a time, so that other commits come between. If one fails, so does the next commit.
void SqliteFactStore::go_on_purging() {
    if (!writer_->has_more_to_purge() || std::exchange(is_purging_, true)) return;
    commit({}, [this](const std::string& error) {
        is_purging_ = false;
        if (error.empty()) go_on_purging();
    });
}

} // namespace peergrid
