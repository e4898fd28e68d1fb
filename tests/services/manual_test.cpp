// Runs the commands that the README and the tutorial show, as they stand there.
#include "../support/checks.hpp"
#include "harness/campus.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

// All but those that build the checkout, which is how this test came to run.
Ended follow(Campus& campus, const std::string& page) {
    std::string script = "set -o pipefail\n";
    for (const std::string& block : code_blocks(SOURCE_DIR "/" + page, "sh"))
        if (!block.starts_with("./dev")) script += block;
    campus.start_sshd();
    campus.give(SOURCE_DIR "/examples/sweep/train.py");
    campus.output("echo one > a.log; echo two > b.log");
    Ended ended = campus.run(script, Campus::laptop, 400s);
    REQUIRE_MESSAGE(ended.exit == 0, ended.err);
    return ended;
}

} // namespace

TEST_CASE("the README") {
    if (skips()) return;
    Campus campus;
    follow(campus, "README.md");
    CHECK(campus.output("zcat a.log.gz b.log.gz") == "one\ntwo");
    CHECK(campus.output("grep -c ',succeeded,' table.csv") == "100");
    CHECK(campus.output("peergrid peers | grep -c alive") == "3");
}

TEST_CASE("the tutorial") {
    if (skips()) return;
    Campus campus;
    campus.start_slurm();
    const Ended ended = follow(campus, "docs/tutorial.md");
    INFO(ended.out);
    CHECK(ended.out.starts_with("hello 1\nhello 2\nhello 3\n"));
    CHECK(contains(ended.out, "http://127.0.0.1:7419/?token="));
    CHECK(contains(ended.out, "seven is unlucky"));
    CHECK(contains(ended.out, " ran on cn"));
    CHECK(campus.output("grep -c ',succeeded,' table.csv") == "10");
    CHECK(campus.output("cat upper/*/shout.txt") == "ONE\nTWO");
    CHECK(campus.await("squeue -h", "") == "");
    for (const auto host : {Campus::laptop, Campus::node1, Campus::node2})
        CHECK(campus.output("pgrep -fc '^[^ ]*peergrid up' || true", host) == "0");
}
