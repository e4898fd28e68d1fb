// What failures cost, on peers that each ran only `peergrid up`.
#include <csignal>
#include <set>
#include <thread>

#include "bench.hpp"
#include "harness/lan.hpp"
#include "os/process.hpp"

namespace peergrid::bench {
namespace {

void time_to_next_job(const std::string& fault, int signal, double goal) {
    std::vector<double> times;
    for (int run = 0; run < 5; ++run) {
        TestGrid grid;
        grid.start_ups(3);
        const Words job{"submit", "--wait",     "--range", "1..3",
                        "--lib",  test_library, "--call",  "identity"};
        check(grid.run(job).out == numbers(3), "a first job");
        const Child& lead = *grid.lead().process;
        times.push_back(time_of([&] {
            lead.signal(signal);
            check(grid.run(job).out == numbers(3), "the next job");
        }));
    }
    const double worst = std::ranges::max(times);
    report(fault + " to the next finished job, worst of 5", fmt::format("{:.2f} s", worst),
           fmt::format("goal {} s", goal), worst <= goal);
}

void time_to_two_copies() {
    TestGrid grid;
    grid.start_ups(3);
    const std::string job =
        grid.submit({"--range", "1..100000", "--lib", test_library, "--call", "identity"});
    check(grid.run({"wait", job}).exit == 0, "the job");
    TestGrid::Peer& second = *grid.playing("scheduler").at(1);
    const double seconds = time_of([&] {
        kill_now(second);
        check(eventually([&] {
                  return grid.playing("scheduler").size() == 2 &&
                         grid.playing("scheduler").at(1) != &second;
              }),
              "a new scheduler");
        grid.await_copies(job, 2);
    });
    kill_now(grid.lead());
    check(grid.run({"results", job}).out == numbers(100'000), "the new copy");
    report("A lost scheduler to two copies of 100,000 results", fmt::format("{:.2f} s", seconds),
           "goal 5 s", seconds <= 5);
}

void time_to_rebuild_deleted_state() {
    TestGrid grid;
    grid.start_ups(2);
    const std::string job =
        grid.submit({"--range", "1..100000", "--lib", test_library, "--call", "identity"});
    check(grid.run({"wait", job}).exit == 0, "the job");
    const std::uint64_t chunk_bytes = bytes_in(grid.path("up-2/chunks"));
    const double seconds = time_of([&] {
        grid.shell("mv up-2 trash; rm -r trash");
        check(eventually([&] {
                  return fs::exists(grid.path("up-2/jobs.db")) &&
                         bytes_in(grid.path("up-2/chunks")) == chunk_bytes;
              }),
              "new files");
        grid.await_copies(job, 2);
    });
    for (TestGrid::Peer& peer : grid.peers()) peer.process->signal(SIGSTOP);
    for (TestGrid::Peer& peer : grid.peers()) kill_now(peer);
    grid.start("up-2", {"up"});
    grid.await_peers(1);
    check(grid.run({"results", job}).out == numbers(100'000), "the rebuilt copy");
    report("Deleting a live scheduler's directory to two real copies",
           fmt::format("{:.2f} s", seconds), "goal 10 s", seconds <= 10);
}

// The job can run only on the peer that returns.
void time_to_next_job_at_new_address() {
    if (skips()) return;
    std::vector<double> times;
    for (int run = 0; run < 5; ++run) {
        Lan lan(3);
        lan.start(2);
        lan.plug(2, false);
        std::this_thread::sleep_for(6s + run * 200ms);
        times.push_back(time_of([&] {
            lan.change_address(2, 102);
            lan.plug(2, true);
            check(lan.host(3)
                          .peergrid({"submit", "--wait", "--ticket", lan.ticket(), "--where",
                                     "host=h2", "--", "hostname"})
                          .out == "h2\n",
                  "the next job");
        }));
    }
    const double worst = std::ranges::max(times);
    report("A return with a new address to the next finished job, worst of 5",
           fmt::format("{:.2f} s", worst), "goal 5 s", worst <= 5);
}

void three_leads() {
    constexpr unsigned tasks = 400;
    TestGrid grid;
    grid.start_ups(5);
    const std::string starts = grid.write("starts", "");
    // Each start is noted with a path in its worker's folder.
    const std::string job =
        grid.submit({"--range", fmt::format("1..{}", tasks), "--shell",
                     "echo {} $TMPDIR >> " + starts + "; sleep 0.1; echo {} $$"});
    std::set<std::string> shown;
    std::set<std::string> killed;
    for (unsigned round = 1; round <= 3; ++round) {
        check(eventually([&] {
                  return grid.json({"status", job}).at("tasks").at("succeeded") >= 60 * round;
              }),
              "progress");
        grid.await_copies(job, 2);
        for (const std::string& line : lines_of(grid.run({"results", job}).out)) shown.insert(line);
        TestGrid::Peer& lead = grid.lead();
        killed.insert(grid.path(lead.name));
        kill_now(lead);
    }
    check(grid.run({"wait", job}).exit == 0, "the job");
    for (const std::string& line : lines_of(grid.run({"results", job}).out)) shown.erase(line);

    std::map<std::string, std::string> last_start;
    unsigned restarted = 0;
    for (const std::string& line : lines_of(read_file(starts, 1 << 20))) {
        const std::string earlier = std::exchange(last_start[line.substr(0, line.find(' '))], line);
        if (!earlier.empty() && std::ranges::none_of(killed, [&](const std::string& folder) {
                return contains(earlier, folder + '/');
            }))
            ++restarted;
    }
    check(last_start.size() == tasks, "every task started");
    report("Three leads killed: tasks restarted, results lost",
           fmt::format("{} and {}", restarted, shown.size()), "goal 0 and 0",
           restarted == 0 && shown.empty());
}

} // namespace

void failover() {
    time_to_next_job("kill -9 of the lead", SIGKILL, 1);
    time_to_next_job("A frozen lead", SIGSTOP, 5);
    time_to_two_copies();
    time_to_rebuild_deleted_state();
    time_to_next_job_at_new_address();
    three_leads();
}

void overload() {
    TestGrid grid;
    grid.start_ups(3);
    std::list<Child> spinners;
    for (unsigned count = 4 * std::thread::hardware_concurrency(); count > 0; --count)
        spinners.emplace_back(Words{"sh", "-c", "while :; do :; done"});
    for (double seconds = 0; seconds < 600;)
        seconds += time_of([&] {
            check(grid.run({"submit", "--wait", "--range", "1..200", "--", "echo", "{}"}).out ==
                      numbers(200),
                  "a job");
            std::this_thread::sleep_for(2s);
        });
    std::size_t alarms = 0;
    for (const auto& peer : grid.peers())
        for (const std::string& line : lines_of(peer.process->err()))
            if (contains(line, "warning: lost") ||
                (contains(line, "leading") && !contains(line, "epoch 1")))
                ++alarms;
    report("False losses in 10 minutes, 4 busy processes a core", std::to_string(alarms), "goal 0",
           alarms == 0);
}

} // namespace peergrid::bench
