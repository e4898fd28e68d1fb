// The seven processes and their client, each some milliseconds from all others.
#include <list>

#include "bench.hpp"
#include "slow_link.hpp"

namespace peergrid::bench {
namespace {

struct Figures {
    double calls = 0;
    double fewer_calls = 0;
    double sleeps = 0;
    double megabytes = 0;
    double one_task = 0;
};

Figures figures_at(std::chrono::milliseconds each_way) {
    std::list<SlowLink> links;
    TestGrid grid;
    for (const std::string role : {"monitor", "scheduler", "scheduler", "cache", "cache"}) {
        Words where{"--listen", "127.0.0.1:0"};
        if (each_way > 0ms)
            where = {"--listen", links.emplace_back(each_way).back(), "--advertise",
                     links.back().front()};
        grid.start(fmt::format("{}-{}", role, grid.peers().size()), Words{role} + where);
    }
    grid.await_peers(5);
    for (const char* name : {"worker-1", "worker-2"})
        grid.start(name, {"worker", "--cpus", "1", "--no-promote"});
    grid.await_peers(7);

    const auto rate = [&](unsigned count, const Words& work) {
        return tasks_a_second(grid, count, work, 3);
    };
    const Words identity{"--lib", test_library, "--call", "identity"};
    return {
        .calls = rate(2'000'000, identity),
        .fewer_calls = rate(200'000, identity),
        .sleeps = rate(300, {"--shell", "sleep 0.02; echo {}"}),
        .megabytes =
            200 / time_of([&] {
                check(grid.shell("peergrid submit --wait -- head -c 200000000 /dev/urandom | wc -c")
                              .out == "200000000\n",
                      "bytes");
            }),
        .one_task = 1 / rate(1, identity)};
}

} // namespace

void distance() {
    const Figures near = figures_at(0ms);
    report("On loopback: 2,000,000 function tasks", fmt::format("{:.0f} /s", near.calls));
    for (const auto each_way : {2ms, 10ms, 20ms}) {
        const Figures far = figures_at(each_way);
        const auto share = [&](const std::string& work, double Figures::* rate,
                               bool has_goal = false) {
            const double part = far.*rate / near.*rate;
            report(fmt::format("{}, {:.0f} /s", work, far.*rate), fmt::format("{:.2f}x", part),
                   has_goal ? "goal 0.5x" : "",
                   has_goal ? std::optional(part >= 0.5) : std::nullopt);
        };
        share(fmt::format("With {} ms each way: the same", each_way.count()), &Figures::calls,
              true);
        share("  200,000 of them", &Figures::fewer_calls, true);
        share("  commands of 20 ms", &Figures::sleeps);
        share("  megabytes of one output", &Figures::megabytes);
        report("  `submit --wait` of one task", fmt::format("{:.0f} ms", 1000 * far.one_task));
    }
}

} // namespace peergrid::bench
