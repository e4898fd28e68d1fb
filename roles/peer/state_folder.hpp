// A peer's state folder: locked, bound to one grid, and remembering how the peer was started.
#pragma once

#include <functional>

#include "home/home.hpp"
#include "os/file_lock.hpp"
#include "peer/settings.hpp"

namespace peergrid {

class StateFolder {
public:
    /// `command.dir`, or the first default folder that is free and not another grid's or group's.
    /// Throws Error.
    [[nodiscard]] static StateFolder open(const Home& home, const PeerCommand& command,
                                          const std::optional<Ticket>& ticket);

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// The ticket that the folder is bound to, if any.
    [[nodiscard]] static std::optional<Ticket> ticket_in(const fs::path& folder);
    /// Throws Error if the folder belongs to another grid. Any thread may call it.
    void bind(const Ticket& ticket) const;
    /// Whether it stores jobs or chunks of a group other than the one in its options.
    [[nodiscard]] bool holds_other_group() const;
    /// Returns a function that writes the present settings. Any thread may call it.
    [[nodiscard]] std::function<void()> prepare_save() const;
    /// False once its lock file has been deleted.
    [[nodiscard]] bool is_locked() const { return get_file_id(path_ / "lock") == lock_id_; }
    /// Whether the settings or the memory have been deleted.
    [[nodiscard]] bool has_missing_files() const;
    /// Creates and locks the directory again. Returns false if another peer has taken it.
    [[nodiscard]] bool restore_lock();
    /// Deletes a directory that holds only its lock.
    void delete_if_unused() const;

    PeerOptions options;
    std::uint16_t port = 0;
    /// Where it listened without being told: the address from which it first reached the grid.
    std::string found_host;
    std::string group; ///< The one that it last belonged to.

private:
    StateFolder(fs::path path, FileLock lock, const PeerOptions& given);
    void lock_against_cleaners();

    fs::path path_;
    FileLock lock_;
    FileId lock_id_;
    Fd cleaner_lock_;
};

} // namespace peergrid
