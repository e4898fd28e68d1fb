// The fact log in SQLite. One connection writes, on the write thread; another reads.
#pragma once

#include "core/disk.hpp"
#include "os/file.hpp"
#include "store/space_reserve.hpp"
#include "store/sqlite.hpp"
#include "store/write_thread.hpp"

namespace peergrid {

class SqliteFactStore final : public FactStore {
public:
    SqliteFactStore(const fs::path& file, WriteThread& thread, SpaceReserve& reserve,
                    const StoreOptions& options);
    ~SqliteFactStore() override;

    void replay(const Visitor& visit) override;
    void read_stream(StreamId stream, std::uint64_t after, const Visitor& visit) override;
    void read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted, std::uint64_t widest,
                    const Visitor& visit) override;
    void commit(std::vector<FactPtr> facts, WriteDone done) override;
    void check_files(WriteDone on_error) override;

private:
    class Writer;
    struct Reader;

    void go_on_purging();

    WriteThread& thread_;
    std::shared_ptr<Writer> writer_;
    std::shared_ptr<Reader> reader_;
    bool is_purging_ = false;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

} // namespace peergrid
