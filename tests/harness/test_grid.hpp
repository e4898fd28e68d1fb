// A grid of real processes on loopback, in a scratch home.
#pragma once

#include <list>
#include <memory>

#include <peergrid/grid.hpp>

#include "harness/child.hpp"

namespace peergrid::harness {

inline const std::string program = BUILD_DIR "/bin/peergrid";
inline const std::string test_library = BUILD_DIR "/lib/libtest_tasks.so";
inline const std::string sum_library = BUILD_DIR "/lib/libsum_tasks.so";

class TestGrid {
public:
    [[nodiscard]] fs::path path(const std::string& name) const { return scratch_.path() / name; }
    /// Returns its path.
    std::string write(const std::string& name, const std::string& contents) const;
    [[nodiscard]] std::string ticket() const { return path("home/ticket"); }
    [[nodiscard]] Words env() const;

    /// `peergrid ARGUMENTS`, in the scratch folder.
    [[nodiscard]] std::unique_ptr<Child> launch(const Words& arguments,
                                                const std::string& input = {}) const;
    Ended run(const Words& arguments, const std::string& input = {}) const;
    /// A script for /bin/sh in the scratch folder, with `peergrid` in its PATH.
    Ended shell(const std::string& script) const;
    /// These throw unless the command exits with 0 or, for `json`, prints JSON.
    [[nodiscard]] std::string submit(const Words& job, const std::string& input = {}) const;
    [[nodiscard]] nlohmann::json json(const Words& arguments) const;
    [[nodiscard]] std::vector<nlohmann::json> results(const std::string& job) const;

    /// Starts a peer with its state in the folder `name`, through `wrapper` if there is one.
    Child& start(const std::string& name, const Words& arguments, const Words& wrapper = {});
    /// The same with its state on a disk of 10 MB, in a mount namespace of its own.
    void start_on_small_disk(const std::string& name, const Words& arguments);
    /// A monitor, two schedulers, two caches and two workers of one cpu.
    void start_seven(const Words& worker_options = {});
    /// Peers that each ran `peergrid up`, until two of them hold each role.
    void start_ups(unsigned count, const Words& options = {});
    /// These throw if it does not happen.
    void await_peers(std::size_t alive) const;
    void await_copies(const std::string& job, unsigned copies) const;

    struct Peer {
        std::string name;
        std::unique_ptr<Child> process;
    };
    /// The live peers in a role, the lead first.
    [[nodiscard]] std::vector<Peer*> playing(const std::string& role);
    [[nodiscard]] Peer& lead() { return *playing("scheduler").at(0); }
    [[nodiscard]] std::list<Peer>& peers() { return peers_; }
    /// Grid::connect for this grid, which also leaves the user's home alone.
    [[nodiscard]] Grid connect() const;

private:
    TempFolder scratch_;
    std::list<Peer> peers_;
};

/// Kills it, and waits for its end.
void kill_now(TestGrid::Peer& peer);

} // namespace peergrid::harness
