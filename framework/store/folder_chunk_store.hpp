// A cache's store: a file for each chunk, named by its hash, and the pins in SQLite.
#pragma once

#include "store/sqlite.hpp"
#include "store/write_thread.hpp"

namespace peergrid {

class FolderChunkStore final : public ChunkStore {
public:
    FolderChunkStore(const fs::path& folder, const fs::path& pins_file, WriteThread& writing,
                     WriteThread& reading, const StoreOptions& options);
    ~FolderChunkStore() override;

    [[nodiscard]] bool has(const ChunkHash& hash) override;
    [[nodiscard]] std::vector<Pin> pins_after(const Pin& pin, std::size_t most) override;
    [[nodiscard]] std::vector<Pin> pins_of(const JobId& holder, std::size_t most) override;
    [[nodiscard]] std::vector<JobId> holders_after(const JobId& holder, std::size_t most) override;
    void read(const ChunkHash& hash, ReadDone done) override;
    void commit(Changes changes, WriteDone done) override;
    void check_files(WriteDone on_error) override;

private:
    class Writer;
    struct Reader;

    fs::path folder_;
    WriteThread& writing_;
    WriteThread& reading_;
    std::shared_ptr<Writer> writer_;
    std::shared_ptr<Reader> reader_; // null while nothing has ever been pinned
    std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

} // namespace peergrid
