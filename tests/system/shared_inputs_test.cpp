// No task sees another's change to a shared input, whatever the file system and the size.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

// Prints the first byte, and adds one to it. The page is read first, so tmpfs changes no time.
constexpr const char* increment_script = R"(
import mmap, os, sys
if not os.access(sys.argv[1], os.W_OK):
    os.chmod(sys.argv[1], 0o644)
with open(sys.argv[1], 'r+b') as file:
    mapping = mmap.mmap(file.fileno(), 0)
print(mapping[0])
mapping[0] += 1
)";

constexpr const char* linked_size = "40M"; // over what a runner copies

struct TmpfsGrid : TestGrid {
    TmpfsGrid() {
        fs::create_directory_symlink(tmpfs.path(), path("up"));
        start("up", {"up", "--listen", "127.0.0.1:0", "--cpus", "1"});
        await_peers(1);
    }
    ~TmpfsGrid() { peers().clear(); }

    TempFolder tmpfs{"/dev/shm"};
    std::string increment = write("increment.py", increment_script);
};

} // namespace

TEST_CASE_FIXTURE(TmpfsGrid,
                  "a write through mmap on tmpfs is collected, and reaches no other task") {
    for (const char* size : {"100", "100K", "6M"}) {
        INFO(size);
        shell(fmt::format("rm -rf out; head -c {} /dev/zero > data", size));
        for (const char* input : {"data", "{f}"})
            check_prints(
                run({"submit", "--wait", "--sweep", "f=data,data,data", "--input", input, "--into",
                     fmt::format("out/{}/{{#}}", input[1]), "--", "python3", increment, "data"}),
                "0\n0\n0\n");
        check_prints(shell("head -qc1 out/*/*/data"), std::string(6, '\1'));
    }
}

TEST_CASE_FIXTURE(TestGrid, "an input that was changed through mmap is read again") {
    start_ups(1);
    const TempFolder tmpfs("/dev/shm");
    write("resubmit.py", R"(
import mmap, os, subprocess, time
with open('data', 'w+b') as file:
    file.write(bytes(2_000_000))
    file.flush()
    mapping = mmap.mmap(file.fileno(), 0)
for _ in range(3):
    mapping[0] += 1
    while time.time() < os.stat('data').st_ctime + 0.03:  # from then on its hashes may be remembered
        pass
    subprocess.check_call('peergrid submit --wait --input data -- head -c1 data'.split())
)");
    for (const fs::path& directory : {tmpfs.path(), path("")})
        check_prints(shell(fmt::format("cd {}; python3 ~/resubmit.py", directory.native())),
                     "\1\2\3");
}

TEST_CASE_FIXTURE(TestGrid, "a running task never reads what another writes to a shared input") {
    start_ups(1, {"--cpus", "100"}); // too many for each to have a copy of a large input
    const std::string increment = write("increment.py", increment_script);
    for (const char* size : {"6M", linked_size}) {
        INFO(size);
        shell(fmt::format("rm -f done seen; head -c {} /dev/zero > data", size));
        const Ended ended = run(
            {"submit", "--wait", "--range", "1..2", "--input", "data", "--into", size, "--shell",
             fmt::format("if [ {{}} = 1 ]; then {}; python3 {} data; touch ~/done; else "
                         "until [ -e ~/done ]; do od -An -N1 -tu1 data >> ~/seen; done; fi",
                         until_exists(path("seen")), increment)});
        check_prints(ended, "0\n");
        check_prints(shell("sort -u seen | xargs"), "0\n");
    }
}

TEST_CASE_FIXTURE(TestGrid,
                  "a running task does not see another's temporary chmod of a large input") {
    start_ups(1, {"--cpus", "2"});
    shell(fmt::format("head -c {} /dev/zero > data", linked_size));
    check_prints(
        run({"submit", "--wait", "--range", "1..2", "--input", "data", "--shell",
             fmt::format(
                 "if [ {{}} = 1 ]; then {}; chmod 0 data; touch ~/changed; {}; chmod 444 data; "
                 "else touch ~/started; {}; stat -c %a data; touch ~/seen; fi",
                 until_exists(path("started")), until_exists(path("seen")),
                 until_exists(path("changed")))}),
        "444\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "only the task that writes to a linked input starts again, however it opens it") {
    start_ups(1, {"--cpus", "1"});
    for (const char* change : {"truncate -s 1 data", "setsid sh -c 'echo > data' & wait"}) {
        INFO(change);
        shell(fmt::format("rm -rf starts out; head -c {} /dev/urandom > data", linked_size));
        check_prints(run({"submit", "--wait", "--range", "1..3", "--input", "data", "--into", "out",
                          "--shell",
                          fmt::format("echo {{}} >> ~/starts; if [ {{}} = 2 ]; then [ -w data ] || "
                                      "chmod u+w data; {}; "
                                      "else cmp data ~/data; fi",
                                      change)}),
                     "");
        CHECK(fs::file_size(path("out/2/data")) == 1);
        check_prints(shell("grep -v 2 starts | xargs"), "1 3\n");
    }
}

TEST_CASE_FIXTURE(TestGrid, "each task finds a shared tree as it was submitted") {
    start_ups(1, {"--cpus", "1"});
    const Words changes{"rm -r d",
                        "mv d/a d/moved",
                        "chmod 0 d/a d/f",
                        "chmod u+w d/f; echo x >> d/f",
                        "echo x > d/a/new; mkdir -p d/b/c/e; touch d/b/c/e/f",
                        "touch d/a/g d/a",
                        "rm d/f; mkdir d/f; touch d/f/x",
                        "rm -r d/a; ln -s ../elsewhere d/a; mkdir elsewhere; touch elsewhere/g",
                        "ln -sfn a d/link",
                        "ln d/f $TMPDIR/f; chmod u+w $TMPDIR/f; echo x > $TMPDIR/f",
                        "rm -r d/a; mkdir d/a",
                        "touch d/a/later",
                        "cp -p d/f copy; mv -f copy d/f",
                        "seq 20000 | (cd d; xargs touch)",
                        "rm d/large",
                        "chmod g+s d/a",
                        "chmod u+s d/large",
                        "chmod 2777 .",
                        "chgrp 5 d/a d/large 2> /dev/null || true",
                        "true"};
    std::string rows;
    for (const std::string& change : changes) rows += change + '\n';
    const std::string describe =
        "stat -c %a .; find . -mindepth 1 -printf '%p %y %m %G %T@ %l\\n' | sort; cat d/f d/a/g";
    // Examined whole, watched, and with a hard link.
    for (const char* size : {"1", "1M", linked_size}) {
        INFO(size);
        shell(fmt::format("rm -rf d; mkdir -p d/a; echo f > d/f; echo g > d/a/g; ln -s f d/link; "
                          "head -c {} /dev/zero > d/large",
                          size));
        const std::string job = submit({"--lines", "-", "--input", "d", "--output", "out",
                                        "--shell", describe + "; eval {}; touch out"},
                                       rows);
        CHECK(run({"wait", job}).exit == 0);
        const auto tasks = results(job);
        for (std::size_t index = 1; index < tasks.size(); ++index) {
            INFO("after ", changes[index - 1]);
            CHECK(tasks[index].at("stdout") == tasks[0].at("stdout"));
        }
    }
}

TEST_CASE_FIXTURE(TestGrid,
                  "a large shared input is not copied, and tasks run outside any namespace") {
    start_ups(1, {"--cpus", "1"});
    shell(fmt::format("head -c {} /dev/zero > data", linked_size));
    const std::string namespaces =
        "readlink /proc/self/ns/user /proc/self/ns/mnt; grep NoNewPrivs /proc/self/status";
    check_prints(run({"submit", "--wait", "--input", "data", "--shell", namespaces}),
                 shell(namespaces).out);
    // One link for the worker, unless the file system has reflinks.
    if (shell("cp --reflink=always data clone").exit != 0)
        check_prints(run({"submit", "--wait", "--range", "1..4", "--input", "data", "--shell",
                          "[ $(stat -c %h data) -gt 1 ] && rm data"}),
                     "");
}
