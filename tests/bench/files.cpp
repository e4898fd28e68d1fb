// Files in and out, on the demo's seven processes.
#include <future>

#include <unistd.h>

#include "bench.hpp"

namespace peergrid::bench {
namespace {

std::string checked_shell(const TestGrid& grid, const std::string& script) {
    const Ended ended = grid.shell(script);
    check(ended.exit == 0, ended.err);
    return ended.out;
}

// Files are made a moment before they are timed, and their writing must not be timed with them.
void make(const TestGrid& grid, const std::string& script) {
    checked_shell(grid, script + "; sync");
}

double seconds_of(const TestGrid& grid, const std::string& script, const std::string& expected) {
    std::string out;
    const double seconds = time_of([&] { out = checked_shell(grid, script); });
    check(out == expected, script);
    return seconds;
}

std::uint64_t bytes_written(TestGrid& grid) {
    std::uint64_t bytes = 0;
    for (const auto& peer : grid.peers()) {
        const std::string io = read_setting(fmt::format("/proc/{}/io", peer.process->pid()));
        bytes += std::stoul(io.substr(io.find("wchar:") + 6));
    }
    return bytes;
}

void one_large_input(bool with_rivals) {
    const std::string job = "peergrid submit --wait --range 1..2 --input data --shell ";
    std::vector<double> ours;
    std::vector<double> floors;
    std::vector<double> agains;
    std::uint64_t moved = 0;
    for (int round = 0; round < 3; ++round) {
        TestGrid grid;
        grid.start_seven();
        make(grid, "head -c 1G /dev/urandom > data");
        floors.push_back(transfer_floor(grid.path("data")));
        sync();
        ours.push_back(seconds_of(grid, job + "'cat data > /dev/null; stat -c %s data'",
                                  "1073741824\n1073741824\n"));
        const auto tasks = grid.results("last");
        check(tasks.at(0).at("peer") != tasks.at(1).at("peer"), "two workers");
        const std::uint64_t before = bytes_written(grid);
        agains.push_back(seconds_of(grid, job + "'stat -c %s data'", "1073741824\n1073741824\n"));
        moved = std::max(moved, bytes_written(grid) - before);
        check(grid.shell(job + "'cksum < data'").out ==
                  grid.shell("cksum < data; cksum < data").out,
              "the input");
    }
    report(
        fmt::format("1 GiB to two workers: {:.1f} s, floor {:.1f} s", median(ours), median(floors)),
        fmt::format("{:.2f}x", median(ours) / median(floors)), "goal 1.5x",
        median(ours) <= 1.5 * median(floors));
    if (with_rivals)
        report("  TaskVine", fmt::format("{:.1f} s", rival("taskvine", "large-input")));
    report(fmt::format("The same again, to its end, writing {} KiB", moved / 1024),
           fmt::format("{:.0f} ms", 1000 * median(agains)), "goal 100 ms, and no chunk",
           median(agains) <= 0.1 && moved < (4 << 20));
}

void small_files(const TestGrid& grid, bool with_rivals) {
    constexpr int count = 2000;
    make(grid, fmt::format("mkdir in; head -c {} /dev/urandom | split -b 4096 -d -a 4 - in/",
                           count * 4096));
    const double rate = count / median_of(3, [&] {
                            make(grid, "rm -rf out");
                            const double seconds =
                                seconds_of(grid,
                                           "peergrid submit --wait --range 0000..1999 --input "
                                           "in/{} --into out --flat -- cp in/{} {}",
                                           "");
                            checked_shell(grid, "diff -r in out");
                            return seconds;
                        });
    report("2,000 tasks with 4 KB in and out, fetched", fmt::format("{:.0f} /s", rate));
    if (!with_rivals) return;
    const double vine = rival("taskvine", "files");
    report(fmt::format("  against TaskVine, {:.0f} /s", vine), fmt::format("{:.1f}x", rate / vine),
           "goal 2x", rate >= 2 * vine);
}

void large_folder() {
    std::vector<double> ours;
    std::vector<double> tars;
    for (int round = 0; round < 3; ++round) {
        TestGrid grid;
        grid.start_seven();
        make(grid, "mkdir copy; for d in $(seq 100); do mkdir -p tree/$d; "
                   "head -c 1000000 /dev/urandom | split -b 2000 -a 3 - tree/$d/; done");
        tars.push_back(seconds_of(grid, "tar c tree | tar x -C copy", ""));
        sync();
        ours.push_back(seconds_of(
            grid, "peergrid submit --wait --input tree --shell 'find tree -type f | wc -l'",
            "50000\n"));
    }
    report(
        fmt::format("A folder of 50,000 files: {:.2f} s, tar {:.2f} s", median(ours), median(tars)),
        fmt::format("{:.2f}x", median(ours) / median(tars)), "goal 3x",
        median(ours) <= 3 * median(tars));
}

// By the difference between a long job and a short one, which leaves out the submission.
void measure_shared_tree() {
    constexpr int task_count = 4000;
    TestGrid grid;
    grid.start_seven();
    make(grid, "for d in $(seq 100); do mkdir -p tree/$d; "
               "head -c 20000 /dev/urandom | split -b 100 -a 3 - tree/$d/; done");
    const auto time_job = [&](int count, const char* options) {
        return median_of(5, [&] {
            return seconds_of(
                grid,
                fmt::format("peergrid submit --wait --range 1..{} {} -- true", count, options), "");
        });
    };
    const double short_seconds = time_job(100, "--input tree");
    const double shared_seconds = time_job(100 + task_count, "--input tree") - short_seconds;
    const double plain_short_seconds = time_job(100, "");
    const double plain_seconds = time_job(100 + task_count, "") - plain_short_seconds;
    report(fmt::format("A task that shares 20,000 files: {:.2f} ms, without them {:.2f} ms",
                       1000 * shared_seconds / task_count, 1000 * plain_seconds / task_count),
           fmt::format("{:.2f}x", shared_seconds / plain_seconds), "goal 2x",
           shared_seconds <= 2 * plain_seconds);
    report("  100 such tasks with their submission, and without the files",
           fmt::format("{:.0f}, {:.0f} ms", 1000 * short_seconds, 1000 * plain_short_seconds));
}

void huge_file() {
    TestGrid grid;
    grid.start_seven();
    make(grid,
         "openssl enc -aes-128-ctr -K 00 -iv 00 < /dev/zero 2> /dev/null | head -c 5G > data");
    const Grid client = grid.connect();
    std::vector<double> small_jobs;
    auto passing = std::async(std::launch::async, [&] {
        return measure(grid, {"submit", "--wait", "--input", "data", "--into", "out", "--shell",
                              "tail -c +2 data > copy"});
    });
    while (passing.wait_for(100ms) != std::future_status::ready) {
        small_jobs.push_back(time_of([&] {
            check(client.submit(Program{{"true"}}).wait().state == State::succeeded, "true");
        }));
    }
    double megabytes = passing.get().megabytes;
    checked_shell(grid, "tail -c +2 data | cmp - out/1/copy");
    for (const auto& peer : grid.peers())
        megabytes = std::max(megabytes, harness::megabytes(peer.process->pid(), "VmHWM"));
    report("5 GiB in and out: the largest peer or client", fmt::format("{:.0f} MB", megabytes),
           "goal 128 MB", megabytes < 128);
    report("  a small job meanwhile, median and worst",
           fmt::format("{:.0f}, {:.0f} ms", 1000 * median(small_jobs),
                       1000 * std::ranges::max(small_jobs)));
}

} // namespace

void files(bool with_rivals) {
    one_large_input(with_rivals);
    {
        TestGrid grid;
        grid.start_seven();
        small_files(grid, with_rivals);
    }
    large_folder();
    measure_shared_tree();
    huge_file();
}

} // namespace peergrid::bench
