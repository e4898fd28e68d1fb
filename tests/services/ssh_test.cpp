#include "../support/checks.hpp"
#include "harness/campus.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

struct Lab : Campus {
    explicit Lab(const std::string& listen = "0.0.0.0") {
        start_sshd();
        output("peergrid up --cpus 1 --detach --listen " + listen);
    }
    std::string hosts() {
        return output("peergrid peers | awk '$5 == \"alive\" {print $2}' | sort | xargs");
    }
    /// Peers that run there, and drafts that are left.
    std::string traces(Host host) {
        return output(
            "pgrep -fc '^[^ ]*/peergrid up' || true; ls .cache/peergrid | grep -c draft || true",
            host);
    }
};

} // namespace

TEST_CASE("without root, a job is done on three hosts though one is switched off meanwhile") {
    if (skips()) return;
    Lab lab;
    const Ended started = lab.run(
        "peergrid pool ssh node1 node2 --cpus 1 --label 'motto=a $HOME; b' --dir \"~/it's here\"");
    CHECK(started.exit == 0);
    CHECK(started.err == "peergrid: node1: joined\npeergrid: node2: joined\n");
    CHECK(lab.hosts() == "laptop node1 node2");
    CHECK(contains(lab.output("peergrid peers --json"), R"("motto":"a $HOME; b")"));
    CHECK(lab.run("ls \"it's here/peer.json\"", Campus::node2).exit == 0);
    const std::string key = lab.output("grep -o '[0-9a-f]\\{64\\}' .local/state/peergrid/ticket");
    CHECK_FALSE(
        contains(lab.output("cat /proc/[0-9]*/cmdline 2>/dev/null || true", Campus::node1), key));
    CHECK(lab.output("stat -c %a .local/state/peergrid/ticket", Campus::node1) == "1600");

    // The program takes no library from the host but glibc and, where that will do, libstdc++.
    // Some builds of that also name glibc's libdl.
    CHECK(lab.output("ldd .cache/peergrid/*/bin/peergrid | grep '=>' | grep -v .cache/ | awk "
                     "'{print $1}' | cut -d. -f1 | grep -vx libdl | sort | xargs",
                     Campus::node1) == "libc libgcc_s libm libstdc++");

    const std::string job =
        lab.output("peergrid submit --range 1..9 --shell '[ $(hostname) != node2 ] || sleep 600; "
                   "until [ -e /var/tmp/go ]; do sleep 0.02; done; echo {}'");
    REQUIRE(lab.await("peergrid status last --json | grep -o '\"running\":[0-9]*'",
                      "\"running\":3") == "\"running\":3");
    lab.machine(Campus::node2).power_off();
    for (const auto host : {Campus::laptop, Campus::node1}) lab.output("touch /var/tmp/go", host);
    CHECK(lab.output("peergrid wait last; peergrid results last | xargs") == "1 2 3 4 5 6 7 8 9");
}

TEST_CASE("two hosts with the same hostname get a peer each, and count as two hosts") {
    if (skips()) return;
    Lab lab;
    for (const auto host : {Campus::node1, Campus::node2}) lab.machine(host).sh("hostname twin");
    for (const std::string host : {"node1", "node2"})
        CHECK(lab.run("peergrid pool ssh " + host).err == "peergrid: " + host + ": joined\n");
    CHECK(lab.hosts() == "laptop twin twin");
    CHECK(lab.output("peergrid peers --json | grep -o 'host_id[^}]*' | sort -u | wc -l") == "3");
}

TEST_CASE("pool ssh can be repeated, brings a new key, and stops what it started") {
    if (skips()) return;
    Lab lab;
    lab.output("echo 'echo welcome' > .bashrc", Campus::node1);
    lab.output("peergrid pool ssh node1 node2 node1");
    const std::string pid = lab.output("pgrep -f '^[^ ]*/peergrid up'", Campus::node1);
    const std::string job = lab.output("peergrid submit -- echo kept; peergrid wait last");

    const Ended again = lab.run("peergrid rekey 2>/dev/null; peergrid pool ssh node1 node2");
    CHECK(again.exit == 0);
    CHECK(again.err == "peergrid: node1: has a peer already, which took the new key\npeergrid: "
                       "node2: has a peer already, which took the new key\n");
    CHECK(
        contains(lab.run("peergrid pool ssh node1 --cpus 1").err, "already; it keeps its options"));
    CHECK(lab.output("pgrep -f '^[^ ]*/peergrid up'", Campus::node1) == pid);
    CHECK(lab.hosts() == "laptop node1 node2");
    CHECK(lab.output(".cache/peergrid/*/bin/peergrid results " + job, Campus::node2) == "kept");

    CHECK(lab.run("peergrid pool ssh --down node1").err == "peergrid: node1: stopped 1 peer\n");
    CHECK(lab.traces(Campus::node1) == "0\n0");
    CHECK(lab.traces(Campus::node2) == "1\n0");
}

TEST_CASE("each host that fails is named with its cause, and left without a peer") {
    if (skips()) return;
    Lab lab;
    lab.lan().plug(Campus::node2, false);
    const Ended ended =
        lab.run("peergrid pool ssh node2 cn1 bob@node1 node1 -- -o ConnectTimeout=2");
    INFO(ended.err);
    CHECK(ended.exit == 3);
    const Words lines = lines_of(ended.err);
    REQUIRE(lines.size() == 4);
    CHECK(lines[0].starts_with("peergrid: node2: ssh: connect to host node2 port 22: "));
    CHECK(contains(lines[1], "cn1 port 22: Connection refused"));
    CHECK(contains(lines[2], "bob@node1: Permission denied"));
    CHECK(lines[3] == "peergrid: node1: joined");

    lab.lan().plug(Campus::node2, true);
    REQUIRE(lab.await("ssh node2 echo open", "open") == "open");
    check_refused(lab.run("peergrid pool ssh node2 --listen 10.77.0.1"), 3,
                  "node2: cannot listen on 10.77.0.1");
    CHECK(lab.traces(Campus::node2) == "0\n0");
}

TEST_CASE("a grid on loopback is explained, and nothing is started") {
    if (skips()) return;
    Lab lab("127.0.0.1");
    check_refused(lab.run("peergrid pool ssh node1"), 3, "listens only on loopback");
    CHECK(lab.traces(Campus::node1) == "0\n0");
    CHECK(lab.run("ls .local/state/peergrid/ticket", Campus::node1).exit != 0);
}

TEST_CASE("a host that has to ask the user does so on the terminal") {
    if (skips()) return;
    Lab lab;
    lab.output("rm .ssh/known_hosts");
    check_refused(lab.run("peergrid pool ssh node1"), 3, "Host key verification failed");
    lab.output(R"(touch screen; { until grep -q continue screen; do sleep 0.02; done; echo yes
                    until grep -q node1: screen; do sleep 0.02; done; } | script -qefc 'peergrid pool ssh node1' screen)");
    CHECK(lab.hosts() == "laptop node1");
}
