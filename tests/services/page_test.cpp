// The dashboard in a real browser. With PEERGRID_SCREENSHOTS=DIR, pictures of it are left there.
#include <set>

#include "../support/checks.hpp"
#include "harness/browser.hpp"
#include "harness/dashboard.hpp"
#include "os/process.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

struct Page : TestGrid {
    void look(const std::string& name) {
        const fs::path folder = environment_variable("PEERGRID_SCREENSHOTS");
        std::set<std::string> backgrounds;
        for (const std::string scheme : {"dark", "light"}) {
            browser.prefer(scheme);
            REQUIRE(browser.shows(scheme == "dark" ? "html.dark" : "html:not(.dark)"));
            backgrounds.insert(browser.evaluate("getComputedStyle(document.body).backgroundColor")
                                   .get<std::string>());
            if (!folder.empty())
                browser.save_screenshot(folder / fmt::format("{}-{}.png", name, scheme));
        }
        CHECK(backgrounds.size() == 2);
        CHECK(browser.evaluate("document.documentElement.scrollWidth <= innerWidth") == true);
    }
    int count(const std::string& selector) {
        return browser.evaluate(fmt::format("document.querySelectorAll('{}').length", selector));
    }

    Browser browser;
};

} // namespace

TEST_CASE_FIXTURE(Page, "the page follows a job, shows why tasks failed, and cancels and retries") {
    start_ups(2, {"--cpus", "2"});
    const Dashboard dashboard(*this);
    browser.open(dashboard.link);
    REQUIRE(browser.shows(".card", "None yet"));
    CHECK(browser.shows(".peer .chip", "lead"));
    CHECK(count(".peer") == 2);

    const std::string job =
        submit({"--name", "sweep", "--range", "1..2000", "--shell",
                fmt::format("echo out {{}}; [ -e {} ] && exit; sleep 0.2; [ {{}} != 3 ] || {{ echo "
                            "no luck >&2; exit 7; }}; [ {{}} != 5 ] || sleep 600",
                            path("mended").native())});
    CHECK(browser.shows(".jobs td:nth-child(4)", "/s"));
    CHECK(browser.shows(".jobs td:nth-child(5)", "min"));
    browser.click(".jobs tr[data-link]", "sweep");
    REQUIRE(browser.shows("h1", "sweep"));
    CHECK(browser.shows(".cause", "exit code 7"));
    CHECK(browser.shows(".lanes rect.running"));
    CHECK(browser.shows(".card", "on 2 workers"));
    browser.click(".lanes rect.failed");
    CHECK(browser.shows("pre.stderr", "no luck"));
    look("job");
    browser.click(".tasks tr:nth-child(5)");
    CHECK(browser.shows("pre.stdout", "out 5")); // while it runs
    browser.click("a", "Next");
    CHECK(browser.shows(".tasks tr:first-child a", "26"));
    browser.evaluate("jump.elements.task.value = 1500; jump.requestSubmit()");
    CHECK(browser.shows(".tasks tr:first-child a", "1500"));
    browser.click("a", "Only failed");
    CHECK(browser.shows(".tasks tr:only-child .chip", "failed"));

    browser.click("button", "Cancel…");
    browser.click("button", "Let it run");
    CHECK(json({"status", job}).at("state") == "running");
    browser.click("button", "Cancel…");
    browser.click("button", "Cancel the job");
    CHECK(browser.shows("h1 + .chip", "cancelled"));
    write("mended", "");
    browser.click("button", "Retry");
    CHECK(browser.shows("h1 + .chip", "succeeded"));
    CHECK(json({"status", job}).at("tasks").at("succeeded") == 2000);
    browser.set_size(420, 800);
    look("job-narrow");
    CHECK_MESSAGE(browser.complaints.empty(), browser.complaints.at(0));

    CHECK(run({"forget", job}).exit == 0);
    CHECK(browser.shows(".alert", "was forgotten"));
    CHECK(count("h1") == 0);
}

TEST_CASE_FIXTURE(Page, "the page shows sites, groups, the index, and failovers as they happen") {
    start_ups(3, {"--cpus", "1", "--site", "eu/paris"});
    for (const std::string group : {"lyon", "oslo"})
        start(group, {"up", "--listen", "127.0.0.1:0", "--group", group, "--site", "eu/" + group});
    await_peers(5);
    const Dashboard dashboard(*this);
    browser.open(dashboard.link);
    REQUIRE(browser.shows(".group > h3", "eu › oslo › oslo"));
    CHECK(browser.shows(".news", "became a scheduler"));
    CHECK(eventually([&] { return count(".ring path") == 3 && count(".tree path") == 2; }));
    CHECK(count(".tree circle") == 3);

    for (Peer* scheduler : playing("scheduler"))
        for (const auto& peer : json({"peers", "--where", "group=main"}))
            if (peer.at("lead") == true && peer.at("pid") == scheduler->process->pid() &&
                count(".peer.lost") == 0) {
                kill_now(*scheduler);
                REQUIRE(browser.shows(".peer.lost"));
            }
    CHECK(browser.shows(".news", "took over the lead from"));
    look("grid");
    CHECK(browser.evaluate("performance.getEntriesByType('resource').every(one => "
                           "one.name.startsWith(location.origin))") == true);

    dashboard.process->signal(SIGTERM);
    CHECK(dashboard.process->wait().exit == 0);
    CHECK(browser.shows(".alert", "does not answer"));
}

TEST_CASE_FIXTURE(Page, "names, rows and outputs stay text") {
    const std::string markup = R"(<img src=x id=made onerror="window.ran=1"></script>'"&amp;)";
    start_ups(1);
    CHECK(run({"submit", "--wait", "--name", markup, "--lines", "-", "--shell",
               "echo {}; echo {} >&2; false # " + markup},
              markup)
              .exit == 1);
    const Dashboard dashboard(*this);
    browser.open(dashboard.link);
    browser.click(".jobs a", markup);
    browser.click(".tasks tr", markup);
    for (const char* place : {"h1", "pre.stdout", "pre.stderr", ".cause code"})
        CHECK(browser.shows(place, markup));
    CHECK(browser.evaluate("!document.querySelector('#made') && !window.ran") == true);
    CHECK_MESSAGE(browser.complaints.empty(), browser.complaints.at(0));
}

TEST_CASE_FIXTURE(Page, "a page of another origin cannot drive it, even with the token") {
    start_ups(1);
    const std::string job = submit({"--", "sleep", "600"});
    const Dashboard dashboard(*this);
    const Dashboard other(*this);
    browser.open(other.origin + "/metrics?token=" + other.token);
    REQUIRE(browser.shows("body", "peergrid_up"));
    const std::string url =
        fmt::format("{}/api/cancel?id={}&token={}", dashboard.origin, job, dashboard.token);
    for (const std::string& how : {std::string("mode: 'no-cors'"),
                                   "headers: {Authorization: 'Bearer " + dashboard.token + "'}"})
        browser.evaluate(
            fmt::format("fetch('{}', {{method: 'POST', {}}}).catch(() => 0)", url, how));
    CHECK(json({"status", job}).at("tasks").at("cancelled") == 0);
    browser.open(dashboard.origin);
    CHECK(browser.shows("body", "This needs the token"));
}

TEST_CASE_FIXTURE(Page, "a thousand peers in a hundred groups stay a page of modest size") {
    start_ups(1);
    const Dashboard dashboard(*this);
    browser.open(dashboard.link);
    REQUIRE(browser.shows(".peer"));
    browser.evaluate(R"(
        refresh = () => {}; clearTimeout(rounds.timer); ask = () => new Promise(() => {});
        state.peers = Array.from({length: 1000}, (_, i) => ({...state.peers[0], id: `${i}`, host: `node${i}`,
            group: `lab${i % 4}`, lead: i < 4, roles: i < 8 ? ['scheduler', 'worker'] : ['worker'],
            state: i % 97 == 50 ? 'lost' : 'alive', cpus: 8, free_cpus: i * i % 9}));
        state.overview.groups = Array.from({length: 100}, (_, i) => ({...state.overview.groups[0], name: `g${i}`,
            place: i / 100, successor: `g${(i + 1) % 100}`, parent: i > 0 ? `g${i >> 1}` : null}));
        draw();)");
    CHECK(count(".tiles i") + count(".peer") == 1000);
    CHECK(count(".tree path") == 99);
    CHECK(count("*") < 2500);
    look("large");
}
