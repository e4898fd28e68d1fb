// What a Grid and its jobs share: a connection with each group that they use, and the host that the
// calling thread turns while it waits for an answer.
#pragma once

#include <atomic>
#include <list>

#include <peergrid/work.hpp>

#include "client/connection.hpp"
#include "client/job_status_cache.hpp"
#include "core/host.hpp"
#include "files/hash_memory.hpp"
#include "os/process.hpp"

namespace peergrid {

class Client : Pinned, public std::enable_shared_from_this<Client> {
public:
    struct Options {
        std::vector<Address> seeds;
        const std::atomic<bool>* interrupt = nullptr;
        /// For jobs that name no folder.
        std::string cwd;
        /// Called when the known holders change.
        std::function<void(const Mesh&)> on_holders;
        /// Lives until the host is gone.
        std::shared_ptr<void> keep_alive;
        std::string owner = user_name();
        fs::path hash_folder;
        std::string site;
        Duration patience = limits::lead_patience;
        /// Tasks get this process's umask, niceness and limits. Not in the simulator.
        bool sends_process_attributes = false;
    };

    Client(std::unique_ptr<Host> host, Options options);

    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] Ambient& ambient() { return host_->ambient(); }
    /// No worker can join a private grid.
    [[nodiscard]] bool is_private() const { return options_.keep_alive != nullptr; }

    /// The group that the monitors send this client to; or another, if that one has no lead. Throws
    /// Error if the grid cannot be reached.
    [[nodiscard]] Connection& entry();
    /// The same for a new job, which needs a group with a scheduler.
    [[nodiscard]] Connection& wait_for_entry_with_scheduler();
    /// Without addresses, the group is looked for. This does not wait.
    [[nodiscard]] Connection& connect(const GroupRef& group);
    /// A connection that keeps this client alive.
    [[nodiscard]] std::shared_ptr<Connection> share(Connection& connection) {
        return {shared_from_this(), &connection};
    }
    /// Calls `use` for each that has a lead, once, and returns the names of the others.
    std::vector<std::string> visit(const std::vector<GroupRef>& groups,
                                   const std::function<void(Connection&)>& use);

    /// Turns the host until `done`. Throws Error if the caller is interrupted.
    void wait(const std::function<bool()>& done);
    /// One turn, deaf to interrupts.
    void turn();
    void settle();
    void check_interrupt() const;

    HashMemory hashes;
    JobStatusCache statuses; ///< Shared, since several connections may reach one group.
    std::map<void (*)(), Function> located_functions;
    bool may_lack_jobs = false; ///< As of the last listing.

private:
    [[nodiscard]] Connection& open(const GroupRef& group);
    [[nodiscard]] Connection* any_with_lead();

    Options options_;
    std::unique_ptr<Host> host_;
    Switchboard switchboard_;
    std::list<Connection> connections_;
    Connection* entry_ = nullptr;
};

} // namespace peergrid
