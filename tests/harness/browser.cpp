#include "harness/browser.hpp"

#include <array>
#include <csignal>

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "os/process.hpp"

namespace peergrid::harness {
namespace {

std::string find(const std::string& selector, const std::string& text) {
    return fmt::format(
        "[...document.querySelectorAll({})].find(one => one.textContent.includes({}))",
        nlohmann::json(selector).dump(), nlohmann::json(text).dump());
}

} // namespace

Browser::Browser() {
    auto [its_input, to] = make_pipe();
    auto [from, its_output] = make_pipe();
    to_ = std::move(to);
    from_ = std::move(from);
    Words argv{"chromium",
               "--headless",
               "--remote-debugging-pipe",
               "--disable-gpu",
               "--disable-quic",
               "--no-first-run",
               "--disable-background-networking",
               "--disable-component-update",
               "--disable-sync",
               "--hide-scrollbars",
               "--no-proxy-server",
               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
               "--user-data-dir=" + profile_.path().native()};
    if (geteuid() == 0) argv.emplace_back("--no-sandbox"); // or it does not start
    pid_ = spawn({"chromium",
                  argv,
                  Words{"PATH=/usr/bin:/bin", "HOME=" + profile_.path().native()},
                  {-1, -1, -1, its_input.get(), its_output.get()}});
    its_output.close();
    const std::string target = call("Target.createTarget", {{"url", "about:blank"}}).at("targetId");
    session_ =
        call("Target.attachToTarget", {{"targetId", target}, {"flatten", true}}).at("sessionId");
    for (const char* domain : {"Runtime.enable", "Log.enable"}) call(domain);
    set_size(1400, 900);
}

// It ends when its pipe does.
Browser::~Browser() {
    to_.close();
    ends_within(process_handle(pid_), 10s);
    kill(-pid_, SIGKILL);
    wait_for(pid_);
}

nlohmann::json Browser::next_message() {
    constexpr int patience_ms = 60'000;
    std::array<char, 65536> buffer{};
    while (!unread_.contains('\0')) {
        pollfd readable{from_.get(), POLLIN, 0};
        const ssize_t count = poll(&readable, 1, patience_ms) == 1
                                  ? read(from_.get(), buffer.data(), buffer.size())
                                  : 0;
        require(count > 0, "the browser does not answer");
        unread_.append(buffer.data(), static_cast<std::size_t>(count));
    }
    const std::size_t end = unread_.find('\0');
    auto message = nlohmann::json::parse(unread_.substr(0, end));
    unread_.erase(0, end + 1);
    return message;
}

nlohmann::json Browser::call(const std::string& method, const nlohmann::json& parameters) {
    nlohmann::json request{{"id", ++last_id_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) request["sessionId"] = session_;
    write_all(to_.get(), request.dump() + '\0');
    while (true) {
        const nlohmann::json message = next_message();
        if (const std::string event = message.value("method", "");
            event == "Runtime.exceptionThrown" || event == "Log.entryAdded")
            complaints.push_back(message.at("params").dump());
        if (message.value("id", 0) != last_id_) continue;
        require(message.contains("result"), method + ": " + message.dump());
        return message.at("result");
    }
}

void Browser::open(const std::string& url) {
    call("Page.navigate", {{"url", url}});
}

nlohmann::json Browser::evaluate(const std::string& expression) {
    const auto reply =
        call("Runtime.evaluate",
             {{"expression", expression}, {"returnByValue", true}, {"awaitPromise", true}});
    require(!reply.contains("exceptionDetails"), expression + ": " + reply.dump());
    return reply.at("result").value("value", nlohmann::json());
}

bool Browser::shows(const std::string& selector, const std::string& text) {
    return eventually([&] { return evaluate("!!" + find(selector, text)) == true; });
}

void Browser::click(const std::string& selector, const std::string& text) {
    const std::string click =
        find(selector, text) +
        "?.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true})) !== undefined";
    require(eventually([&] { return evaluate(click) == true; }),
            "nothing to click: " + selector + ' ' + text);
}

void Browser::prefer(const std::string& colour_scheme) {
    call("Emulation.setEmulatedMedia",
         {{"features", {{{"name", "prefers-color-scheme"}, {"value", colour_scheme}}}}});
}

void Browser::set_size(int width, int height) {
    call("Emulation.setDeviceMetricsOverride",
         {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
}

void Browser::save_screenshot(const fs::path& png) {
    write_file(png,
               Child({"base64", "-d"}, {}, call("Page.captureScreenshot").at("data")).wait().out,
               {.mode = 0644});
}

} // namespace peergrid::harness
