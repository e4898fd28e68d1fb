// The `sim` commands.
#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "sim lookup repeats itself, and the tree beats the ring") {
    const auto look_up = [&](const char* index, const char* seed) {
        return json({"sim", "lookup", "--index", index, "--clusters", "200", "--targets", "scarce",
                     "--lookups", "50", "--seed", seed});
    };
    for (const char* index : {"ring", "walk", "maxima", "rntree", "supernode", "nodewiz", "ya"}) {
        const auto found = look_up(index, "3");
        CHECK(found.at("missed") == 0);
        CHECK(found.at("messages") > found.at("visited"));
        CHECK(found == look_up(index, "3"));
        CHECK(found != look_up(index, "4"));
    }
    CHECK(look_up("ring", "3").at("visited") >
          5 * look_up("rntree", "3").at("visited").get<double>());
}

TEST_CASE_FIXTURE(TestGrid, "sim grid runs a job at its ideal time, and churn costs work") {
    const auto calm = json({"sim", "grid", "--workers", "250", "--task", "10s", "--tasks", "750"});
    CHECK(calm.at("groups") == 3);
    CHECK(calm.at("seconds") > 30);
    CHECK(calm.at("seconds") < 33);
    CHECK(calm.at("busy") > 0.9);
    CHECK(calm.at("run_twice") == 0);
    CHECK(calm.at("busiest_lead_load") > calm.at("lead_load"));

    // Just either side of the size at which heartbeats are no longer sent.
    const auto stormy_at = [&](const char* workers) {
        return json({"sim", "grid", "--workers", workers, "--task", "10s", "--tasks", "1000",
                     "--churn", "3m"});
    };
    const auto exact = stormy_at("200");
    const auto coarse = stormy_at("201");
    for (const char* figure : {"seconds", "run_twice", "busiest_lead_load"})
        CHECK(coarse.at(figure).get<double>() ==
              doctest::Approx(exact.at(figure).get<double>()).epsilon(0.4));

    const Words stormy{"sim", "grid",    "--workers", "20",        "--task",
                       "20s", "--churn", "5m",        "--latency", "20ms"};
    CHECK(json(stormy).at("run_twice") > 0);
    CHECK(json(stormy).at("busy") < 0.95);
    CHECK(run(stormy).out == run(stormy).out);
}

TEST_CASE_FIXTURE(TestGrid, "sim report writes one page that needs nothing else, and its data") {
    const Words report{"sim", "report", "--grids", "2", "--clusters", "60", "--into"};
    CHECK(contains(run(report + Words{"a"}).err, " trials"));
    const std::string page = read_file(path("a/index.html"), 1 << 24);
    for (const char* part : {"<svg", "<h2>NodeWiz", "<h2>YA", "rntree beats the best other", " ± "})
        CHECK(contains(page, part));
    for (const char* part : {"<script", "src=", "href=", "nan", "inf"})
        CHECK_MESSAGE(!contains(page, part), part);
    CHECK(run({"run", "--rows", "a/data.csv", "--", "true", "{series}", "{mean}", "{low}"}).exit ==
          0);
    CHECK(run(report + Words{"b"}).exit == 0);
    CHECK(read_file(path("b/index.html"), 1 << 24) == page);
    check_refused(run(report + Words{"a"}), 2, "exists");
    check_refused(run(report + Words{"a/data.csv"}), 2, "--into");
}

TEST_CASE_FIXTURE(TestGrid, "sizes past the limits are refused") {
    check_refused(run({"sim"}), 2, "lookup, grid or report");
    check_refused(run({"sim", "lookup", "--index", "kademlia"}), 2, "ring, walk");
    check_refused(run({"sim", "lookup", "--clusters", "20001"}), 2, "20000");
    check_refused(run({"sim", "lookup", "--clusters", "20000", "--lookups", "1000000"}), 2,
                  "over the limit");
    check_refused(run({"sim", "grid", "--workers", "20001"}), 2, "20000");
    check_refused(run({"sim", "grid", "--tasks", "10000001"}), 2, "10000000");
    check_refused(run({"sim", "lookup", "--lookups", "1000001"}), 2, "1000000");
    check_refused(run({"sim", "report", "--into", "a", "--grids", "201"}), 2, "200");
    check_refused(run({"sim", "report", "--into", "a", "--clusters", "4001"}), 2, "4000");
    check_refused(run({"sim", "grid", "--task", "100d"}), 2, "over the limit");
    check_refused(run({"sim", "grid", "--latency", "1s"}), 2, "over the limit");
}
