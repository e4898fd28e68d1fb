// State under a directory that systemd-tmpfiles ages, as /var/tmp is.
#include <csignal>

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "systemd-tmpfiles deletes no state, whether the peer runs or not") {
    // An age of 0 selects every file that the cleaner's rules do not protect.
    const std::string config =
        write("age.conf", fmt::format("e {} - - - 0\n", path("tmp").native()));
    const auto run_cleaner = [&] {
        write("tmp/unprotected", "");
        shell("systemd-tmpfiles --clean " + config);
        REQUIRE_FALSE(fs::exists(path("tmp/unprotected")));
    };
    // The first release did not protect its files.
    make_folders(path("tmp"));
    fs::copy(SOURCE_DIR "/tests/fixtures/0.1.0/state", path("tmp/peer"),
             fs::copy_options::recursive);
    start("tmp/peer", {"up"});
    await_peers(1);
    const std::string job = submit({"--shell", "seq 300000"});
    CHECK(run({"wait", job}).exit == 0);
    const std::string expected = run({"results", job}).out + run({"results", "files"}).out;

    for (const int signal : {SIGKILL, SIGTERM}) {
        run_cleaner();
        peers().front().process->signal(signal);
        CHECK_FALSE(contains(peers().front().process->wait().err, "deleted"));
        run_cleaner();
        start("tmp/peer", {"up"});
        await_peers(1);
        CHECK(json({"jobs"}).size() == 8);
        const bool is_unchanged =
            run({"results", job}).out + run({"results", "files"}).out == expected;
        CHECK(is_unchanged);
    }
}
