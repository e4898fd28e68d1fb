// How `down` and `rekey` find a home's peers, wherever their folders are: each holds a lock in the
// home.
#pragma once

#include <csignal>

#include "core/ambient.hpp"
#include "home/home.hpp"
#include "os/file_lock.hpp"

namespace peergrid {

/// The first phase of `down`: the peer begins to stop, and exits only after SIGTERM.
inline constexpr int prepare_stop_signal = SIGURG;

/// Waits for the lock under which a peer chooses its state directory and registers, so that of
/// several `up` commands at once, the one with the first directory runs.
[[nodiscard]] Fd lock_peer_registry(const Home& home);

class RunningPeer : Pinned {
public:
    explicit RunningPeer(const Home& home);
    ~RunningPeer() override;

    /// Told by the size of its file, which cannot be opened again without losing the lock.
    enum class State : std::uint8_t { starting, serving, drained, stopping };

    /// The pid of a worker of `grid` on this machine. Call both under `lock_peer_registry`.
    [[nodiscard]] std::optional<pid_t> find_other_worker(const std::string& grid) const;
    void register_in_grid(const std::string& grid, bool is_worker);
    void restore_if_deleted();
    void set_state(State state);
    /// Where `rekey` leaves a ticket. Removing it says that the key is in use.
    [[nodiscard]] fs::path mailbox() const;

private:
    void create_file();

    fs::path file_;
    State state_ = State::starting;
    std::optional<FileLock> lock_;
};

} // namespace peergrid
