#include "peer/peer_process.hpp"

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "machine/sensors.hpp"
#include "net/descriptors.hpp"
#include "os/process.hpp"
#include "peer/peer_listener.hpp"
#include "peer/real_node.hpp"
#include "peer/running_peers.hpp"
#include "peer/state_folder.hpp"

namespace peergrid {
namespace {

class PeerProcess {
public:
    PeerProcess(PeerCommand& command, PeerHooks& hooks, bool is_restart)
        : command_(command), hooks_(hooks), is_restart_(is_restart),
          ticket_path_(Home::ticket_path(command.ticket)),
          ticket_(Ticket::load_if_there(ticket_path_)),
          folder_(StateFolder::open(home_, command, ticket_)), registration_(home_) {
        log_.set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    }

    /// Returns the state directory if the peer must start again from it.
    std::optional<fs::path> run() {
        if (folder_.holds_other_group())
            bad_input("the folder {} holds jobs or files of group {}; give --dir another",
                      folder_.path().native(), folder_.group);
        // Its own grid comes before the home's, which may be another; a named ticket must match.
        if (auto own = StateFolder::ticket_in(folder_.path());
            own && (!ticket_ ||
                    (own->grid != ticket_->grid && Home::named_ticket(command_.ticket).empty())))
            ticket_ = std::move(own);
        const bool had_ticket = ticket_.has_value();
        if (had_ticket && !try_register()) return std::nullopt;
        if (wants_port()) listener_.emplace(folder_);
        const bool founds = !had_ticket && obtain_ticket();
        if (!had_ticket && !try_register()) return std::nullopt;
        std::ignore = take_latest_key();
        AddressBook book(*ticket_);
        const std::vector<Address> seeds = book.addresses();
        if (const auto own = StateFolder::ticket_in(folder_.path());
            founds || (own && own->grid != ticket_->grid))
            keep_ticket();

        RealHost host(ticket_->key, !all_loopback(seeds),
                      [this](Ambient::Level level, std::string_view text) {
                          log_.log(level == Ambient::Level::info      ? spdlog::level::info
                                   : level == Ambient::Level::warning ? spdlog::level::warn
                                                                      : spdlog::level::err,
                                   "{}", text);
                      });
        const PeerMemory memory = recall(host.ambient(), founds);
        log_.info("peer {} ({}) of grid {}, with its state in {}", to_string(memory.self.id),
                  command_.name(), ticket_->grid, folder_.path().native());
        if (listener_) listener_->attach(host, [this] { has_new_settings_ = true; });
        folder_.prepare_save()();
        has_new_settings_ = false;
        {
            RealNode real(host, folder_.path(), memory, seeds, folder_.options, false,
                          [this] { lock_directory(); });
            if (!serve(host, real, book)) return std::nullopt;
        }
        PeerMemory copied = FolderDisk::recall(folder_.path()).value_or(memory);
        assign_new_id(copied.self, host.ambient());
        FolderDisk::record(folder_.path(), copied);
        return folder_.path();
    }

private:
    [[nodiscard]] bool wants_port() const {
        return command_.role.value_or(Role::worker) != Role::worker ||
               folder_.options.promote.value_or(true);
    }

    // Returns false if it would only offer the cpus and GPUs that another worker offers. A peer
    // that stores jobs or chunks starts even then, without its worker.
    bool try_register() {
        const Fd lock =
            startup_lock_ ? std::exchange(startup_lock_, Fd()) : lock_peer_registry(home_);
        const bool is_exclusive =
            !command_.role && !folder_.options.cpus && !folder_.options.gpus && !is_restart_;
        if (const auto other =
                is_exclusive ? registration_.find_other_worker(ticket_->grid) : std::nullopt) {
            fmt::print(stderr,
                       "peergrid: this machine already has a worker in grid {}, with pid {}, which "
                       "keeps its options; no second one was started. Stop it with `peergrid "
                       "down`, or divide the machine with --cpus or --gpus\n",
                       ticket_->grid, *other);
            if (fs::exists(folder_.path() / "pins.db")) command_.role = Role::cache;
            if (fs::exists(folder_.path() / "jobs.db")) command_.role = Role::scheduler;
            if (!command_.role) {
                folder_.delete_if_unused();
                return false;
            }
        }
        registration_.register_in_grid(ticket_->grid,
                                       command_.role.value_or(Role::worker) == Role::worker);
        return true;
    }

    // Returns whether this peer founded the grid.
    bool obtain_ticket() {
        if (Home::named_ticket(command_.ticket).empty() &&
            command_.role.value_or(Role::monitor) == Role::monitor) {
            if (!wants_port())
                bad_input("there is no ticket, and a peer with --no-promote cannot found a grid; "
                          "give it --ticket");
            ticket_ = Ticket::draw();
            ticket_->addresses = listener_->open_for_new_grid();
            if (home_.save_ticket(*ticket_)) {
                log_.info("no ticket was found, so this peer founded grid {}; its ticket is {}",
                          ticket_->grid, ticket_path_.native());
                return true;
            }
        } else if (command_.role) {
            log_.info("waiting for the ticket {}", ticket_path_.native());
            ready();
        } else {
            std::ignore = Ticket::load(ticket_path_); // says why it cannot
        }
        startup_lock_ = Fd();
        // A file that is being copied here exists before it is whole.
        std::error_code absent;
        while (fs::file_size(ticket_path_, absent) == 0 || absent)
            std::this_thread::sleep_for(limits::tick / 4);
        ticket_ = Ticket::load(ticket_path_);
        return false;
    }

    // Only once the grid has accepted the ticket, so that a wrong one leaves nothing behind.
    void keep_ticket() {
        has_kept_ticket_ = true;
        store_ticket(*ticket_);
    }

    void store_ticket(const Ticket& ticket) {
        if (!command_.stores_ticket) return;
        folder_.bind(ticket);
        if (home_.save_ticket(ticket)) return;
        if (const std::string grid = Ticket::load(home_.own_ticket()).grid; grid != ticket.grid)
            log_.info("{} stays the ticket of grid {}; commands for this grid need --ticket",
                      home_.own_ticket().native(), grid);
    }

    // An old ticket, left in a unit file or a script, must not undo a `rekey`.
    bool take_latest_key() {
        const std::int64_t before = ticket_->rekeyed;
        for (const fs::path& file :
             {folder_.path() / "ticket", home_.own_ticket(), registration_.mailbox()})
            if (auto other = Ticket::load_if_there(file); other && other->supersedes(*ticket_))
                ticket_ = std::move(other);
        return ticket_->rekeyed != before;
    }

    void follow_rekey(RealHost& host, RealNode& real) try {
        if (take_latest_key()) {
            log_.info("the grid has a new key; dropping all links, and refusing the old one");
            host.change_key(ticket_->key);
            write_in_background(
                real,
                [this, ticket = *ticket_, mailbox = registration_.mailbox()] {
                    if (command_.stores_ticket) folder_.bind(ticket);
                    fs::remove(mailbox);
                },
                false);
        } else {
            fs::remove(registration_.mailbox());
        }
    } catch (const std::runtime_error& error) {
        log_.warn("cannot take the grid's new key: {}", error.what());
    }

    PeerMemory recall(Ambient& ambient, bool founds) {
        PeerMemory memory{{.id = ambient.new_peer_id()}};
        try {
            memory = FolderDisk::recall(folder_.path()).value_or(memory);
        } catch (const std::exception&) {
            log_.warn(
                "{}/memory is damaged; this peer takes a new id, and keeps its jobs and chunks",
                folder_.path().native());
        }
        Member& self = memory.self;
        const std::string named = folder_.options.group.value_or("");
        if (self.group.empty()) self.group = folder_.group;
        if (!named.empty() && named != self.group)
            memory = {{.id = self.id, .boot = self.boot, .group = named}, {}, memory.neighbours};
        self.group_is_named = !named.empty();
        prepare_start(self,
                      {command_.role, founds, wants_port(), fs::exists(folder_.path() / "jobs.db"),
                       fs::exists(folder_.path() / "pins.db")},
                      ambient);
        self.redundancy = folder_.options.redundancy.value_or(0);
        describe_process(self, folder_.options);
        describe_machine(self);
        // `boot` tells others which of two records is the newer, so it is synced first.
        FolderDisk::record(folder_.path(), memory);
        folder_.group = self.group;
        return memory;
    }

    // Returns whether the peer needs a new ID.
    bool serve(RealHost& host, RealNode& real, AddressBook& book) {
        Node& node = real.node();
        const Mesh& mesh = node.mesh();
        unsigned signals = 0;
        const auto stopping = host.loop().on_signals({SIGTERM, SIGINT}, [&] {
            if (++signals == 1)
                log_.info(
                    "stopping once others hold what this peer holds; a second signal stops it now");
            node.stop();
        });
        Time exit_not_before;
        const auto preparing = host.loop().on_signals({prepare_stop_signal}, [&] {
            exit_not_before = mesh.now() + limits::lost_after; // in case `down` is killed
            node.stop();
        });
        const auto checking = host.loop().every(limits::state_check_interval, [&] {
            follow_machine(node.mesh());
            restore_files(real);
        });
        const auto draining = host.loop().on_signals({SIGUSR1}, [&] {
            if (!mesh.self().draining) log_.info("draining: running tasks finish, and none starts");
            node.drain();
        });
        const auto rekeying = host.loop().on_signals({SIGUSR2}, [&] { follow_rekey(host, real); });
        registration_.set_state(RunningPeer::State::serving);
        follow_rekey(host, real); // one that came before the signal could
        const Time began = mesh.now();
        std::uint64_t holders_revision = 0;

        real.run([&] {
            if (const auto rejection = mesh.rejection();
                rejection && !mesh.has_heard_of_holders() && !mesh.self().complete && signals == 0)
                unavailable("{}", *rejection);
            if (write_error_) std::rethrow_exception(write_error_);
            if ((mesh.ever_linked() || mesh.self().serves) &&
                !std::exchange(has_kept_ticket_, true))
                write_in_background(
                    real, [this, ticket = *ticket_] { store_ticket(ticket); }, true);
            if (std::exchange(holders_revision, mesh.holders_revision()) != mesh.holders_revision())
                book.learn(mesh.sightings(true), mesh.neighbours());
            // `memory` has the group too; this copy is for choosing a folder, and for when that
            // file is damaged.
            if (std::exchange(folder_.group, mesh.self().group) != folder_.group)
                has_new_settings_ = true;
            if (std::exchange(has_new_settings_, false))
                write_in_background(real, folder_.prepare_save(), false);
            if (hooks_.on_ready && pending_write_count_ == 0 && is_ready(mesh, mesh.now() - began))
                ready();
            if (node.is_stopping())
                registration_.set_state(RunningPeer::State::stopping);
            else if (node.has_drained())
                registration_.set_state(RunningPeer::State::drained);
            return signals > 1 || node.has_duplicate_id() ||
                   (node.has_stopped() && (signals > 0 || mesh.now() >= exit_not_before));
        });
        if (node.has_duplicate_id() && !node.is_stopping()) return true;
        log_.info("stopped");
        return false;
    }

    void write_in_background(RealNode& real, std::function<void()> write, bool is_required) {
        const auto failure = std::make_shared<std::exception_ptr>();
        ++pending_write_count_;
        real.disk().run_in_background(
            Role::scheduler,
            [failure, write = std::move(write)] {
                try {
                    write();
                } catch (...) {
                    *failure = std::current_exception();
                    throw;
                }
            },
            [this, failure, is_required](const std::string& error) {
                --pending_write_count_;
                if (*failure && is_required)
                    write_error_ = *failure;
                else if (*failure)
                    log_.warn("cannot write to the state directory: {}", error);
            });
    }

    void follow_machine(Mesh& mesh) {
        if (listener_) listener_->follow_addresses();
        mesh.update([](Member& self) { self.host = host_name(); });
    }

    // Any thread may call it.
    void lock_directory() {
        const std::scoped_lock guard(lock_mutex_);
        if (folder_.is_locked()) return;
        if (!folder_.restore_lock()) {
            log_.error("{} was deleted, and another peer has taken it; exiting",
                       folder_.path().native());
            std::_Exit(EXIT_FAILURE); // closing the stores would overwrite that peer's files
        }
        was_lock_deleted_ = true;
    }

    // The stores check their own files.
    void restore_files(RealNode& real) try {
        registration_.restore_if_deleted();
        if (pending_write_count_ > 0) return;
        lock_directory();
        if (!was_lock_deleted_.exchange(false) && !folder_.has_missing_files()) return;
        if (hooks_.on_directory_restored) hooks_.on_directory_restored(folder_.path());
        log_.warn("files in the state directory {} were deleted; rebuilding it",
                  folder_.path().native());
        write_in_background(real, folder_.prepare_save(), false);
        if (has_kept_ticket_ && command_.stores_ticket)
            write_in_background(real, [this, ticket = *ticket_] { folder_.bind(ticket); }, false);
        real.node().save_persistent_state();
    } catch (const std::system_error& error) {
        log_.warn("cannot rebuild the state directory: {}", error.what());
    }

    bool is_ready(const Mesh& mesh, Duration running_for) {
        if (mesh.serving_lead() != nullptr || (mesh.knows_the_holders() && !mesh.expects_lead()))
            return true;
        // Peers start in any order, so whoever started this one must be free to start the next.
        const bool hopeless =
            !mesh.ever_linked() && mesh.all_seeds_failed() && !mesh.knows_the_holders();
        if (!hopeless && running_for < limits::pause) return false;
        log_.info("waiting for the grid, at {}", mesh.describe_seeds());
        return true;
    }

    void ready() {
        if (hooks_.on_ready) std::exchange(hooks_.on_ready, nullptr)(folder_.path());
    }

    PeerCommand& command_;
    PeerHooks& hooks_;
    bool is_restart_;
    spdlog::logger log_{"peer", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    Home home_;
    Fd startup_lock_ = lock_peer_registry(home_); // until this peer is registered
    fs::path ticket_path_;
    std::optional<Ticket> ticket_;
    bool has_kept_ticket_ = false;
    StateFolder folder_;
    std::mutex lock_mutex_;
    std::atomic<bool> was_lock_deleted_ = false;
    RunningPeer registration_;
    std::optional<PeerListener> listener_;
    bool has_new_settings_ = false;
    std::size_t pending_write_count_ = 0;
    std::exception_ptr write_error_;
};

} // namespace

void run_peer(PeerCommand command, PeerHooks hooks) {
    descriptors::raise_limit();
    if (descriptors::all() < limits::least_descriptors)
        bad_input("a peer needs {} file descriptors, and `ulimit -n` allows {}",
                  limits::least_descriptors, descriptors::all());
    try {
        for (bool is_restart = false;
             const auto directory = PeerProcess(command, hooks, is_restart).run();
             is_restart = true)
            command.dir = *directory;
    } catch (const std::system_error& error) {
        if (error.code().value() == ENOSPC || error.code().value() == EDQUOT)
            bad_input(
                "the disk of the state folder or the home is full ({}); free a few megabytes there",
                error.what());
        if (error.code() == std::errc::resource_unavailable_try_again)
            bad_input("cannot start a thread; `ulimit -u` may be too low");
        throw;
    }
}

} // namespace peergrid
