// Jobs on the demo's seven processes.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "a job's life, with its exit codes") {
    start_seven();
    const std::string job =
        submit({"--range", "1..3", "--shell",
                "echo out{}; echo err >&2; [ {} != 2 ] || [ -e " + path("mended").native() +
                    " ] || exit 7; [ {} != 3 ] || " + until_exists(path("go"))});
    REQUIRE(eventually([&] {
        const auto tasks = json({"status", job}).at("tasks");
        return tasks.at("running") == 1 && tasks.at("failed") == 1 && tasks.at("succeeded") == 1;
    }));
    CHECK(json({"status", job}).at("copies") == 2);
    const Ended early = run({"results", job});
    CHECK(std::tuple(early.exit, early.out) == std::tuple(4, "out1\n"));
    CHECK(contains(early.err, "left out 2 of 3 tasks"));
    check_refused(run({"forget", job}), 2, "has not ended");

    CHECK(run({"cancel", job}).exit == 0);
    CHECK(run({"wait", job}).exit == 1);
    CHECK(json({"status", job}).at("reason") == "task 2 failed: exit code 7");
    const auto tasks = results(job);
    REQUIRE(tasks.size() == 3);
    CHECK(tasks[1].at("row") == 2);
    CHECK(tasks[1].at("exit") == 7);
    CHECK(tasks[1].at("stderr") == "err\n");
    CHECK(tasks[2].at("state") == "cancelled");
    CHECK(json({"jobs"}).at(0).at("state") == "cancelled");

    write("mended", "");
    write("go", "");
    CHECK(run({"retry", job}).exit == 0);
    CHECK(run({"wait", job}).exit == 0);
    check_prints(run({"results", job}), "out1\nout2\nout3\n");
    check_prints(run({"forget", job}), "");
    check_refused(run({"status", job}), 2, "no such job");
    check_refused(run({"results", "main-00000000"}), 2, "no such job: main-00000000");
}

TEST_CASE_FIXTURE(TestGrid, "Ctrl-C of wait leaves the job running") {
    start_ups(1);
    const std::string job = submit({"--shell", until_exists(path("go"))});
    const auto waiting = launch({"wait", job});
    REQUIRE(eventually([&] {
        const std::string status = read_file(fmt::format("/proc/{}/status", waiting->pid()), 10000);
        return (std::stoull(status.substr(status.find("SigCgt:") + 7), nullptr, 16) >>
                    (SIGINT - 1) &
                1) != 0;
    }));
    waiting->signal(SIGINT);
    CHECK(waiting->wait().exit == 130);
    write("go", "");
    CHECK(run({"wait", job}).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "a task gets an empty folder and a plain environment") {
    start("up", {"up", "--cpus", "1", "--listen", "127.0.0.1:0"}, {"env", "SECRET=1"});
    await_peers(1);
    const Ended ended = run({"submit", "--wait", "--range", "1..2", "--env", "GIVEN=a b", "--shell",
                             "echo [$(find . $TMPDIR -mindepth 1)$SECRET$PEERGRID_HOME] $GIVEN "
                             "$PEERGRID_TASK $PEERGRID_ATTEMPT; touch left $TMPDIR/left"});
    check_prints(ended, "[] a b 1 1\n[] a b 2 1\n");
    CHECK(contains(ended.err, "the job has one copy"));
    write("tool", "#!/bin/sh\necho shipped $1\n");
    check_prints(run({"submit", "--wait", "--", "./tool", "x"}), "shipped x\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "a library is stored on both caches, once, and a rebuilt one is new code") {
    start_seven();
    const auto chunks = [&](const std::string& peer) {
        std::map<fs::path, fs::file_time_type> files;
        for (const auto& entry : fs::directory_iterator(path(peer) / "chunks"))
            files[entry.path().filename()] = entry.last_write_time();
        return files;
    };
    fs::copy(test_library, path("lib.so"));
    const Words job{"--range", "1..2000", "--lib", "lib.so", "--call", "identity"};
    const std::string first = submit(job);
    const auto stored = std::pair(chunks("cache-1"), chunks("cache-2"));
    CHECK((stored.first.size() == 1 || is_sanitized)); // which makes it several chunks long
    CHECK(stored.second.size() == stored.first.size());
    CHECK(run({"wait", first}).exit == 0);
    CHECK(run(Words{"submit", "--wait"} + job).exit == 0);
    CHECK(stored == std::pair(chunks("cache-1"), chunks("cache-2")));

    fs::copy(sum_library, path("lib.so"), fs::copy_options::overwrite_existing);
    check_prints(run({"submit", "--wait", "--rows", "jsonl:-", "--lib", "lib.so", "--call", "add"},
                     R"({"first":1,"last":4})"),
                 "10\n");
}

TEST_CASE_FIXTURE(TestGrid, "a malformed row, far into a file, leaves no job and no rows") {
    start_ups(2);
    std::string rows;
    for (int row = 0; row < 100'000; ++row)
        rows += "\"a row that is stored before the bad one is read\"\n";
    check_refused(run({"submit", "--rows", "jsonl:-", "--", "true"}, rows + "oops\n"), 2,
                  "line 100001");
    CHECK(json({"jobs"}).empty());
    run({"down"});
    CHECK(fs::file_size(path("up-1/jobs.db")) < 100'000);
}

TEST_CASE_FIXTURE(TestGrid, "a killed worker's task dies with it, and runs again") {
    start_seven({"--no-promote"});
    const std::string pids = write("pids", "");
    const std::string job =
        submit({"--range", "1..2", "--shell",
                "setsid sleep 600 & echo $! >> " + pids + "; " + until_exists(path("go"))});
    const Words started = await_lines(pids, 2);
    for (Peer* worker : playing("worker")) kill_now(*worker);
    CHECK(all_end(started));
    write("go", "");
    start("worker-3", {"worker", "--no-promote"});
    CHECK(run({"wait", job}).exit == 0);
    for (const auto& task : results(job)) CHECK(task.at("attempts") == 2);
}

TEST_CASE_FIXTURE(TestGrid, "many large results at once pass through one link") {
    start("monitor", {"up", "--cpus", "1", "--listen", "127.0.0.1:0"});
    await_peers(1);
    start("wide", {"worker", "--cpus", "24", "--no-promote"});
    await_peers(2);
    const std::string pids = write("pids", "");
    const std::string job = submit(
        {"--range", "1..25", "--shell",
         "echo $$ >> " + pids + "; " + until_exists(path("go")) + "; yes | head -c 12000000"});
    const Words started = await_lines(pids, 25);
    kill_now(peers().front());
    write("go", "");
    REQUIRE(eventually([&] {
        return std::ranges::none_of(
            started, [](const std::string& pid) { return is_running(std::stoi(pid)); });
    }));
    start("monitor", {"up"});
    CHECK(run({"wait", job}).exit == 0);
    CHECK(lines_of(read_file(pids, 1000)).size() == 26);
}
