// A task behaves as it would in the submitter's shell, and so does the client.
#include <fmt/ranges.h>

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {
constexpr const char* fake_nvml = "LD_LIBRARY_PATH=" BUILD_DIR "/lib/fake_nvml";
} // namespace

TEST_CASE_FIXTURE(TestGrid, "a task has the submitter's umask, niceness, limits and signals") {
    start_ups(1);
    write("show", "umask; nice; ulimit -Ss; ulimit -Sn; ulimit -Sc; grep -E 'Sig(Blk|Ign)' "
                  "/proc/self/status; ls /proc/self/fd");
    for (const char* settings :
         {"umask 077; ulimit -Ss 16000; ulimit -Sn 300; ulimit -Sc 0; nice -n 3", "umask 002;"})
        for (const char* command : {"run", "submit --wait"})
            check_prints(shell(fmt::format("{} peergrid {} -- sh ~/show", settings, command)),
                         shell(fmt::format("{} sh ~/show", settings)).out);
    check_prints(
        shell("mkdir real; ln -s real link; cd link; peergrid run --shell 'basename $PWD'"),
        "link\n");
}

TEST_CASE_FIXTURE(TestGrid,
                  "TMPDIR is short, private and on the scratch disk, and goes with its worker") {
    const std::string name(100, 'p');
    Child& peer = start(name, {"up", "--listen", "127.0.0.1:0"});
    await_peers(1);
    const Ended ended =
        run({"submit", "--wait", "--", "python3", "-c",
             "import multiprocessing, os; multiprocessing.Manager().shutdown(); path = "
             "os.environ['TMPDIR'];"
             "print(path, os.path.realpath(path), oct(os.stat(path).st_mode), sep='\\n')"});
    INFO(ended.err);
    const Words lines = lines_of(ended.out);
    REQUIRE(lines.size() == 3);
    CHECK(lines[0].size() <= 32);
    CHECK(contains(lines[1], name));
    CHECK(lines[2] == "0o40700");
    check_prints(run({"submit", "--wait", "--env", "TMPDIR=/own", "--shell", "echo $TMPDIR"}),
                 "/own\n");
    peer.signal(SIGKILL);
    CHECK(eventually([&] { return !fs::is_symlink(fs::path(lines[0]).parent_path()); }));
}

TEST_CASE_FIXTURE(TestGrid, "a task ends only once the filters of its output have") {
    const std::string lines = shell("seq 100000").out;
    for (const char* script : {"seq 100000 > >(sort -n | gzip -9 > log.gz)",
                               "exec > >(gzip -9 > log.gz); sleep 600 & seq 100000"}) {
        INFO(script);
        check_prints(run({"run", "--bash", script}), "");
        CHECK((shell("zcat log.gz; rm log.gz").out == lines));
    }
    CHECK((run({"run", "--bash", "exec > >(sort -n); seq 100000"}).out == lines));
    CHECK(all_end(lines_of(run({"run", "--shell", "echo | sleep 600 & echo $!"}).out)));
}

TEST_CASE_FIXTURE(TestGrid, "SIGTERM ends run even if nothing reads its stdout") {
    check_prints(
        shell("mkfifo pipe; exec 3<> pipe; peergrid run -- head -c 9000000 /dev/zero > pipe & "
              "head -c 1 <&3 > /dev/null; kill $!; wait $! || echo $?"),
        "143\n");
}

TEST_CASE_FIXTURE(TestGrid, "the interpreter of a virtual environment is not shipped alone") {
    start_ups(1);
    shell("mkdir -p .venv/bin; ln -s $(command -v python3) .venv/bin/python; echo 'home = "
          "/usr/bin' > .venv/pyvenv.cfg");
    const Words code{"-c", "import sys; print(sys.prefix.split('/')[-1])"};
    check_refused(run(Words{"submit", "--", ".venv/bin/python"} + code), 2,
                  "interpreter of a virtual environment");
    check_refused(run({"submit", "--input", ".venv/bin/python", "--", "true"}), 2,
                  "interpreter of a virtual environment");
    check_prints(run(Words{"submit", "--wait", "--", path(".venv/bin/python")} + code), ".venv\n");
    shell("cp -rL .venv copy");
    check_prints(run(Words{"submit", "--wait", "--input", "copy", "--", "copy/bin/python"} + code),
                 "copy\n");
    check_prints(run(Words{"submit", "--wait", "--cwd", ".", "--", ".venv/bin/python"} + code),
                 ".venv\n");
}

TEST_CASE_FIXTURE(TestGrid, "--env passes a function that bash has exported") {
    start_ups(1);
    write("script", "f() { echo \"<$1>\"; }; export -f f\n"
                    "peergrid submit --wait --env f -- bash -c 'f a'\n"
                    "peergrid submit --wait --env f --range 1..1 --bash 'f {}'\n");
    check_prints(shell("bash script"), "<a>\n<1>\n");
}

TEST_CASE_FIXTURE(TestGrid, "run leaves the caller's GPUs visible, unless it is asked for some") {
    const std::string show = " --shell 'echo ${CUDA_VISIBLE_DEVICES-unset}'";
    check_prints(shell("peergrid run" + show), "unset\n");
    check_prints(shell("CUDA_VISIBLE_DEVICES=1,0 peergrid run" + show), "1,0\n");
    check_prints(shell(fake_nvml + (" peergrid run --gpus 4" + show)),
                 "GPU-aa,GPU-cc,MIG-d0,MIG-d2\n");
}

TEST_CASE_FIXTURE(TestGrid, "stdin and stdout may be any kind of file, in any mode") {
    write("streams.py", R"(
import os, pty, select, socket, subprocess
command = ['peergrid', 'run', '--lines', '/dev/stdin', '--', 'head', '-c', '{}', '/dev/zero']
for make_pair in (os.pipe, lambda: [end.detach() for end in socket.socketpair()]):
    (stdin, feed), (drain, stdout) = make_pair(), make_pair()
    for descriptor in (stdin, stdout):
        os.set_blocking(descriptor, False)
    client = subprocess.Popen(command, stdin=stdin, stdout=stdout)
    os.write(feed, b'3000000\n')
    os.close(feed)
    while select.select([], [stdout], [], 0)[1] and client.poll() is None:
        pass  # until it is full
    os.close(stdout)
    print(len(os.fdopen(drain, 'rb').read()), client.wait())
master, terminal = pty.openpty()
os.write(master, b'2\n\x04')
print(subprocess.call(command, stdin=terminal, stdout=terminal))
)");
    check_prints(shell("python3 streams.py"), "3000000 0\n3000000 0\n0\n");
    check_prints(shell("peergrid run -- echo a <&- 2>&-"), "a\n");
    check_refused(shell("peergrid run -- echo a >&-"), 2, "writing to stdout");
    check_refused(shell("peergrid run --lines - -- echo {} <&-"), 2, "cannot read stdin");
    check_prints(shell("seq 3 > list; (read -r first; peergrid run --lines - -- echo {} >> list) < "
                       "list; xargs < list"),
                 "1 2 3 2 3\n");
}

TEST_CASE_FIXTURE(TestGrid, "a pool's worker has its home on a local disk") {
    const std::string variables =
        fmt::format("{}", fmt::join(make_fault_variables("statfs", path("nfs")), " "));
    check_prints(
        shell("mkdir nfs local; for directory in local nfs absent; do home=$(env "
              "TMPDIR=$PWD/$directory " +
              variables +
              " peergrid create-temporary-home); rmdir $home; basename $(dirname $home); done"),
        "local\ntmp\ntmp\n");
}

TEST_CASE_FIXTURE(TestGrid, "systemd restarts the service after any failure to start") {
    const std::string unit = run({"service", "--listen", "192.0.2.1"}).out;
    CHECK(contains(unit, "\nRestart=on-failure\n"));
    CHECK(contains(unit, "\nStartLimitIntervalSec=0\n"));
    CHECK_FALSE(contains(unit, "RestartPrevent"));
}
