// What a task leaves comes back as `cp -a` would copy it, or with an error.
#include <fmt/ranges.h>

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

// Prints all that must survive of each entry below a directory.
constexpr const char* describe_tree = R"(
import hashlib, os, stat, sys
os.chdir(sys.argv[1])
for path in sorted(os.path.join(top, name) for top, a, b in os.walk('.') for name in a + b):
    info = os.lstat(path)
    print(ascii(path), oct(info.st_mode), info.st_mtime_ns, info.st_nlink, end=' ')
    if stat.S_ISLNK(info.st_mode):
        print(os.readlink(path), end='')
    elif not stat.S_ISFIFO(info.st_mode):
        print([(name, os.getxattr(path, name)) for name in os.listxattr(path)], end=' ')
    if stat.S_ISREG(info.st_mode):
        with open(path, 'rb') as file:
            head = file.read(1 << 24)
            file.seek(max(0, info.st_size - 100))
            print(info.st_size, hashlib.sha256(head + file.read()).hexdigest(), end='')
    print()
)";

constexpr const char* make_tree = R"sh(
mkdir -p d/empty sticky; chmod 1777 sticky; chmod 750 d
head -c $1 /dev/urandom > d/data; ln d/data hard; ln -s d/data soft; ln -s soft chain; ln -s d dir
ln -s dir/data through; ln -s nowhere dangling; ln -s loop loop; ln -s .. d/up; mkfifo -m 640 fifo
echo x > "$(printf 'odd\n\377')"; : > nothing; echo x > tool; chmod 511 tool
truncate -s 20000 small-sparse; truncate -s 100G hole
[ $1 -lt 1000 ] || { echo a > sparse; truncate -s 3000000 sparse; echo b >> sparse; truncate -s 50G sparse; echo c >> sparse; }
python3 -c 'import os; [os.setxattr(path, "user.origin", b"a\0b") for path in ("d", "d/data")]' 2> /dev/null || true
touch -d 1960-01-02T03:04:05.678 nothing; touch -h -d 2001-01-01 soft d/empty fifo d
)sh";

} // namespace

TEST_CASE_FIXTURE(TestGrid,
                  "every kind of file comes back with its attributes, and takes no more disk") {
    start_ups(1);
    write("describe.py", describe_tree);
    write("make", make_tree);
    // In the result itself, and in chunks.
    for (const char* size : {"10", "3000000"}) {
        INFO(size);
        check_prints(shell(fmt::format(R"sh(rm -rf out copy again
            peergrid submit --wait --name j{0} --into out --flat --shell "sh $PWD/make {0}; cp -a . $PWD/copy"
            python3 describe.py copy > expected; python3 describe.py out | diff expected -
            [ $(du -sk out | cut -f1) -le $(du -sk copy | cut -f1) ]
            peergrid results j{0} --into out --flat
            peergrid submit --wait --input-job j{0} --into again --flat --shell 'cp -a main-*/1/. .'
            cmp out/hard again/hard; [ -p again/fifo -a $(du -sk again | cut -f1) -lt 9000 ]
            echo changed >> out/d/data; rm out/hard; ! peergrid results j{0} --into out --flat; [ ! -e out/hard ]
            printf x | dd of=copy/hole bs=1 seek=9000000 conv=notrunc
            peergrid results j{0} --into copy --flat 2>&1 | grep -c 'hole exists and differs')sh",
                                       size)),
                     "1\n");
    }
}

TEST_CASE_FIXTURE(TestGrid, "setuid bits and sockets do not come back") {
    check_prints(shell(R"sh(peergrid run --output '*' --into out --flat --shell \
        'touch f; chmod 6755 f; python3 -c "import socket; socket.socket(socket.AF_UNIX).bind(\"s\")"'
        stat -c '%n %a' out/*)sh"),
                 "out/f 755\n");
}

TEST_CASE_FIXTURE(TestGrid, "inputs keep their modification times") {
    start_ups(1);
    check_prints(shell(R"sh(mkdir d; touch -d @1000.5 d/a.bam own; touch -d @2000 d/a.bai d
        peergrid submit --wait --sweep f=own --input d --input {f} -- stat -c %.1Y d/a.bam d/a.bai d own)sh"),
                 "1000.5\n2000.0\n2000.0\n1000.5\n");
}

TEST_CASE_FIXTURE(TestGrid, "a link whose target is not collected brings the content") {
    write("input", "in\n");
    for (const char* size : {"3", "100000"})
        check_prints(
            shell(fmt::format(
                R"sh(rm -rf o; peergrid run --input input --output 'l*' --output kept --into o --flat \
            --shell 'mkdir run; seq {} > run/log; ln -s log run/alias; ln -s ../other run/out; echo other > other; echo kept > kept
                ln -s run/log latest; ln -s run ldir; ln -s input linput; ln -s $PWD/kept labs; ln -s kept via; ln -s via lvia'
            mv o moved; cd moved; head -qn1 latest ldir/log ldir/alias ldir/out linput labs lvia; ls | xargs; cd ..; rm -r moved)sh",
                size)),
            "1\n1\n1\nother\nin\nkept\nkept\nkept labs latest ldir linput lvia\n");
}

TEST_CASE_FIXTURE(TestGrid, "an error at close or fsync fails the fetch, and leaves no bad file") {
    start_ups(1);
    run({"wait", submit({"--range", "1..3", "--shell", "echo {} | tee f; ln f g"})});
    const auto fetch = [&](const std::string& call, const std::string& options) {
        return shell(fmt::format("mkdir -p nfs; env {} peergrid results last {}",
                                 fmt::join(make_fault_variables(call, path("nfs")), " "), options));
    };
    for (const char* call : {"close", "fsync"}) {
        INFO(call);
        check_refused(fetch(call, "--into nfs > /dev/null"), 2, "Disk quota exceeded");
        check_prints(shell("find nfs -name f -o -name '.peergrid*'; rm -r nfs"), "");
    }
    check_refused(fetch("close", "> nfs/table"), 2, "writing to stdout: Disk quota exceeded");
    check_prints(fetch("link", "--into nfs > /dev/null; cat nfs/*/g; stat -c %h nfs/1/g"),
                 "1\n2\n3\n1\n");
}

TEST_CASE_FIXTURE(TestGrid, "a quota is a full disk on a worker") {
    start_ups(1);
    Words options{"--env", "FAULTY_AFTER=" + path("full").native()};
    for (const std::string& variable : make_fault_variables("fallocate", path("up-1/scratch")))
        options.append_range(Words{"--env", variable});
    check_refused(run(Words{"submit", "--wait", "--shell", "touch cut-short ~/full"} + options), 1,
                  "scratch folder filled up");
    const std::string job = submit(options + Words{"--", "true"});
    CHECK(eventually([&] { return contains(run({"status", job}).out, "its disk is full"); }));
    fs::remove(path("full"));
    CHECK(run({"wait", job}).exit == 0);
}

TEST_CASE_FIXTURE(TestGrid, "{##} names a task's directory in an input job") {
    start_ups(1);
    const std::string first = submit({"--range", "1..10", "--shell", "echo {} > x"});
    check_prints(run({"submit", "--wait", "--range", "1..10", "--input-job", first, "--", "cat",
                      first + "/{##}/x"}),
                 shell("seq 10").out);
}

TEST_CASE_FIXTURE(TestGrid, "an interrupted run prints and fetches the tasks that have finished") {
    for (const int signal : {SIGINT, SIGTERM}) {
        fs::remove_all(path("o"));
        const auto running =
            launch({"run", "-j3", "--range", "1..1000000000", "--output", "f", "--into", "o/{}",
                    "--shell", "echo {}; touch f; case {} in [234]) ;; *) sleep 600;; esac"});
        REQUIRE(eventually([&] {
            return fs::exists(path("o/2/f")) && fs::exists(path("o/3/f")) &&
                   fs::exists(path("o/4/f"));
        }));
        running->signal(signal);
        const Ended ended = running->wait();
        CHECK(ended.exit == 128 + signal);
        CHECK(ended.out == "2\n3\n4\n");
        CHECK(contains(ended.err, "tasks 1,5..1000000000 did not finish"));
    }
}

TEST_CASE_FIXTURE(TestGrid, "run loses no file that failed or cannot go to its place") {
    fs::create_directory(path("o"));
    write("o/f", "mine");
    check_refused(run({"run", "--range", "1..2", "--output", "f", "--into", "o", "--flat",
                       "--shell", "echo {} > f; [ {} = 1 ]"}),
                  2, "saved 1 file in main-");
    check_prints(shell("cat o/f main-*/1/f main-*-failed/2/f"), "mine1\n2\n");
}

TEST_CASE_FIXTURE(TestGrid, "run loses no file whose sync fails") {
    check_refused(
        shell(fmt::format(
            "env {} peergrid run --range 1..2 --output f --into nfs --shell 'echo {{}} > f'",
            fmt::join(make_fault_variables("fsync", path("nfs")), " "))),
        2, "saved 2 files in main-");
    check_prints(shell("cat main-*/*/f"), "1\n2\n");
}

TEST_CASE_FIXTURE(TestGrid, "logs has what a cancelled task printed") {
    start_ups(1, {"--cpus", "2"});
    const std::string started = write("started", "");
    const std::string job = submit(
        {"--sweep", "n=3,200000", "--shell",
         "trap 'echo bye >&2; exit' TERM; seq {n}; echo >> " + started + "; sleep 600 & wait"});
    await_lines(started, 2);
    run({"cancel", job});
    for (const auto& [task, count] : {std::pair("1", "3"), std::pair("2", "200000")}) {
        const Ended log = run({"logs", job, task});
        CHECK((log.out == shell(fmt::format("seq {}", count)).out));
        CHECK(log.err.starts_with("bye\n"));
    }
    CHECK(results(job).at(0).at("state") == "cancelled");
    CHECK(run({"results", job}).out.empty());
}
