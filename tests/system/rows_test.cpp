// A row reaches its task as it was written, or is refused before any task starts.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;
using namespace std::string_literals;

TEST_CASE_FIXTURE(TestGrid, "tables that Python's csv module writes reach the tasks unchanged") {
    write("tables.py", R"(
import csv, random, subprocess
for seed in range(30):
    draw = random.Random(seed)
    pieces = ['a', 'b c', '007', '"', ',', ';', '\t', '\n', '\r\n', ' ', '\\', 'é', '$x']
    names = [f'c{index}' for index in range(draw.randint(1, 3))]
    rows = [['x' + ''.join(draw.choices(pieces, k=3)) for _ in names] for _ in range(20)]
    rows = [[cell[::draw.choice([1, -1])] for cell in row] for row in rows]
    path, dialect = draw.choice([('t.csv', 'excel'), ('t.tsv', 'excel-tab')])
    with open(path, 'w', newline='', encoding='utf-8') as file:
        csv.writer(file, dialect).writerows([names, *rows])
    command = ['peergrid', 'run', '--rows', path, '--', 'printf', r'%s\0', *['{%s}' % name for name in names]]
    assert subprocess.check_output(command).decode().split('\0')[:-1] == sum(rows, []), seed
print('equal')
)");
    check_prints(shell("python3 tables.py"), "equal\n");
}

TEST_CASE_FIXTURE(TestGrid, "NaN and the infinities in JSON Lines are numbers") {
    const std::string rows = "{\"a\": NaN, \"b\": [-Infinity, \"NaN\\\" NaN\"], \"c\": -0}\n";
    check_prints(run({"run", "--rows", "jsonl:-", "--", "echo", "{a}", "{b}", "{c}"}, rows),
                 "NaN [-Infinity,\"NaN\\\" NaN\"] -0\n");
    const auto task = nlohmann::json::parse(
        run({"run", "--json", "--rows", "jsonl:-", "--lib", test_library, "--call", "identity"},
            "Infinity\n")
            .out);
    CHECK(task.at("row") == "Infinity");
    CHECK(contains(task.at("error"), "does not fit"));
}

TEST_CASE_FIXTURE(TestGrid, "a printed row has a number only if it prints as typed") {
    const Words tasks = lines_of(
        run({"run", "--json", "--sweep", "v=3.1,3.10,1e3,-0,12", "--rows", "jsonl:-", "--", "true"},
            "{\"w\":1.50}")
            .out);
    const Words values{"3.1", "\"3.10\"", "\"1e3\"", "\"-0\"", "12"};
    REQUIRE(tasks.size() == values.size());
    for (std::size_t index = 0; index < values.size(); ++index)
        CHECK(contains(tasks[index], "\"row\":{\"v\":" + values[index] + ",\"w\":1.50}"));
    check_prints(run({"run", "--sweep", "v=3.10", "--lib", test_library, "--call", "echo"}),
                 "{\"v\":3.1}\n");
}

TEST_CASE_FIXTURE(TestGrid, "a sweep's list may hold ranges") {
    CHECK(lines_of(run({"run", "--sweep", "c=1..22,X,Y", "--", "echo", "{c}"}).out).size() == 24);
    check_prints(run({"run", "--sweep", "c=../a,09..10,-1..0", "--", "echo", "{c}"}),
                 "../a\n09\n10\n-1\n0\n");
    check_refused(run({"run", "--sweep", "c=1..9999999999,X", "--", "true"}), 2,
                  "over 1000000 values");
    check_refused(run({"run", "--sweep", "c=0.1..0.5,1", "--", "true"}), 2, "is no range");
}

TEST_CASE_FIXTURE(TestGrid, "a list with NUL bytes needs -0") {
    for (const char* name : {"notes", "notes\nold", "second\r", " "}) write(name, "");
    const std::string list = "notes\nold\0second\r\0 \0"s;
    check_refused(run({"run", "--lines", "-", "--", "rm", "{}"}, list), 2, "Give -0");
    check_refused(run({"run", "--rows", "jsonl:-", "--", "rm", "{}"}, "\"notes\"\n\"a\\u0000\"\n"),
                  2, "line 2: its row holds a NUL");
    check_prints(run({"run", "-0", "--lines", "-", "--", "rm", "{}"}, list), "");
    check_prints(shell("ls"), "notes\n");
    check_refused(run({"run", "-0", "--range", "1..2", "--", "true"}), 2, "-0 goes with --lines");
}

TEST_CASE_FIXTURE(TestGrid, "a value is text in the script of sh -c and of --bash") {
    const std::string value = "$(touch x) `touch x`; 'it' \"so\" \\ *";
    for (const Words& work : std::vector<Words>{
             {"--", "sh", "-c", "printf '%s\\n' {}"},
             {"--", "env", "A=1", "/bin/bash", "-eo", "pipefail", "-c", "printf '%s\\n' \"{}\""},
             {"--", "sh", "-ec", "[ $0$1$# = ab1 ]; printf '%s\\n' '{}'", "a", "b"},
             {"--", "sh", "-c", "printf '%s\\n' \"$1\"", "sh", "{}"},
             {"--", "flock", "lock", "-c", "printf '%s\\n' {}"},
             {"--shell", "trap 'printf \"%s\\n\" {}' EXIT"},
             {"--shell", "trap 'printf \"%s\\n\" \"{}\"' EXIT"},
             {"--bash", "printf %s $'{}\\n'"},
             {"--bash", "[[ {} == *touch* ]] && cat <<< {}"}}) {
        INFO(work.back());
        check_prints(run(Words{"run", "--lines", "-"} + work, value), value + '\n');
    }
    for (const char* script :
         {"(({} > 1))", "[[ {} -gt 1 ]]", "echo $[{}]", "a=(1); echo ${a[{}]}", "s=a; echo ${s:{}}",
          "let n={}+1", "declare -i n={}", "for ((i = 0; i < {}; i++)); do :; done"})
        check_refused(run({"run", "--lines", "-", "--bash", script}, "a[$(touch x)]"), 1,
                      "is no integer");
    check_refused(run({"run", "--lines", "-", "--bash", "n={}; echo $((n))"}, "a[$(touch x)]"), 1,
                  "as a subscript");
    check_refused(run({"run", "--lines", "-", "--shell", "trap \"echo {}\" EXIT"}, value), 1,
                  "in single quotes");
    check_prints(run({"run", "--sweep", "f=a", "--", "echo", "sh", "-c", "d/{f}"}), "sh -c d/a\n");
    CHECK_FALSE(fs::exists(path("x")));
    check_refused(run({"run", "--range", "3..3", "--bash", "echo {1..{}}"}), 2,
                  "write $(seq 1 {})");
}

TEST_CASE_FIXTURE(TestGrid, "a file of commands runs with sh -c {}, as the hints say") {
    const std::string commands = "echo a/b | tr / -\necho c\n";
    for (const Words& work : {Words{"--", "{}"}, Words{"--shell", "{}"}})
        check_refused(run(Words{"run", "--lines", "-"} + work, commands), 1, "write -- bash -c {}");
    for (const char* shell : {"sh", "bash"})
        check_prints(run({"run", "--lines", "-", "--", shell, "-c", "{}"}, commands), "a-b\nc\n");
    check_refused(run({"run", "--lines", "-", "--", "sh", "-c", "{}"}, "touch x &> log"), 1,
                  "`bash -c`");
}

TEST_CASE_FIXTURE(TestGrid,
                  "a script that needs bash is refused by --shell, and runs with --bash") {
    check_refused(run({"run", "--shell", "echo a &> log"}), 2, "--bash");
    check_refused(run({"run", "--", "sh", "-c", "echo a &> log"}), 2, "--bash");
    CHECK_FALSE(fs::exists(path("log")));
    check_prints(run({"run", "--bash", "echo a &> log; cat log"}), "a\n");
    check_refused(run({"run", "--bash", "false | true"}), 1, "exit code 1");
}

TEST_CASE_FIXTURE(TestGrid, "text that is meant as a placeholder is refused, with the one to use") {
    const Words job{"run", "--sweep", "a=d/x.y", "--rows", write("t.csv", "p.value\naa\n")};
    for (const auto& [work, cause] : std::vector<std::pair<Words, std::string>>{
             {{"--", "echo", "{1}", "{2}"}, "write {a}"},
             {{"--", "echo", "{1/.}.out"}, "write {a/.}"},
             {{"--", "echo", "{%}"}, "no slot numbers"},
             {{"--shell", "echo \"{2}\""}, "write {p_value}"},
             {{"--output", "x", "--into", "{1}", "--", "true"}, "write {a}"},
             {{"--", "echo", "{p.value}"}, "write {p_value}"},
             {{"--", "echo", "--n={1}"}, "write {a}"},
             {{"--", "echo", "out/{1}.txt"}, "write {a}"}})
        check_refused(run(job + work), 2, cause);
    check_refused(run({"run", "--", "echo", ":::", "a"}), 2, "--sweep NAME=a,b");
    check_prints(run(job + Words{"--shell", "echo {p_value} {{1}} {a/.} | grep -E 'a{2}'"}),
                 "aa {1} x\n");
    check_prints(run(job + Words{"--", "echo", "a{2}", "{{1}}"}), "a{2} {1}\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "--cwd takes placeholders, and a missing directory fails its task alone") {
    shell("mkdir run1 run3 '{x}'");
    const Ended ended =
        run({"run", "--range", "1..3", "--cwd", "run{}", "--shell", "basename $PWD; touch here"});
    CHECK(ended.out == "run1\nrun3\n");
    CHECK(contains(ended.err, "task 2 failed: cannot enter the folder"));
    CHECK(fs::exists(path("run3/here")));
    check_refused(run({"run", "--range", "1..3", "--cwd", "{typo}", "--", "true"}), 2,
                  "unknown placeholder");
    check_prints(shell("cd '{x}'; echo .. | peergrid run --lines - --cwd {} -- ls run1"), "here\n");
}
