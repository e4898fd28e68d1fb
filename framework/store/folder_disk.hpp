// The storage of a real peer: `jobs.db`, `pins.db`, `chunks/` and `memory`, in its state folder.
#pragma once

#include <optional>

#include "store/space_reserve.hpp"
#include "store/sqlite_fact_store.hpp"

namespace peergrid {

class FolderDisk final : public Disk {
public:
    FolderDisk(fs::path folder, EventLoop& loop, const StoreOptions& options);

    /// What `remember` last wrote in `folder`, if anything. Throws if it is unreadable.
    [[nodiscard]] static std::optional<PeerMemory> recall(const fs::path& folder);

    /// As `remember`, but on this thread.
    static void record(const fs::path& folder, const PeerMemory& memory);

    void run_in_background(Role role, std::function<void()> work, WriteDone done) override;
    [[nodiscard]] std::unique_ptr<FactStore> open_facts() override;
    void delete_facts() override;
    std::string set_facts_aside() override;
    [[nodiscard]] std::unique_ptr<ChunkStore> open_chunks() override;
    void delete_chunks() override;
    [[nodiscard]] std::uint64_t room() override;
    void remember(const PeerMemory& memory, WriteDone done) override;

private:
    std::string set_aside(std::string_view name);

    fs::path folder_;
    StoreOptions options_;
    SpaceReserve reserve_{folder_}; // used on the log's thread
    // Bulk data must never delay a commit, nor an upload a download.
    WriteThread log_thread_;
    WriteThread chunk_reading_;
    WriteThread chunk_writing_;
};

} // namespace peergrid
