// How jobs explain themselves, and carry on without being watched.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "submit and status say at once that no worker fits") {
    start_ups(1, {"--cpus", "8"});
    const Ended ended =
        run({"submit", "--cpus", "64", "--resource", "seats=2", "--where", "rack=b", "--", "true"});
    CHECK(contains(ended.err, "--where 'rack=b' matches none"));
    start("half", {"worker", "--cpus", "8", "--label", "rack=b"});
    await_peers(2);
    CHECK(eventually([&] {
        return contains(
            run({"status", "last"}).out,
            "needs 64 cpus and seats=2, and the largest matching worker has 8 cpus and seats=0");
    }));
    start("whole", {"worker", "--cpus", "64", "--label", "rack=b", "--resource", "seats=2"});
    CHECK(run({"wait", "last"}).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "status groups failures by cause") {
    start_seven();
    run({"submit", "--wait", "--range", "1..100", "--shell",
         "[ {} -gt 3 ] || { echo KeyError: {} >&2; exit 1; }; echo at line {} >&2; echo OSError: "
         "no file{} >&2; exit 1"});
    const auto causes = json({"status", "last"}).at("failures");
    REQUIRE(causes.size() == 2);
    CHECK(std::pair(causes[0].at("count"), causes[0].at("stderr")) ==
          std::pair<nlohmann::json, nlohmann::json>(97, "OSError: no file4"));
    CHECK(causes[1].at("count") == 3);
    const std::string text = run({"status", "last"}).out;
    CHECK(contains(text, "97 tasks: exit code 1\n"));
    CHECK(contains(text, "such as task 4: OSError: no file4\n"));
    CHECK_FALSE(contains(text, "file5"));

    const auto causes_of = [&](const std::string& lines) {
        run({"submit", "--wait", "--lines", "-", "--shell", "printf {} >&2; exit 1"}, lines);
        Words found;
        for (const auto& cause : json({"status", "last"}).value("failures", nlohmann::json()))
            found.push_back(cause.at("count").dump() + ' ' + cause.at("stderr").get<std::string>());
        return found;
    };
    CHECK(causes_of("out of memory\ncat: a: No such file\n\\033[31mout of memory\\033[0m\ncat: b: "
                    "No such file\nbad\n") ==
          Words{"2 out of memory", "2 cat: a: No such file", "1 bad"});
    CHECK(causes_of("no a\nno b\nno c\nno d\nno e\nno f\nno g\nno h\n") == Words{"8 no a"});
}

TEST_CASE_FIXTURE(TestGrid, "what one worker lacks costs no task an attempt") {
    write("bin/tool", "#!/bin/sh\necho ran\n");
    write("script", "#!/usr/bin/env tool\n");
    start_ups(1, {"--cpus", "1"});
    for (const char* name : {"has-1", "has-2"})
        start(name, {"worker", "--cpus", "1"},
              {"env", "PATH=" + path("bin").native() + ":/usr/bin:/bin"});
    await_peers(3);
    for (const Words& work :
         {Words{"--", "tool"}, {"--shell", "tool {} > /dev/null"}, {"--", "./script"}}) {
        CHECK(run(Words{"submit", "--wait", "--range", "1..30"} + work).exit == 0);
        for (const auto& task : results("last")) CHECK(task.at("attempts") == 1);
    }
    const Ended nowhere = run({"submit", "--wait", "--range", "1..30", "--", "/no/such/tool"});
    check_refused(nowhere, 1, "/no/such/tool: No such file");
    CHECK(contains(nowhere.err, " on " + json({"peers"}).at(0).at("host").get<std::string>()));

    // Here something did run, or the row is to blame.
    run({"submit", "--wait", "--shell", "echo ran >> " + path("once").native() + "; absent"});
    CHECK(read_file(path("once"), 100) == "ran\n");
    run({"submit", "--wait", "--sweep", "p=absent,true", "--shell", "{p}"});
    CHECK(json({"status", "last"}).at("tasks").at("succeeded") == 1);
}

TEST_CASE_FIXTURE(TestGrid, "logs shows a task while it runs, and follows it through a failover") {
    start_seven();
    const std::string job =
        submit({"--shell", "echo one; echo err >&2; " + until_exists(path("go")) + "; seq 500000"});
    const auto following = launch({"logs", job, "1", "--follow"});
    REQUIRE(eventually([&] { return following->out() == "one\n" && following->err() == "err\n"; }));
    const Ended so_far = run({"logs", job, "1"});
    check_prints(so_far, "one\n");
    CHECK(so_far.err == "err\npeergrid: task 1 is running\n");

    kill_now(lead());
    write("go", "");
    const std::string all = following->wait().out;
    CHECK(lines_of(all).size() == 500'001);
    CHECK((all == run({"results", job}).out));
    CHECK((all == run({"logs", job, "1"}).out));
    check_refused(run({"logs", job, "2"}), 2, "has no task 2");

    const std::string call =
        submit({"--lines", "-", "--lib", test_library, "--call", "misbehave"}, "hang");
    CHECK(eventually([&] { return run({"logs", call, "1"}).err.starts_with("hanging\n"); }));
}

TEST_CASE_FIXTURE(TestGrid, "retries, and a second attempt for a task that hangs") {
    start_seven();
    check_prints(run({"submit", "--wait", "--retries", "2", "--shell",
                      "echo $PEERGRID_ATTEMPT; [ $PEERGRID_ATTEMPT = 3 ]"}),
                 "3\n");
    const std::string pids = write("pids", "");
    check_prints(
        run({"submit", "--wait", "--speculate", "--range", "1..4", "--shell",
             "[ {}$PEERGRID_ATTEMPT != 41 ] || { echo $$ > " + pids + "; sleep 600; }; echo {}"}),
        "1\n2\n3\n4\n");
    CHECK(all_end(await_lines(pids, 1)));
}

TEST_CASE_FIXTURE(TestGrid, "cancel leaves no descendant") {
    start_ups(1);
    const std::string pids = write("pids", "");
    const std::string job = submit(
        {"--shell", "exec >> " + pids + "; sleep 999 & echo $!; setsid sleep 999 & echo $!; wait"});
    const Words started = await_lines(pids, 2);
    run({"cancel", job});
    CHECK(all_end(started));
}

TEST_CASE_FIXTURE(TestGrid, "down --drain lets running tasks finish once, and starts none") {
    start_seven();
    const std::string started = write("started", "");
    const std::string job = submit(
        {"--range", "1..5", "--shell", "echo {} >> " + started + "; " + until_exists(path("go"))});
    await_lines(started, 2);
    const auto down = launch({"down", "--drain"});
    REQUIRE(eventually([&] {
        return std::ranges::all_of(json({"peers"}),
                                   [](const auto& peer) { return peer.at("draining") == true; });
    }));
    write("go", "");
    CHECK(down->wait().exit == 0);
    for (const Peer& peer : peers()) CHECK(peer.process->wait().exit == 0);
    CHECK(await_lines(started, 2).size() == 2);

    start_seven();
    CHECK(run({"wait", job}).exit == 0);
    CHECK(await_lines(started, 5).size() == 5);
}

TEST_CASE_FIXTURE(TestGrid, "a worker stops at the end of its --lifetime") {
    start_ups(1);
    CHECK(start("brief", {"worker", "--lifetime", "1s"}).wait().exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "memory and disk level off over rounds of a million tasks") {
    start_ups(2, {"--cpus", "1"});
    const auto footprint = [&] {
        std::pair<std::uint64_t, std::uint64_t> total;
        for (const Peer& peer : peers()) {
            total.first +=
                static_cast<std::uint64_t>(1e6 * megabytes(peer.process->pid(), "VmRSS"));
            total.second += bytes_in(path(peer.name));
        }
        return total;
    };
    std::vector<std::pair<std::uint64_t, std::uint64_t>> after;
    for (int round = 0; round < 5; ++round) {
        const std::string job =
            submit({"--range", "1..1000000", "--lib", test_library, "--call", "identity"});
        REQUIRE(run({"wait", job}).exit == 0);
        REQUIRE(run({"forget", job}).exit == 0);
        REQUIRE(eventually([&] { return footprint().second < (8 << 20); })); // it is freed in steps
        after.push_back(footprint());
    }
    // One round's results take about 30 MB on each of the two disks.
    if (!is_sanitized) CHECK(after[4].first < after[1].first + (8 << 20));
    CHECK(after[4].second < after[1].second + (8 << 20));
}

TEST_CASE_FIXTURE(TestGrid, "every command's help has an example, and fits 80 columns") {
    std::size_t commands = 0;
    for (const std::string& line : lines_of(run({"--help"}).out)) {
        if (!line.starts_with("  ") || std::islower(line[2]) == 0) continue;
        const std::string command = line.substr(2, line.find(' ', 2) - 2);
        const std::string help = run({command, "--help"}).out;
        CHECK_MESSAGE(contains(help.substr(help.find("Example:")), "peergrid " + command), command);
        for (const std::string& text : lines_of(help)) CHECK_MESSAGE(text.size() <= 80, text);
        ++commands;
    }
    CHECK(commands >= 18);
}
