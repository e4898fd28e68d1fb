// Sweeps and tables in, tables out, and jobs by name.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const Words from_csv{"run", "--rows", "csv:-", "--"};

// Without the cells that differ from run to run.
std::string steady(const std::string& csv) {
    return Child({"sed", "-E", "s/,[0-9a-f]{12}(,[0-9.]+){3},/,/"}, {}, csv).wait().out;
}

} // namespace

TEST_CASE_FIXTURE(TestGrid, "sweeps multiply, and values stay as typed") {
    check_prints(run({"run", "--sweep", "lr=0.10,../x", "--sweep", "seed=09..10", "--", "echo",
                      "{lr}", "{seed}"}),
                 "0.10 09\n0.10 10\n../x 09\n../x 10\n");
    check_prints(run({"run", "--sweep", "a=1.5,007,true,123456789012345678901234", "--sweep",
                      "n=3..3", "--lib", test_library, "--call", "echo"}),
                 "{\"a\":1.5,\"n\":3}\n{\"a\":\"007\",\"n\":3}\n{\"a\":true,\"n\":3}\n{\"a\":"
                 "\"123456789012345678901234\",\"n\":3}\n");
    check_refused(run({"run", "--sweep", "a", "--", "true"}), 2, "is no sweep");
    check_refused(run({"run", "--sweep", "a=0.1..0.5", "--", "true"}), 2, "is no range");
    check_refused(run({"run", "--sweep", "a=1", "--sweep", "a=2", "--", "true"}), 2,
                  "a column 'a'");
}

TEST_CASE_FIXTURE(TestGrid, "a table as people save it gives the clean one's result") {
    for (const char* table :
         {"name,size\n\"a, b\",007\nc,\"1,5\"\n",
          "\xEF\xBB\xBFName;SIZE\r\na, b;007\r\n;\r\n\r\nc;1,5",
          " name \t size\ra, b\t007\rc\t1,5\r", "My runs, so far\n\nname;size\na, b;007\nc;1,5\n",
          "Runs,,\n,,\nname,size,\n\"a, b\",007,\nc,\"1,5\",\n",
          "name, size\n\"a, b\", 007\nc, \"1,5\"\n", "sep=;\nname;size\na, b;007\nc;1,5\n"}) {
        INFO(table);
        check_prints(run(from_csv + Words{"echo", "{name}|{size}"}, table), "a, b|007\nc|1,5\n");
    }
    check_prints(run(from_csv + Words{"echo", "{}"}, "text\n\"two\nlines \"\"quoted\"\"\"\n"),
                 "two\nlines \"quoted\"\n");
    check_prints(run(from_csv + Words{"echo", "{seed}"}, "Seeds to try\nseed\n1\n2\n"), "1\n2\n");
    check_prints(run(from_csv + Words{"echo", "{}"}, "# Exported: today\n# By: me\nname\nx\n"),
                 "x\n");
    check_prints(run(from_csv + Words{"echo", "{a}"}, "a,b\n"), "");
}

TEST_CASE_FIXTURE(TestGrid, "a bad or ambiguous table is refused, with the line and the cause") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"a,b\n1,2\n\n3,4,5\n", "line 4: the row has 3 cells, and the header has 2"},
        {"a,b\n1,\"2\n3,4\n", "line 2: a quote opens here"},
        {"a,a\n1,2\n", "line 1: the header has the name 'a' twice"},
        {"1,2\n3,4\n", "needs a header"},
        {"a,b\n\xE9,2\n", "line 2: it is not UTF-8"},
        {"x\n1,5\n2,5\n", "line 2"},
        {"name\nSmith, J\nDoe, J\n", "line 2: this could be the header below a title"},
        {"a,b;c\n1,2;3\n", "could be separated by"}};
    for (const auto& [table, cause] : cases)
        check_refused(run(from_csv + Words{"echo"}, table), 2, cause);
}

TEST_CASE_FIXTURE(TestGrid, "results as a table, in which no cell is a formula") {
    start_ups(1);
    const std::string job =
        submit({"--rows", "jsonl:-", "--shell", "echo {x}; [ {#} != 3 ]"},
               "{\"x\":-1.5}\n{\"x\":\"=cmd()\",\"@y\":\"a,\\\"b\"}\n{\"x\":\"-1+2\"}\n");
    CHECK(run({"wait", job}).exit == 1);
    const std::string header = "_task,_state,_attempts,_peer,_seconds,_cpu_seconds,_peak_memory,_"
                               "exit,_stdout,_stderr,_error\n";
    const std::string third = "3,failed,1,1,'-1+2,,exit code 1\n";
    CHECK(steady(run({"results", job, "--csv"}).out) ==
          "x,'@y," + header + "-1.5,,1,succeeded,1,0,-1.5,,\n" +
              "'=cmd(),\"a,\"\"b\",2,succeeded,1,0,'=cmd(),,\n'-1+2,," + third);
    CHECK(steady(run({"results", job, "--csv", "--failed"}).out) ==
          "x," + header + "'-1+2," + third);
    const std::string open = submit({"--sweep", "n=600", "--", "sleep", "{n}"});
    CHECK(run({"results", open, "--csv", "--failed"}).out == "n," + header);
    CHECK(run({"results", job, "--failed"}).out == "-1+2\n");
    CHECK(run({"results", job, "--tasks", "3,2..2"}).out == "=cmd()\n");
    check_refused(run({"results", job, "--tasks", "4"}), 2, "the job has 3 tasks");
    check_refused(run({"results", job, "--tasks", "1-2"}), 2, "as in 3,7..9");
}

TEST_CASE_FIXTURE(TestGrid, "a unique name, or last, serves as an ID") {
    start_ups(1);
    check_refused(run({"status", "last"}), 2, "has none stored");
    const std::string first = submit({"--name", "tuning", "--", "true"});
    const std::string huge =
        submit({"--sweep", "a=1..1000", "--sweep", "b=1..1000000", "--", "true"});
    CHECK(json({"status", "tuning"}).at("id") == first);
    CHECK(json({"status", "last"}).at("tasks").at("total") == 1'000'000'000);
    check_refused(run({"cancel", "last"}), 2, "not 'last'");
    CHECK(run({"cancel", huge}).exit == 0);
    std::ignore = submit({"--name", "tuning", "--", "true"});
    check_refused(run({"status", "tuning"}), 2, "2 jobs have the name");
    check_refused(run({"submit", "--name", "last", "--", "true"}), 2, "a job's name");
}
