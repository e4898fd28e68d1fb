// Several hosts on a LAN. Each is a process with its own network and host name; the LAN is a
// bridge in one more. None has a way out, and all of it ends with those processes.
#pragma once

#include <csignal>
#include <deque>

#include "harness/test_grid.hpp"

namespace peergrid::harness {

/// Makes CTest report the test as skipped, unless another of its cases fails.
void report_skipped(std::string_view reason);
/// Whether namespaces cannot be made here, which it then reports. Never in CI.
[[nodiscard]] bool skips();

/// Calls throw if they fail.
class Machine {
public:
    /// With `own_pids`, all that is started on it ends with it, even daemons; but a Child there
    /// passes no signal on.
    explicit Machine(bool own_pids = false);

    /// What goes before a command, to run it here.
    [[nodiscard]] Words enter() const;
    [[nodiscard]] std::string pid() const { return std::to_string(holder_.pid()); }
    std::string sh(const std::string& script) const;
    Ended peergrid(const Words& arguments) const;
    Child& up(const Words& options);
    void power_off() { holder_.signal(SIGKILL); }

    [[nodiscard]] bool sees(const std::function<bool(const nlohmann::json&)>& holds,
                            const Words& command = {"peers"}) const;
    [[nodiscard]] bool sees_alive(long count, const std::string& role = "worker") const;
    [[nodiscard]] bool sees_copies(const std::string& job, int copies) const;
    [[nodiscard]] std::string submit(const Words& job) const;

    TestGrid home;

private:
    bool own_pids_;
    Child holder_; // ends first, and its daemons with it, before their folders go
};

/// Its hosts are h1, h2 and so on, at 10.77.0.1 and up.
struct Lan {
    explicit Lan(int count, bool own_pids = false);
    Machine& add(bool own_pids = false);
    Machine& host(std::size_t number) { return hosts.at(number - 1); }
    void plug(std::size_t number, bool in) const;
    /// Replaces its address by 10.77.0.`last_byte`.
    void change_address(std::size_t number, int last_byte);

    /// Each runs `peergrid up`, and nothing else.
    void start(long count);
    [[nodiscard]] std::string ticket() const { return hub.home.path("lab.ticket"); }

    Machine hub;
    std::deque<Machine> hosts;
};

} // namespace peergrid::harness
