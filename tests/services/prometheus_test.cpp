#include "../support/checks.hpp"
#include "harness/dashboard.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid,
                  "promtool accepts the metrics, and Prometheus scrapes them as the manual says") {
    start_ups(2, {"--cpus", "3"});
    CHECK(run({"submit", "--wait", "--range", "1..5", "--shell", "[ {} -le 3 ]"}).exit == 1);
    const Dashboard dashboard(*this);
    const Ended checked = Child({"promtool", "check", "metrics"}, {},
                                dashboard.request("/metrics", dashboard.bearer()).body)
                              .wait();
    CHECK_MESSAGE(checked.exit == 0, checked.err);

    std::string settings = code_blocks(SOURCE_DIR "/docs/dashboard.md", "yaml").at(0);
    for (const auto& [shown, ours] :
         {std::pair<std::string, std::string>("http://127.0.0.1:7419", dashboard.origin),
          {"/home/ann/.local/state/peergrid", path("home")}}) {
        const std::size_t scheme = shown.starts_with("http") ? std::strlen("http://") : 0;
        settings.replace(settings.find(shown.substr(scheme)), shown.size() - scheme,
                         ours.substr(scheme));
    }
    const Child prometheus(
        {"prometheus", "--web.listen-address=127.0.0.1:0",
         "--storage.tsdb.path=" + path("series").native(),
         "--config.file=" + write("prometheus.yml", "global: {scrape_interval: 1s}\n" + settings)});
    const std::string mark = "msg=\"Listening on\" address=";
    REQUIRE_MESSAGE(
        eventually([&] { return contains(prometheus.err(), "ready to receive web requests"); }),
        prometheus.err());
    const std::string address =
        lines_of(prometheus.err().substr(prometheus.err().find(mark) + mark.size())).at(0);
    const auto becomes = [&](const std::string& query, const std::string& value) {
        return eventually([&] {
            return contains(
                Child({"promtool", "query", "instant", "http://" + address, query}).wait().out,
                "=> " + value + " @");
        });
    };
    CHECK(becomes(R"(peergrid_tasks{group="main", state="succeeded"})", "3"));
    CHECK(becomes(R"(peergrid_tasks{state="failed"})", "2"));
    CHECK(becomes("peergrid_cpus", "6"));
    CHECK(becomes("peergrid_promotions_total", "3"));
    CHECK(becomes("peergrid_lead_changes_total", "0"));

    kill_now(lead());
    CHECK(becomes("peergrid_lead_changes_total", "1"));
    CHECK(becomes(R"(peergrid_peers{state="lost"})", "1"));
    kill_now(lead());
    CHECK(contains(dashboard.request("/metrics", dashboard.bearer()).body, "\npeergrid_up 0\n"));
}
