#include "dashboard/dashboard.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "dashboard/guard.hpp"
#include "dashboard/metrics.hpp"
#include "dashboard/page.hpp"
#include "dashboard/views.hpp"
#include "net/listener.hpp"
#include "json/reports.hpp"

namespace peergrid::dashboard {
namespace {

constexpr std::uint16_t usual_port = default_port + 1;

// The browser runs no script and takes no style but the page's own, whatever got into it.
Response page() {
    const auto source = [](std::string_view text) {
        return "'sha256-" + to_base64(sha256(text)) + '\'';
    };
    return {.type = "text/html",
            .body = fmt::format(fmt::runtime(page_text.html), fmt::arg("style", page_text.style),
                                fmt::arg("script", page_text.script)),
            .headers = {{"Content-Security-Policy",
                         fmt::format("default-src 'none'; script-src {}; style-src {}; connect-src "
                                     "'self'; img-src data:; "
                                     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                                     source(page_text.script), source(page_text.style))}}};
}

std::uint64_t task_number(const Request& request) {
    const std::string text = request.parameter("task");
    std::uint64_t task = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), task).ptr !=
            text.data() + text.size() ||
        task == 0 || task > limits::tasks_per_job)
        bad_input("'{}' is no task's number", text);
    return task;
}

std::optional<std::string> call_api(const Grid& grid, const Request& request) {
    const std::string& path = request.path;
    const std::string id = request.parameter("id");
    if (request.is_post) {
        if (!could_be_job_id(id)) bad_input("'{}' is no job's ID", id);
        if (path == "/api/cancel") return status_json(grid.job(id).cancel());
        if (path == "/api/retry") return status_json(grid.job(id).retry());
        return std::nullopt;
    }
    if (path == "/api/overview") return overview_json(grid);
    if (path == "/api/peers") return peers_json(grid.peers());
    if (path == "/api/job") return job_json(grid.job(id));
    if (path == "/api/tasks")
        return tasks_json(grid.job(id), task_number(request),
                          request.parameter("only") == "failed");
    if (path == "/api/task") return task_json(grid.job(id), task_number(request));
    return std::nullopt;
}

Response route(const Request& request, Lookout& lookout) try {
    if (!request.is_post && request.path == "/") return page();
    if (!request.is_post && request.path == "/metrics")
        return {.type = "text/plain; version=0.0.4", .body = metrics(lookout)};
    if (auto json = lookout.ask([&](const Grid& grid) { return call_api(grid, request); }))
        return {.type = "application/json", .body = std::move(*json)};
    return {.status = 404, .body = "There is no such page.\n"};
} catch (const Error& error) {
    return {.status = error.kind() == Error::Kind::bad_input ? 400 : 503, .body = error.what()};
} catch (const std::exception& error) {
    return {.status = 500, .body = error.what()};
}

} // namespace

void serve(const Options& options, const std::atomic<bool>& stop,
           const std::function<void(const std::string&)>& on_ready) {
    Listener listener =
        Listener::open({"127.0.0.1", options.port}, usual_port, "give --port another");
    Lookout lookout(options.ticket, stop);
    std::ignore = lookout.ask([](const Grid& grid) { return grid.peers({.limit = 1}); });
    const std::string token = load_or_draw_token();
    on_ready(fmt::format("http://{}/?token={}", listener.bound.address(), token));

    const auto answer = [&](const Request& request) {
        std::optional<Response> response = refusal(request, token);
        if (!response) response = route(request, lookout);
        response->headers.insert({{"Cache-Control", "no-store"},
                                  {"Cross-Origin-Resource-Policy", "same-origin"},
                                  {"Referrer-Policy", "same-origin"},
                                  {"X-Content-Type-Options", "nosniff"}});
        return std::move(*response);
    };
    serve_http(std::move(listener.socket), answer, stop);
}

} // namespace peergrid::dashboard
