// What earlier releases stored opens whole, and what later ones stored is left alone.
#include "../support/checks.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

const fs::path fixtures = SOURCE_DIR "/tests/fixtures";

} // namespace

TEST_CASE("the state folder of every release opens, whole") {
    int releases = 0;
    for (const auto& entry : fs::directory_iterator(fixtures)) {
        const fs::path& release = entry.path();
        if (!fs::is_directory(release)) continue;
        ++releases;
        INFO(release.native());
        TestGrid grid;
        fs::copy(release / "state", grid.path("peer"), fs::copy_options::recursive);
        grid.start("peer", {"up"});
        grid.await_peers(1);
        CHECK(grid.json({"peers"}).at(0).at("labels").at("kept") == "yes");
        CHECK(grid.json({"jobs"}).size() == 7);

        // Later releases may add fields.
        for (const std::string job : {"table", "failed", "calls", "cancelled"}) {
            const Words then = lines_of(read_file(release / (job + ".jsonl"), 1 << 20));
            const std::vector<nlohmann::json> now = grid.results(job);
            REQUIRE(now.size() == then.size());
            for (std::size_t task = 0; task < now.size(); ++task) {
                auto fields = nlohmann::json::parse(then[task]);
                // Release 0.1.0 printed the cell 1.50 as the number 1.5.
                if (auto& row = fields.at("row"); row.contains("Rate") && row.at("Rate") == 1.5)
                    row["Rate"] = "1.50";
                for (const auto& [name, value] : fields.items()) CHECK(now[task].at(name) == value);
            }
        }
        check_prints(grid.shell("peergrid results files | uniq -c | xargs; peergrid results files "
                                "--into out >/dev/null; "
                                "cat out/*/big | uniq -c | xargs; cat out/*/small | xargs"),
                     "150000 1 150000 2\n150000 1 150000 2\n1 2 3 1 2 3\n");

        // Jobs that were waiting run, with the inputs and the library that they had then.
        grid.start("worker", {"worker", "--label", "later=1"});
        check_prints(grid.shell("peergrid wait waiting; peergrid results waiting"), "1\n2\n3\n");
        if (platform_name() == "x86_64")
            check_prints(grid.shell("peergrid wait waiting-calls; peergrid results waiting-calls"),
                         "500500\n");
    }
    CHECK(releases > 0);
}

TEST_CASE_FIXTURE(TestGrid,
                  "a newer state folder is refused, naming both versions, and is not touched") {
    fs::copy(fixtures / "0.1.0/state", path("peer"), fs::copy_options::recursive);
    write("peer/peer.json", R"({"version": 99, "cpus": "as a later release writes them"})");
    const auto contents = [&] {
        return shell("find peer -printf '%p %T@\\n' -type f -exec cksum {} +").out;
    };
    const std::string before = contents();
    check_refused(run({"up", "--dir", "peer"}), 3,
                  "has version 99, and this program reads up to version 1");
    CHECK(contents() == before);
}

TEST_CASE_FIXTURE(TestGrid, "a library of a newer ABI is refused, naming both versions") {
    const Ended ended = run({"run", "--lib", BUILD_DIR "/lib/libnewer_tasks.so", "--call", "any"});
    INFO(ended.err);
    CHECK(ended.exit != 0);
    CHECK(contains(ended.err, "version 99"));
    CHECK(contains(ended.err, "version 1"));
}

TEST_CASE_FIXTURE(TestGrid, "a large job's space is freed in steps, which go on after a crash") {
    start_ups(1);
    const std::string kept = submit({"--", "echo", "kept"});
    const std::string large =
        submit({"--range", "1..600", "--", "head", "-c", "200000", "/dev/urandom"});
    REQUIRE(run({"wait", large}).exit == 0);
    REQUIRE(bytes_in(path("up-1")) > 120'000'000);
    Peer& peer = lead();
    connect().job(large).forget();
    kill_now(peer);

    start_ups(1);
    CHECK(eventually([&] { return bytes_in(path("up-1")) < 1'000'000; }));
    check_refused(run({"status", large}), 2, "was forgotten");
    check_prints(run({"results", kept}), "kept\n");
}
