#include "harness/lan.hpp"

#include <fmt/core.h>

#include "os/process.hpp"

namespace peergrid::harness {

void report_skipped(std::string_view reason) {
    fmt::print("SKIPPED: {}\n", reason);
}

bool skips() {
    if (environment_variable("CI") == "true" ||
        Child({"unshare", "--net", "--uts", "--mount", "true"}).wait().exit == 0)
        return false;
    report_skipped("network namespaces cannot be made here; run this test as root");
    return true;
}

// As the first process of its namespace, the shell stays to reap orphans.
Machine::Machine(bool own_pids)
    : own_pids_(own_pids),
      holder_(Words{"unshare", "--net", "--uts", "--mount"} +
              (own_pids ? Words{"--pid", "--kill-child", "--mount-proc"} : Words{}) +
              Words{"sh", "-c",
                    fmt::format("ip link set lo up && echo ready && {}",
                                own_pids ? "sleep 900; exit" : "exec sleep 900")}) {
    require(eventually([&] { return !holder_.out().empty() || holder_.has_ended(); }) &&
                !holder_.has_ended(),
            "no namespace: " + holder_.err());
}

Words Machine::enter() const {
    return Words{"nsenter", "--target", pid(), "--net", "--uts", "--mount"} +
           (own_pids_ ? Words{"--pid=/proc/" + pid() + "/ns/pid_for_children"} : Words{});
}

std::string Machine::sh(const std::string& script) const {
    const Ended ended = Child(enter() + Words{"sh", "-ec", script}).wait();
    require(ended.exit == 0, script + ": " + ended.err);
    return ended.out;
}

Ended Machine::peergrid(const Words& arguments) const {
    return Child(enter() + Words{program} + arguments, home.env()).wait(120s);
}

Child& Machine::up(const Words& options) {
    return home.start("peer", Words{"up", "--cpus", "1"} + options, enter());
}

bool Machine::sees(const std::function<bool(const nlohmann::json&)>& holds,
                   const Words& command) const {
    return eventually([&] {
        const Ended ended = peergrid(command + Words{"--json"});
        return ended.exit == 0 && holds(nlohmann::json::parse(ended.out));
    });
}

bool Machine::sees_alive(long count, const std::string& role) const {
    return sees([&](const auto& peers) {
        return count == std::ranges::count_if(peers, [&](const auto& peer) {
                   return peer.at("state") == "alive" && contains(peer.at("roles").dump(), role);
               });
    });
}

bool Machine::sees_copies(const std::string& job, int copies) const {
    return sees([&](const auto& status) { return status.at("copies") >= copies; }, {"status", job});
}

std::string Machine::submit(const Words& job) const {
    const Ended ended = peergrid(Words{"submit"} + job);
    require(ended.exit == 0, ended.err);
    return lines_of(ended.out).at(0);
}

Lan::Lan(int count, bool own_pids) {
    hub.sh("ip link add lan type bridge mcast_snooping 0; ip link set lan up");
    for (int number = 1; number <= count; ++number) add(own_pids);
}

Machine& Lan::add(bool own_pids) {
    Machine& machine = hosts.emplace_back(own_pids);
    hub.sh(fmt::format(
        "ip link add p{0} type veth peer name eth0 netns {1}; ip link set p{0} master lan up",
        hosts.size(), machine.pid()));
    machine.sh(fmt::format(
        "hostname h{0}; ip addr add 10.77.0.{0}/24 dev eth0; ip link set eth0 up", hosts.size()));
    return machine;
}

void Lan::plug(std::size_t number, bool in) const {
    hub.sh(fmt::format("ip link set p{} {}", number, in ? "master lan" : "nomaster"));
}

void Lan::change_address(std::size_t number, int last_byte) {
    host(number).sh(
        fmt::format("ip addr flush dev eth0; ip addr add 10.77.0.{}/24 dev eth0", last_byte));
}

void Lan::start(long count) {
    host(1).up({"--listen", "0.0.0.0"});
    require(host(1).sees_alive(1) && host(1).peergrid({"invite", ticket()}).exit == 0, "no grid");
    for (long number = 2; number <= count; ++number) {
        Machine& machine = host(static_cast<std::size_t>(number));
        machine.up({"--ticket", ticket()});
        require(machine.sees_alive(number), "a host did not join");
    }
    for (const char* role : {"scheduler", "cache"})
        require(host(1).sees_alive(2, role), "no second holder");
}

} // namespace peergrid::harness
