// A client's session with one group, for calls that wait.
#pragma once

#include "client/library_file.hpp"
#include "client/session.hpp"

namespace peergrid {

class Client;

class Connection : public Pinned {
public:
    Connection(Client& client, Switchboard& board, const PeerMemory& memory,
               const std::vector<Address>& seeds);

    [[nodiscard]] Client& client() { return client_; }
    [[nodiscard]] Mesh& mesh() { return session_.mesh(); }
    [[nodiscard]] Session& session() { return session_; }

    /// Sends the request without waiting for its answer.
    [[nodiscard]] std::shared_ptr<Call> start(Outgoing& request, Call call = {});
    /// Throws the call's error, or Error if the group stays away or the caller is interrupted.
    void finish(const Call& call);
    void call(Outgoing& request, Call call = {}) { finish(*start(request, std::move(call))); }
    /// For cleaning up after a failure: deaf to interrupts, brief, and silent if it fails.
    void try_call(Outgoing& request) noexcept;
    /// Until some peer has said who the holders are.
    void wait_for_holders();
    /// Waits briefly, and only once, for a connection to the highest leader that is known. That
    /// one would not know a job that was submitted to another.
    void wait_for_higher_leader();
    /// Turns the host until `done`. Throws as `finish` does.
    void wait(const std::function<bool()>& done);
    /// Since the last call.
    [[nodiscard]] bool has_new_holders();

    /// Libraries that are on the caches, for as long as the files and the caches stay the same.
    struct StoredLibraries {
        std::vector<LibraryFile> files;
        std::vector<Library> libraries;
        JobId holder;
        std::uint64_t holders_revision = 0;
    };
    std::map<std::vector<std::string>, StoredLibraries> stored_libraries; ///< By their paths.

private:
    Client& client_;
    Line line_;
    Session session_;
    std::uint64_t holders_revision_ = 0;
    bool has_waited_for_higher_leader_ = false;
};

/// A request about one job.
[[nodiscard]] wire::Request::Builder init_request(Outgoing& message, const JobId& job);

} // namespace peergrid
