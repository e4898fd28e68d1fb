// Plays the same short story on a simulated grid, with one of its frames replaced. So a damaged
// message reaches each role, and the client, from a peer that they trust and when they expect it.
// The input is that frame's number, in 8 bytes, and what stands in for it.
#include <cstring>
#include <set>

#include <peergrid/grid.hpp>

#include "fuzz/targets.hpp"
#include "sim/cluster.hpp"

namespace peergrid::fuzz {
namespace {

using namespace sim;

void use(const Grid& grid) {
    const JobHandle job = grid.submit(Program{{"/task"}}, {rows::Sweep{"n", {"1", "2", "3"}}},
                                      {.name = "first", .policy = {.retries = 1}});
    std::ignore = job.log(1, [](const LogPiece&) {});
    for (ResultReader reader = job.read({.rows = true}); reader.next() != nullptr;)
        std::ignore = reader.row_json();
    std::ignore = job.timeline();
    job.retry();
    job.cancel();
    std::ignore = grid.submit(Program{{"/task"}}, {},
                              {.needs = {.group = "far"}, .policy = {.after = {"first"}}})
                      .wait();
    std::ignore = grid.peers();
    std::ignore = grid.groups();
    job.forget();
}

void play(const std::function<void(std::string&)>& tamper) {
    Cluster cluster(1);
    cluster.wires.tamper = tamper;
    cluster.behaviour = [](Peer&, const Start& start) {
        return TaskResult{.state = start.task == 2 ? State::failed : State::succeeded,
                          .time = 20ms,
                          .output = "out",
                          .error = start.task == 2 ? "it failed" : "",
                          .attachments = start.task == 3 ? "this goes to the caches" : ""};
    };
    for (const char* host : {"h1", "h2"}) cluster.add({.host = host, .site = "a"});
    cluster.world.run_for(200ms);
    cluster.add({.host = "h3", .group = "far", .site = "b"});
    cluster.world.run_for(700ms);

    std::atomic<bool> time_is_up = false;
    cluster.world.after(4s, [&] { time_is_up = true; });
    // A client may fail in any way. What a peer throws would end that peer, and is a fault.
    try {
        use(Grid(cluster.connect("laptop", "user", {}, &time_is_up)));
    } catch (const std::exception&) {
        if (!cluster.world.is_between_events()) throw;
    }
    cluster.peers.front().kill();
    cluster.world.run_for(300ms);
    cluster.peers.front().start();
    cluster.world.run_for(300ms);
}

} // namespace

const Target messages{
    [](std::string_view bytes) {
        std::uint64_t left = 0;
        if (bytes.size() < 2 * sizeof left) return;
        std::memcpy(&left, bytes.data(), sizeof left);
        play([&](std::string& frame) {
            if (left-- == 0)
                frame = bytes.substr(sizeof left, (bytes.size() / sizeof left - 1) * sizeof left);
        });
    },
    [] {
        std::vector<std::string> seeds;
        std::set<std::string> seen;
        std::uint64_t number = 0;
        play([&](const std::string& frame) {
            if (seen.insert(frame).second)
                seeds.push_back(std::string(reinterpret_cast<const char*>(&number), sizeof number) +
                                frame);
            ++number;
        });
        return seeds;
    }};

} // namespace peergrid::fuzz
