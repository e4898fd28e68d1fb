// `peergrid run`: rows, placeholders, functions, and how tasks end.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "outputs come in task order, and nothing is left behind") {
    check_prints(
        run({"run", "-j", "3", "--range", "1..3", "--shell", "sleep 0.$((3 - {})); echo {}"}),
        "1\n2\n3\n");
    CHECK(fs::is_empty(path("")));
}

TEST_CASE_FIXTURE(TestGrid, "sources multiply, the last fastest") {
    check_prints(run({"run", "--rows", write("r.jsonl", "{\"a\":\"x\"}\n\n{\"a\":1.50}"), "--range",
                      "08..09", "--", "echo", "{#}:{a}:{value}"}),
                 "1:x:08\n2:x:09\n3:1.50:08\n4:1.50:09\n");
}

TEST_CASE_FIXTURE(TestGrid, "no rows is one task, and an empty source is none") {
    check_prints(run({"run", "--", "echo", "--json", "--"}), "--json --\n");
    check_prints(run({"run", "--lines", "-", "--", "echo", "{}"}, "\n\n"), "");
    check_prints(run({"run", "--range", "1..0", "--", "echo", "{}"}), "");
}

TEST_CASE_FIXTURE(TestGrid, "lists as people save them") {
    for (const char* list : {"a b\n\xE9\n",
                             "\xEF\xBB\xBF"
                             "a b\r\n\r\n\xE9",
                             "a b\r\xE9\r", "a b\n \t\n\xE9\n"})
        check_prints(run({"run", "--lines", "-", "--", "echo", "[{}]"}, list), "[a b]\n[\xE9]\n");
    check_refused(run({"run", "--lines", "-", "--", "echo"}, std::string("\xFF\xFE"
                                                                         "a\0\n\0",
                                                                         6)),
                  2, "UTF-16");
}

TEST_CASE_FIXTURE(TestGrid, "a value is one word, and never code") {
    const Words values{"two words", "it's \"so\"", "",   "$(touch x) `touch x`; touch x",
                       "a\nb",      "*",           "\\", "-n",
                       "{#}"};
    std::string rows;
    std::string once;
    for (const std::string& value : values) {
        rows += nlohmann::json(value).dump() + '\n';
        once += '[' + value + ']';
    }
    check_prints(run({"run", "--rows", "jsonl:-", "--", "printf", "[%s]", "{}"}, rows), once);
    for (const char* script :
         {"printf '[%s]' {}", "printf '[%s]' \"{}\"", "printf %s '[{}]'",
          "f() { printf '[%s]' {}; }; f # it's", "printf %s \"$(printf '[%s]' {})\"",
          "printf %s \"`printf '[%s]' {}`\"", "cat <<E | head -c -1\n[{}]\nE"}) {
        INFO(script);
        check_prints(run({"run", "--rows", "jsonl:-", "--shell", script}, rows), once);
    }
    check_refused(run({"run", "--lines", "-", "--shell", "echo $(({} + 1))"}, "a[$(touch x)]"), 1,
                  "is no integer");
    CHECK_FALSE(fs::exists(path("x")));
    check_prints(run({"run", "--range", "009..010", "--shell", "echo {} $(({} + 1))"}),
                 "009 10\n010 11\n");
}

TEST_CASE_FIXTURE(TestGrid, "a row that cannot be an argument fails alone") {
    const Ended ended =
        run({"run", "--lines", "-", "--", "echo", "{}"}, "a\n" + std::string(200'000, 'x') + "\nb");
    CHECK(ended.exit == 1);
    CHECK(ended.out == "a\nb\n");
    CHECK(contains(ended.err, "task 2 failed: its arguments are too long"));
}

TEST_CASE_FIXTURE(TestGrid, "a function that crashes, throws or exits fails alone") {
    Words rows(1000, "fine");
    rows[100] = "abort";
    rows[500] = "throw";
    rows[501] = "exit";
    rows[900] = "print";
    std::string list;
    for (const std::string& row : rows) list += row + '\n';
    const Ended ended =
        run({"run", "--json", "--lines", "-", "--lib", test_library, "--call", "misbehave"}, list);
    CHECK(ended.exit == 1);
    std::vector<nlohmann::json> tasks;
    for (const std::string& line : lines_of(ended.out))
        tasks.push_back(nlohmann::json::parse(line));
    REQUIRE(tasks.size() == 1000);
    CHECK(std::ranges::count_if(
              tasks, [](const auto& task) { return task.at("value") == task.at("row"); }) == 997);
    CHECK(tasks[100].at("error") == "killed by SIGABRT (Aborted)");
    CHECK(tasks[100].at("stderr") == "last words\n");
    CHECK(tasks[500].at("error") == "thrown on purpose");
    CHECK(tasks[501].at("error") == "it ended its process, with exit code 3");
    CHECK(tasks[900].at("stderr") == "printed\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "functions share a process, and a number that does not fit is an error") {
    check_prints(
        run({"run", "-j1", "--range", "1..3", "--lib", test_library, "--call", "count_calls"}),
        "1\n2\n3\n");
    const Words call{"run", "--lines", "-", "--lib", test_library, "--call", "identity"};
    check_prints(run(call, "12\n"), "12\n");
    check_refused(run(call, "2.5\n"), 1, "2.5 does not fit");
}

TEST_CASE_FIXTURE(TestGrid, "output is kept byte for byte") {
    const Ended large =
        run({"run", "--range", "1..3", "--", "head", "-c", "20000000", "/dev/zero"});
    CHECK(large.out.size() == 60'000'000);
    CHECK(large.out.find_first_not_of('\0') == std::string::npos);
    CHECK(nlohmann::json::parse(run({"run", "--json", "--", "printf", "\\377"}).out)
              .at("stdout_base64") == "/w==");
}

TEST_CASE_FIXTURE(TestGrid, "a program that cannot start is explained") {
    check_refused(run({"run", "--range", "1..50", "--", "no-such-program"}), 1,
                  "no program 'no-such-program' in its PATH");
    check_refused(run({"run", "--", write("dos", "#!/bin/sh\r\necho\r\n")}), 1, "CRLF");
    check_refused(run({"run", "--", write("odd", "#!/no/such/shell\n")}), 1,
                  "needs the interpreter /no/such/shell");
}

TEST_CASE_FIXTURE(TestGrid, "what a task leaves running ends with it") {
    CHECK(all_end(lines_of(run({"run", "--shell", "setsid sleep 600 & echo $!"}).out)));
    const Ended forked =
        run({"run", "--lines", "-", "--lib", test_library, "--call", "misbehave"}, "fork");
    CHECK(all_end({nlohmann::json::parse(forked.out)}));
}

TEST_CASE_FIXTURE(TestGrid, "Ctrl-C cancels, and even kill -9 leaves no task running") {
    for (const int signal : {SIGINT, SIGKILL}) {
        const std::string pids = write("pids", "");
        const auto running = launch({"run", "-j2", "--range", "1..9", "--shell",
                                     "setsid sleep 600 & echo $! >> pids; wait"});
        const Words started = await_lines(pids, 2);
        running->signal(signal);
        CHECK(running->wait().exit == 128 + signal);
        CHECK(all_end(started));
    }
}

TEST_CASE_FIXTURE(TestGrid, "a closed stdout cancels silently") {
    const Ended ended =
        Child({"sh", "-c", program + " run --range 1..100000000 -- echo {} | head -n 2"}, env())
            .wait();
    check_prints(ended, "1\n2\n");
    CHECK(ended.err.empty());
}

TEST_CASE_FIXTURE(TestGrid, "bad input is named, and nothing runs") {
    const Words touch{"--", "touch", "ran"};
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "give one thing to run"},
        {{"echo", "hi"}, "put -- before the program"},
        {Words{"--range", "1-5"} + touch, "'1-5' is no range"},
        {Words{"--range", "1..9000000", "--range", "1..9000000"} + touch,
         "more than 1000000000000 tasks"},
        {Words{"--lines", "absent"} + touch, "cannot read absent"},
        {Words{"--rows", write("bad.jsonl", "1\n{oops}\n")} + touch,
         "bad.jsonl, line 2: not valid JSON"},
        {Words{"--rows", write("uneven.jsonl", "{\"a\":1}\n{\"b\":1}\n")} + touch + Words{"{a}"},
         "line 2: unknown placeholder {a}"},
        {Words{"-j", "0"} + touch, "is no whole number from 1"},
        {{"--lib", write("text.so", "hello"), "--call", "f"}, "is not a function library"},
        {{"--lib", BUILD_DIR "/lib/libnot_tasks.so", "--call", "answer"},
         "marks no function with PEERGRID_TASK"},
        {{"--lib", sum_library, "--call", "sub"}, "has no function 'sub'; it has add"}};
    for (const auto& [arguments, cause] : cases)
        check_refused(run(Words{"run"} + arguments), 2, cause);
    CHECK_FALSE(fs::exists(path("ran")));
}

TEST_CASE_FIXTURE(TestGrid, "a task that is stopped may clean up, but not linger") {
    const std::string pids = write("pids", "");
    const auto running =
        launch({"run", "--shell",
                "trap 'touch cleaned' TERM; echo $$ >> pids; while :; do sleep 600 & wait; done"});
    const Words started = await_lines(pids, 1);
    running->signal(SIGINT);
    CHECK(running->wait().exit == 130);
    CHECK(fs::exists(path("cleaned")));
    CHECK(all_end(started));
}
