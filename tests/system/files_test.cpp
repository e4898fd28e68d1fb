// Files into tasks, and out of them.
#include <cstring>

#include <elf.h>

#include "../support/checks.hpp"
#include "../support/test_tasks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid,
                  "folders go in and come out with their modes, links and empty folders") {
    start_seven();
    // A small tree travels inside the result, a larger is copied, and a large one is linked.
    for (const char* size : {"10", "2000000", "40000000"}) {
        INFO(size);
        check_prints(shell(fmt::format(R"(
            rm -rf in out; mkdir -p in/empty 'in/a b/c'; head -c {} /dev/urandom > 'in/a b/c/data'
            printf x > in/tool; : > in/nothing; ln -s 'a b/c/data' in/link; chmod 751 in/tool; chmod 710 in/empty
            peergrid submit --wait --input in --into out --shell 'cp -a in copy; chmod -R u+w copy'
            list() {{ (cd $1; find . -printf '%p %y %m %l\n' | sort); }}
            list in > before; list out/1/copy | cmp - before; diff -r in out/1/copy; ls out/1)",
                                       size)),
                     "copy\n");
    }
}

TEST_CASE_FIXTURE(TestGrid, "a task's own input is writable, and only what it changes comes back") {
    start_ups(1, {"--cpus", "1"});
    write("d/a.txt", "a\n");
    write("d/b.txt", std::string(100'000, 'b'));
    write("d/c.txt", "c\n");
    write("shared", "s\n");
    check_prints(
        shell(
            R"(ls d/* | peergrid submit --wait --lines - --sweep n=1,2 --input {value} --input shared \
            --into 'out/{#}' --shell 'find . -type f | sort | xargs; [ {#} != 3 ] || echo more >> {value}'
        find out -type f -printf '%p %s\n')"),
        "./d/a.txt ./shared\n./d/a.txt ./shared\n./d/b.txt ./shared\n./d/b.txt ./shared\n"
        "./d/c.txt ./shared\n./d/c.txt ./shared\nout/3/d/b.txt 100005\n");
}

TEST_CASE_FIXTURE(TestGrid, "--output narrows, and --into and --flat place") {
    const std::string work =
        " --shell 'mkdir -p x/y; echo {} | tee x/y/deep.csv {/.}.png junk > /dev/null'";
    const auto files = [&](const std::string& options) {
        return shell("rm -rf o; printf 'p/a.txt\\np/[b].txt' | peergrid run --lines - " + options +
                     work + "; find o -type f | LC_ALL=C sort | xargs");
    };
    check_prints(files("--output '{/.}.png' --into o"), "o/1/a.png o/2/[b].png\n");
    check_prints(files("--output '**/*.csv' --output junk --into 'o/{/.}'"),
                 "o/[b]/junk o/[b]/x/y/deep.csv o/a/junk o/a/x/y/deep.csv\n");
    check_prints(files("--output '*.png' --into o --flat"), "o/[b].png o/a.png\n");
    check_refused(files("--output '*.jpg'"), 1, "--output '*.jpg' matches nothing");
    check_prints(
        shell(
            "peergrid run --range 1..10 --output f --shell 'touch f'; ls main-* | sed -n '1p;$p'"),
        "01\n10\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "fetching never overwrites a file that differs, nor writes outside its folder") {
    start_ups(1);
    const std::string job = submit({"--sweep", "v=ok,../../up,/abs", "--shell",
                                    "mkdir d; seq 500000 > d/big; echo {#} > small"});
    run({"wait", job});
    for (int time = 0; time < 2; ++time) CHECK(run({"results", job, "--into", "o"}).exit == 0);
    write("o/2/small", "mine");
    check_refused(run({"results", job, "--into", "o"}), 2, "o/2/small exists and differs");
    CHECK(read_file(path("o/2/small"), 10) == "mine");
    check_refused(run({"results", job, "--into", "flat", "--flat"}), 2,
                  "flat/small exists and differs from task 2's");

    check_refused(run({"results", job, "--into", "a/b/{v}"}), 2, "outside a/b/");
    shell("mkdir -p trap/1 elsewhere; ln -s ../../elsewhere trap/1/d");
    check_refused(run({"results", job, "--into", "trap", "--tasks", "1"}), 2,
                  "cannot write trap/1/d");
    check_prints(shell("find a elsewhere -type f | sort"), "a/b/ok/d/big\na/b/ok/small\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "tasks and fetches may share a folder, and a bad one is refused at once") {
    start_ups(1, {"--cpus", "2"});
    check_prints(run({"submit", "--wait", "--range", "1..3", "--flat", "--into", "all", "--shell",
                      "mkdir z; head -c 9000000 /dev/urandom > z/{}; chmod 555 z"}),
                 "");
    CHECK(shell("stat -c %a all/z; ls all/z").out == "755\n1\n2\n3\n");

    const std::string fetch = "peergrid results last --flat --into twice";
    CHECK(shell(fmt::format("{0} & {0} && wait $! && diff -r all twice && echo same", fetch)).out ==
          "same\n");

    check_refused(run({"submit", "--wait", "--into", "all/z/1/{#}", "--", "true"}), 2,
                  "all/z/1: Not a directory");
}

TEST_CASE_FIXTURE(TestGrid, "files are fetched as each task ends") {
    const auto running =
        launch({"run", "-j2", "--range", "1..2", "--output", "f", "--into", "o", "--shell",
                "touch f; [ {} = 2 ] || " + until_exists(path("o/2/f"))});
    CHECK(running->wait().exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "one job's files feed the next, and stay while that needs them") {
    start_seven();
    const std::string first = submit({"--name", "first", "--range", "1..12", "--shell",
                                      until_exists(path("go")) + "; seq $(({} * 3000)) > part"});
    const std::string second =
        submit({"--input-job", "first", "--shell",
                fmt::format("ls {0} | head -1; cat {0}/*/part | wc -l; ", first) +
                    until_exists(path("end"))});
    write("go", "");
    run({"wait", first});
    check_refused(run({"forget", first}), 2, "takes the files of");
    write("end", "");
    run({"wait", second});
    check_prints(run({"results", second}), "01\n234000\n");
    check_prints(run({"forget", first}), "");
    CHECK(eventually([&] {
        return fs::is_empty(path("cache-1/chunks")) && fs::is_empty(path("cache-2/chunks"));
    }));
}

TEST_CASE_FIXTURE(TestGrid, "an edit of the same size, with its time put back, is seen") {
    start_ups(1);
    shell("head -c 3000000 /dev/zero > data; touch -d 2020-01-01 data");
    const Words job{"submit", "--wait", "--input", "data", "--shell", "tr -d '\\0' < data"};
    REQUIRE(eventually([&] { return run(job).exit == 0 && fs::exists(path("home/hashes")); }));
    shell("printf new | dd of=data bs=1 seek=2000000 conv=notrunc; touch -d 2020-01-01 data");
    check_prints(run(job), "new");
}

TEST_CASE_FIXTURE(TestGrid,
                  "a directory that is submitted again is current, also on a grid that lacks it") {
    start_ups(1);
    shell("mkdir tree; head -c 3000000 /dev/urandom | split -b 3000 - tree/; head -c 2M "
          "/dev/urandom > tree/large");
    const auto check_submission = [&] {
        check_prints(run({"submit", "--wait", "--name", "job", "--input", "tree", "--", "diff",
                          "-r", "tree", path("tree")}),
                     "");
        check_prints(run({"forget", "job"}), "");
        REQUIRE(eventually([&] { return fs::is_empty(path("up-1/chunks")); }));
    };
    for (const char* change :
         {"true", "true", "rm tree/ab; echo new > tree/b",
          "touch -r tree/ca time; printf x | dd of=tree/ca conv=notrunc; touch -r time tree/ca"}) {
        INFO(change);
        shell(change);
        check_submission();
    }
}

TEST_CASE_FIXTURE(TestGrid, "no task succeeds on a shared input that another has changed") {
    start_ups(1, {"--cpus", "2"});
    for (const char* size : {"100", "6000000", "40000000"})
        for (const char* cover : {":", "touch -r $TMPDIR/t data; chmod u-w data", "rm data"}) {
            INFO(size, cover);
            shell(fmt::format("rm -f changed; head -c {} /dev/urandom > data", size));
            const std::string sum = shell("cksum < data").out;
            const Ended ended = run(
                {"submit", "--wait", "--range", "1..4", "--input", "data", "--output", "out",
                 "--shell",
                 fmt::format(
                     "touch out; if [ {{}} = 1 ]; then touch -r data $TMPDIR/t; chmod u+w data; "
                     "printf junk | dd of=data conv=notrunc status=none; {}; touch {}; else {}; "
                     "cksum < data; fi",
                     cover, path("changed").native(), until_exists(path("changed")))});
            check_prints(ended, sum + sum + sum);
        }
}

TEST_CASE_FIXTURE(TestGrid, "a linked input may become an output, and its mode stays the input's") {
    start_ups(1, {"--cpus", "2"});
    shell("head -c 40000000 /dev/urandom > data; chmod 644 data");
    check_prints(run({"submit", "--wait", "--range", "1..6", "--input", "data", "--into", "moved",
                      "--shell", "mv data out"}),
                 "");
    CHECK(shell("for out in moved/*/out; do cmp data $out && echo; done | wc -l").out == "6\n");

    const auto submit = [&](const char* script) {
        return run({"submit", "--wait", "--range", "1..1", "--input", "data", "--output", "out",
                    "--shell", script});
    };
    check_prints(submit("touch out; chmod +x data"), "");
    check_prints(submit("touch out; stat -c %a data"), "444\n");
}

TEST_CASE_FIXTURE(TestGrid, "large outputs, values and rows pass whole, in every format") {
    start_ups(1);
    const std::string job =
        submit({"--shell",
                "yes 'é\"' | head -n 700000; head -c 3000001 /dev/zero | tr '\\0' '\\377' >&2"});
    run({"wait", job});
    const std::string out = run({"results", job}).out;
    CHECK(out.size() == 2'800'000);
    const auto task = results(job).at(0);
    CHECK((task.at("stdout") == out));
    CHECK((task.at("stderr_base64") == std::string(4'000'000, '/') + "/w=="));
    CHECK(lines_of(run({"results", job, "--csv"}).out).size() == 700'001);

    Bytes bytes(70'000'000, 7);
    bytes.front() = 1;
    const auto call = connect().map(test_tasks::reversed, std::array{bytes, Bytes{1, 2}});
    std::ranges::reverse(bytes);
    CHECK((*call.results().begin() == bytes));
    const std::string row = '"' + std::string(2'000'000, 'r') + "\"\n";
    const std::string echoed =
        submit({"--rows", "jsonl:-", "--lib", test_library, "--call", "echo"}, row);
    run({"wait", echoed});
    CHECK((results(echoed).at(0).at("row").dump() + '\n' == row));
    CHECK((run({"results", echoed}).out == row));
}

TEST_CASE_FIXTURE(TestGrid, "the C++ API sends and fetches files, and a forgotten library again") {
    start_ups(1);
    const Grid grid = connect();
    const JobHandle job = grid.submit(Shell{"echo {} > f"}, {rows::Range{1, 2}});
    job.wait();
    CHECK(job.fetch({path("o")}) == 2);
    CHECK(read_file(path("o/2/f"), 10) == "2\n");
    for (int round = 0; round < 2; ++round) {
        const auto call = grid.map(test_tasks::identity, std::array{round});
        CHECK(*call.results().begin() == round);
        call.forget();
        CHECK(eventually([&] { return fs::is_empty(path("up-1/chunks")); }));
    }
}

TEST_CASE_FIXTURE(TestGrid,
                  "a worker takes the library that it can load, or status says why none can") {
    start_ups(1);
    std::string foreign = read_file(test_library, 1 << 30);
    const std::uint16_t machine = EM_RISCV;
    std::memcpy(&foreign[offsetof(Elf64_Ehdr, e_machine)], &machine, sizeof machine);
    const Words call{
        "submit", "--range", "7..7", "--call", "identity", "--lib", write("riscv/lib.so", foreign)};
    check_prints(run(call + Words{"--lib", test_library, "--wait"}), "7\n");
    CHECK(contains(run(call).err, "its library is built for riscv64, and the workers are "));
    CHECK(contains(run({"status", "last"}).out, "built for riscv64"));
    check_refused(
        run({"submit", "--wait", "--lib", BUILD_DIR "/lib/libneedy_tasks.so", "--call", "echo"}), 1,
        "libnot_tasks.so: cannot open shared object file");
}

TEST_CASE_FIXTURE(TestGrid, "bad files are named, and leave nothing behind") {
    start_ups(1);
    shell("mkdir pipes links; mkfifo pipes/p; ln -s /etc links/out; ln -s links named; head -c "
          "30M /dev/urandom > 1");
    for (const auto& [options, cause] : std::vector<std::pair<Words, std::string>>{
             {{"--input", "absent"}, "cannot read absent: No such file"},
             {{"--input", "/etc/passwd"}, "must be a relative path"},
             {{"--input", "pipes/../1"}, "must be a relative path"},
             {{"--output", "../x"}, "must be a relative path"},
             {{"--input", "pipes"}, "pipes/p is neither a file nor a folder"},
             {{"--input", "named"}, "named/out is a link to /etc"},
             {{"--range", "1..2", "--input", "{}"}, "cannot read 2: No such file"},
             {{"--sweep", "f=1,../x", "--input", "{f}"}, "must be a relative path"},
             {{"--input", "{typo}"}, "unknown placeholder {typo}"},
             {{"--wait", "--into", "{typo}"}, "unknown placeholder {typo}"},
             {{"--into", "o"}, "need --wait"},
             {{"--input", "1", "--cwd", "."}, "--cwd cannot go with --input"},
             {{"--input-job", "nothing"}, "no such job"}})
        check_refused(run(Words{"submit"} + options + Words{"--", "true"}), 2, cause);
    CHECK(json({"jobs"}).empty());
    CHECK(eventually([&] { return fs::is_empty(path("up-1/chunks")); }));
    for (const char* link : {"ln -s /etc/passwd l", "ln -s ../x l", "ln -s . a; ln -s a/.. l"})
        check_refused(run({"submit", "--wait", "--shell", link}), 1, "leads out of its folder");
}

TEST_CASE_FIXTURE(TestGrid, "a file that changes while it is read is refused") {
    start_ups(1);
    shell("head -c 40000000 /dev/urandom > data");
    const fs::path before = fs::current_path();
    fs::current_path(path(""));
    const auto edit = [&](std::string_view, std::uint64_t done, std::uint64_t) {
        if (done > 0) fs::last_write_time("data", fs::last_write_time("data") + 1s);
    };
    CHECK_THROWS_WITH_AS(std::ignore = connect().submit(
                             Shell{"true"}, {}, {.files = {.inputs = {"data"}}, .on_upload = edit}),
                         "data changed while it was being read", Error);
    fs::current_path(before);
}
