// The dashboard's server. tests/services/ has its page and its metrics.
#include "harness/dashboard.hpp"

#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid,
                  "the dashboard answers only with its token, and only under its own name") {
    start_ups(1);
    const std::string job = submit({"--", "sleep", "600"});
    const Dashboard dashboard(*this);
    const Words bearer = dashboard.bearer();
    for (const std::string path : {"/", "/metrics", "/api/overview", "/api/peers"}) {
        CAPTURE(path);
        CHECK(dashboard.request(path).status == 401);
        CHECK(dashboard.request(path + "?token=").status == 401);
        CHECK(dashboard.request(path + "?token=" + dashboard.token.substr(1)).status == 401);
        CHECK(dashboard.request(path + "?token=" + dashboard.token).status == 200);
        CHECK(dashboard.request(path, bearer + Words{"-H", "Host: localhost:9"}).status == 200);
        CHECK(dashboard.request(path, bearer + Words{"-H", "Host: 127.0.0.1.other.test"}).status ==
              403);
    }
    const std::string cancel = "/api/cancel?id=" + job;
    const Words post{"-d", ""};
    CHECK(dashboard.request(cancel, bearer).status == 404);
    CHECK(dashboard.request(cancel + "&token=" + dashboard.token, post).status == 401);
    CHECK(dashboard.request(cancel, bearer + post + Words{"-H", "Origin: http://other.test"})
              .status == 403);
    CHECK(dashboard.request(cancel, bearer + Words{"-d", std::string(100'000, 'x')}).status == 413);
    CHECK(
        dashboard.request("/", bearer + Words{"-H", "Long: " + std::string(20'000, 'x')}).status ==
        400);
    CHECK(dashboard.request("/api/cancel?id=last", bearer + post).status == 400);
    CHECK(json({"status", job}).at("tasks").at("cancelled") == 0);
    CHECK(dashboard.request(cancel, bearer + post).status == 200);
    CHECK(json({"status", job}).at("state") == "cancelled");

    CHECK(fs::status(path("home/dashboard-token")).permissions() ==
          (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(Dashboard(*this).token == dashboard.token);
    const std::string port = dashboard.origin.substr(dashboard.origin.rfind(':') + 1);
    check_refused(run({"dashboard", "--port", port}), 2,
                  "Address already in use; give --port another");
}

TEST_CASE_FIXTURE(TestGrid,
                  "the dashboard cuts long outputs, takes any bytes, and names bad requests") {
    start_ups(1);
    CHECK(run({"submit", "--wait", "--shell",
               "head -c 3000000 /dev/zero | tr '\\0' x; printf 'a\\377' >&2"})
              .exit == 0);
    const Dashboard dashboard(*this);
    const auto task = dashboard.api("task?id=last&task=1");
    CHECK(task.at("cut") == true);
    CHECK(task.at("stdout").get<std::string>().size() < 300'000);
    CHECK(task.at("stderr") == "a\uFFFD");
    CHECK(
        run({"submit", "--wait", "--sweep", "n=4", "--lib", test_library, "--call", "echo"}).exit ==
        0);
    CHECK(dashboard.api("task?id=last&task=1").at("value") == R"({"n":4})");
    CHECK(dashboard.api("tasks?id=last&task=1").at("tasks").at(0).at("row") == "n=4");

    for (const auto& [what, cause] :
         {std::pair<std::string, std::string>("task?id=last&task=2", "has no task 2"),
          {"task?id=last&task=-1", "no task's number"},
          {"tasks?id=last", "no task's number"},
          {"job?id=main-00000000", "no such job"},
          {"job", "no such job"}}) {
        const auto reply = dashboard.request("/api/" + what, dashboard.bearer());
        CHECK(reply.status == 400);
        CHECK_MESSAGE(contains(reply.body, cause), reply.body);
    }
}

TEST_CASE_FIXTURE(TestGrid, "a running task's stderr is shown, however long its stdout") {
    start_ups(1);
    std::ignore = submit({"--shell", "echo early >&2; head -c 900000 /dev/zero; sleep 600"});
    const Dashboard dashboard(*this);
    nlohmann::json task;
    REQUIRE(eventually(
        [&] { return (task = dashboard.api("task?id=last&task=1")).at("cut") == true; }));
    CHECK(task.at("stderr") == "early\n");
}

TEST_CASE_FIXTURE(TestGrid, "silent and slow connections do not crowd out the dashboard's user") {
    start_ups(1);
    const Dashboard dashboard(*this);
    REQUIRE(shell(fmt::format("prlimit --nofile=128 --pid {}", dashboard.process->pid())).exit ==
            0);
    const Child strangers({"bash", "-c",
                           R"(for i in $(seq 400); do exec {fd}<>/dev/tcp/127.0.0.1/$0 || exit
                                              ((i % 2)) && printf 'GET /' >&$fd; done; echo ready; exec sleep 600)",
                           dashboard.origin.substr(dashboard.origin.rfind(':') + 1)});
    REQUIRE(eventually([&] { return strangers.out() == "ready\n"; }));
    // Sooner than they would time out.
    CHECK(dashboard.request("/api/peers", dashboard.bearer() + Words{"--max-time", "25"}).status ==
          200);
}

TEST_CASE_FIXTURE(TestGrid, "the dashboard outlasts its grid, and a new key") {
    check_refused(run({"dashboard", "--port", "0"}), 3, "cannot read the ticket");
    start_ups(1);
    const Dashboard dashboard(*this);
    const auto status = [&] {
        return dashboard.request("/api/overview", dashboard.bearer()).status;
    };
    kill_now(lead());
    CHECK(status() == 503);
    CHECK(run({"rekey"}).exit == 0);
    start_ups(1);
    CHECK(eventually([&] { return status() == 200; }));
    CHECK(run({"rekey"}).exit == 0);
    CHECK(status() == 200);
}
