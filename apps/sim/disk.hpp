// A disk whose writes take time, are lost in a crash until they are synced, and can fail or hang.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "core/disk.hpp"
#include "sim/world.hpp"

namespace peergrid::sim {

/// What is synced, and so outlives the process.
struct Platter {
    enum class Health : std::uint8_t { sound, failing, hanging };

    std::map<std::pair<StreamId, std::uint64_t>, FactPtr> facts;
    std::map<ChunkHash, std::string> chunks; ///< Sealed.
    std::set<std::pair<ChunkHash, JobId>> pins;
    std::optional<PeerMemory> memory;
    std::string group;         ///< The copy in `peer.json`, which outlasts a damaged `memory`.
    std::multiset<Pin> doomed; ///< Pins that a write under way will delete.

    Health health = Health::sound;
    bool fails_to_read_chunks = false;
    bool is_nearly_full = false;
    /// Set while the disk has 0 bytes free: what is left of the scheduler's space reserve.
    std::optional<std::uint64_t> reserve_bytes;
    /// The file is deleted, and exists only in the descriptors of the running process.
    bool is_log_unlinked = false;
    bool are_pins_unlinked = false;
    unsigned deletion_count = 0; ///< Of the state directory, under a running process.
    int open_log_count = 0;
    int open_chunk_store_count = 0;
    /// Asked at each read of the log, if set. True makes the read find a damaged entry.
    std::function<bool()> is_log_damaged;
    Duration least_delay = 100us;
    Duration most_delay = 2ms;

    std::function<void(const std::vector<FactPtr>&)> on_commit;
    std::function<void()> before_delete;
    std::function<void(const Pin&)> on_pinned; ///< Once its chunk is there too.
    std::function<void(const Pin&)> on_unpinned;

    [[nodiscard]] Marks marks() const;
};

class SimDisk final : public Disk {
public:
    SimDisk(World& world, Process& process, Platter& platter)
        : world_(world), process_(process), platter_(platter) {}

    void run_in_background(Role role, std::function<void()> work, WriteDone done) override;
    [[nodiscard]] std::unique_ptr<FactStore> open_facts() override;
    void delete_facts() override;
    std::string set_facts_aside() override;
    [[nodiscard]] std::unique_ptr<ChunkStore> open_chunks() override;
    void delete_chunks() override;
    [[nodiscard]] std::uint64_t room() override { return platter_.is_nearly_full ? 0 : UINT32_MAX; }
    void remember(const PeerMemory& memory, WriteDone done) override;

private:
    class Facts;
    class Chunks;

    struct Write {
        /// Returns the error, if any.
        std::function<std::string()> apply;
        WriteDone done;
        bool can_fail = true;             ///< On a failing disk; other work reports its own errors.
        std::shared_ptr<bool> has_failed; ///< Set if it does, unless this is null.
    };

    void write(Write write);
    void work();
    /// Returns the error, if the disk has no space for `size_bytes`.
    [[nodiscard]] std::string allocate(std::uint64_t size_bytes);

    World& world_;
    Process& process_;
    Platter& platter_;
    bool has_reported_damage_ = false;
    std::deque<Write> writes_;
};

} // namespace peergrid::sim
