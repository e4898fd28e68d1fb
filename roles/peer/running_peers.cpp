#include "peer/running_peers.hpp"

#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "os/process.hpp"
#include "peer/peer_process.hpp"

namespace peergrid {
namespace {

using std::chrono::duration_cast;
using Milliseconds = std::chrono::milliseconds;

void signal_process(const Fd& process, int signal) {
    syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

RunningPeer::State state_of(const fs::path& file) {
    std::error_code gone;
    const std::uintmax_t size = fs::file_size(file, gone);
    return gone ? RunningPeer::State::stopping : static_cast<RunningPeer::State>(size);
}

fs::path mailbox_of(const fs::path& file) {
    return file.native() + ".ticket";
}

constexpr const char* worker_marker = "_worker";

// Hosts may share this directory, and a hostname may change while a peer runs.
std::string get_file_prefix() {
    return to_hex(sha256(get_machine_key()).substr(0, 6)) + '_';
}

// By their files. Opening `own_file` would release this process's lock on it.
std::map<fs::path, Fd> running_peers(const std::string& grid, const fs::path& own_file = {}) {
    const std::string prefix = get_file_prefix();
    std::map<fs::path, Fd> peers;
    std::error_code no_folder;
    for (const auto& entry : fs::directory_iterator(Home().running_folder(), no_folder)) {
        if (!entry.path().native().ends_with(grid) || entry.path() == own_file) continue;
        const auto pid = FileLock::holder(entry.path());
        if (!pid && !entry.path().has_extension()) unlink(entry.path().c_str());
        if (!entry.path().filename().native().starts_with(prefix)) continue;
        // The lock is looked at again, in case the pid has just passed to another process.
        if (Fd process = pid ? process_handle(*pid) : Fd();
            process && FileLock::holder(entry.path()) == pid)
            peers[entry.path()] = std::move(process);
    }
    return peers;
}

} // namespace

Fd lock_peer_registry(const Home& home) {
    make_folders(home.running_folder());
    Fd directory = open_file(home.running_folder(), O_RDONLY | O_DIRECTORY);
    flock(directory.get(), LOCK_EX);
    return directory;
}

RunningPeer::RunningPeer(const Home& home)
    : file_(home.running_folder() / (get_file_prefix() + to_hex(random_bytes(6)))) {
    create_file();
}

void RunningPeer::create_file() {
    make_folders(file_.parent_path());
    // Locked before it has its name, or `down` could take it for a dead peer's.
    const fs::path draft = file_.native() + ".new";
    lock_ = FileLock::try_lock(draft);
    fs::resize_file(draft, raw(state_));
    fs::rename(draft, file_);
}

void RunningPeer::restore_if_deleted() {
    if (get_file_id(file_) == FileId{}) create_file();
}

RunningPeer::~RunningPeer() {
    unlink(file_.c_str());
}

std::optional<pid_t> RunningPeer::find_other_worker(const std::string& grid) const {
    for (const auto& [file, process] : running_peers(worker_marker + ('-' + grid), file_))
        if (const auto pid = FileLock::holder(file); pid && state_of(file) < State::drained)
            return pid;
    return std::nullopt;
}

void RunningPeer::register_in_grid(const std::string& grid, bool is_worker) {
    restore_if_deleted();
    const fs::path named = file_.native() + (is_worker ? worker_marker : "") + '-' + grid;
    fs::rename(file_, named);
    file_ = named;
}

void RunningPeer::set_state(State state) {
    std::error_code deleted; // `restore_if_deleted` writes the state again
    if (std::exchange(state_, state) != state) fs::resize_file(file_, raw(state), deleted);
}

fs::path RunningPeer::mailbox() const {
    return mailbox_of(file_);
}

std::size_t rekey_peers(const Ticket& ticket) {
    const std::map<fs::path, Fd> peers = running_peers(ticket.grid);
    for (const auto& [file, peer] : peers) {
        write_file(mailbox_of(file), ticket.text(), {.sync = false});
        if (state_of(file) != RunningPeer::State::starting) signal_process(peer, SIGUSR2);
        signal_process(peer, SIGCONT);
    }
    const auto deadline = std::chrono::steady_clock::now() + limits::handover_time;
    for (const auto& [file, peer] : peers) {
        while (fs::exists(mailbox_of(file)) && !ends_within(peer, Milliseconds(5)))
            if (std::chrono::steady_clock::now() > deadline)
                unavailable("the ticket has its new key, but the peer with pid {} has not taken "
                            "it; run `peergrid down`, and start the peers again",
                            FileLock::holder(file).value_or(0));
        fs::remove(mailbox_of(file));
    }
    return peers.size();
}

std::size_t stop_peers(const std::string& grid, bool drain) {
    const std::map<fs::path, Fd> peers = running_peers(grid);
    // Those that do not serve yet have no handlers, and end at once.
    const auto signal_and_wait = [&](int signal, RunningPeer::State state, Duration timeout) {
        for (const auto& [file, peer] : peers)
            signal_process(peer, state_of(file) != RunningPeer::State::starting ? signal : SIGTERM);
        for (const auto& [file, peer] : peers) signal_process(peer, SIGCONT);
        const auto deadline = std::chrono::steady_clock::now() + timeout;
        for (const auto& [file, peer] : peers)
            while (state_of(file) < state &&
                   !ends_within(peer, Milliseconds(timeout > limits::pause ? 25 : 1)) &&
                   std::chrono::steady_clock::now() < deadline) {
            }
    };
    // One of them may be the scheduler that the others' results go to.
    if (drain) signal_and_wait(SIGUSR1, RunningPeer::State::drained, limits::longest_time);
    // None exits before all have said that they stop, or it would hand its roles to another of
    // them.
    signal_and_wait(prepare_stop_signal, RunningPeer::State::stopping, limits::pause);
    for (const auto& [file, peer] : peers)
        if (state_of(file) != RunningPeer::State::starting) signal_process(peer, SIGTERM);
    for (const auto& [file, peer] : peers) {
        if (ends_within(peer,
                        duration_cast<Milliseconds>(limits::handover_time + limits::lost_after)))
            continue;
        signal_process(peer, SIGKILL);
        ends_within(peer, duration_cast<Milliseconds>(limits::lost_after));
    }
    return peers.size();
}

} // namespace peergrid
