// A whole peer without its I/O: any set of roles on one mesh. It takes roles when invited, and
// gives them up when dismissed, stopped, or let down by its disk. The real process and the
// simulator both host this.
#pragma once

#include <map>
#include <memory>

#include "core/disk.hpp"
#include "core/launcher.hpp"
#include "node/senses.hpp"
#include "node/store_manager.hpp"

namespace peergrid {

class Cache;
class FactLog;
class RnTree;
class Rover;
class Scheduler;

struct PeerTerms {
    std::optional<Duration> lifetime;         ///< After it the peer stops by itself.
    std::optional<std::uint64_t> cache_bytes; ///< For the inputs that its worker keeps.
    std::function<Readings()> sensors;        ///< Need not tell the free cpus or disk.
    GroupBounds bounds;
    std::optional<Duration> idle; ///< After so long without a task, the peer stops by itself.
};

struct Startup {
    std::optional<Role> role; ///< The one on the command line; none for `up`.
    bool founds = false;
    bool promote = true;
    bool has_facts = false; ///< Its disk holds a log, whatever it remembers.
    bool has_chunks = false;
};

/// Turns what a peer remembers of itself into its record for a new start.
void prepare_start(Member& self, const Startup& startup, Ambient& ambient);
/// For a copy of another peer's state directory, which keeps the log and the chunks.
void assign_new_id(Member& self, Ambient& ambient);

class Node final : Actor {
public:
    /// `memory.self` has this start's boot, pid and options.
    Node(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
         Ambient& ambient, Disk& disk, Launcher& launcher, const PeerTerms& terms = {});
    ~Node() override;

    /// The host ticks and settles this.
    [[nodiscard]] Mesh& mesh() { return mesh_; }
    [[nodiscard]] const Mesh& mesh() const { return mesh_; }

    /// Null unless it serves as lead.
    [[nodiscard]] const RnTree* index() const;
    /// Null unless it is a scheduler.
    [[nodiscard]] const FactLog* get_log() const;

    /// Takes no more tasks, and lets those that run finish.
    void drain();
    /// It was asked to, and no task or result is left here.
    [[nodiscard]] bool has_drained() const;
    /// Begins to hand every role over. The state stays on disk.
    void stop();
    [[nodiscard]] bool is_stopping() const { return stop_deadline_.has_value(); }
    /// The host may end the process: all is handed over, or nobody can take it, or time is up.
    [[nodiscard]] bool has_stopped() const;
    /// The host must destroy this node, call `assign_new_id`, and start it again.
    [[nodiscard]] bool has_duplicate_id() const { return has_duplicate_id_; }
    /// Stores the peer's ID, roles and known holders again, after their file was deleted.
    void save_persistent_state();

private:
    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_letter(Envelope from, Letter letter) override;
    void on_directions(const Directions& directions) override;
    void on_duplicate_id() override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    template <class Call>
    void for_each_role(Call call);
    void on_staffing(PeerId from, wire::Message::Reader message);
    void start(Role role, OpenedStore store);
    void on_store_opened(Role role, std::expected<OpenedStore, DiskError> store);
    void publish_availability();
    void update_disk_state();
    [[nodiscard]] bool is_ready_to_exit() const;
    void take(RoleSet roles);
    void drop(Role role);
    void resign(Role role, const DiskError& error);
    void finish_dismissals();
    [[nodiscard]] bool has_handed_over(Role role) const;
    void remember();
    void watch_lifetime();
    void watch_idleness();
    void found_group(bool is_new);

    // node_letters.cpp
    [[nodiscard]] Actor* addressee_of(Letter letter) const;
    void refer(Envelope from, Letter letter);

    Disk& disk_;
    StoreManager stores_;
    Launcher& launcher_;
    Mesh mesh_;
    bool promotable_;
    bool log_is_complete_;
    bool has_told_no_group_ = false;
    std::optional<Time> expires_;
    Time last_busy_ = mesh_.now();
    PeerTerms terms_;
    Senses senses_;

    std::map<Role, std::unique_ptr<Actor>> roles_;
    Scheduler* scheduler_ = nullptr;
    Cache* cache_ = nullptr;
    Rover* worker_ = nullptr;
    RoleSet released_; // by the lead
    RoleSet resigned_; // until their stores are open again
    Time disk_rested_;
    Duration disk_backoff_{};
    bool has_duplicate_id_ = false;
    bool is_exiting_ = false;
    std::size_t pending_state_write_count_ = 0;
    std::optional<Time> stop_deadline_;
    std::optional<std::pair<std::uint64_t, bool>> remembered_;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

} // namespace peergrid
