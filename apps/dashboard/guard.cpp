#include "dashboard/guard.hpp"

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "home/home.hpp"

namespace peergrid::dashboard {
namespace {

constexpr std::size_t token_bytes = 16;

// With any port, for `ssh -L`. Another name would be one that a site has pointed at loopback.
bool is_own_host(const std::string& host) {
    const std::string name = host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
    return name == "127.0.0.1" || name == "localhost" || name == "[::1]";
}

} // namespace

std::string load_or_draw_token() {
    const fs::path file = Home().path() / "dashboard-token";
    make_folders(file.parent_path());
    write_file(file, to_hex(random_bytes(token_bytes)) + '\n', {.replace = false});
    std::string token(trim(read_file(file, limits::ticket_bytes)));
    if (from_hex(token).size() < token_bytes)
        bad_input("{} is damaged; delete it, and a new token is drawn", file.native());
    return token;
}

std::optional<Response> refusal(const Request& request, const std::string& token) {
    const std::string host = request.header("host");
    const std::string origin = request.header("origin");
    if (!is_own_host(host) || (!origin.empty() && origin != "http://" + host))
        return Response{.status = 403, .body = "This page answers only to itself, on loopback.\n"};

    // Hashes are compared, so that the time taken tells nothing. A link alone changes nothing.
    const auto is = [](const std::string& given, const std::string& right) {
        return sha256(given) == sha256(right);
    };
    if (is(request.header("authorization"), "Bearer " + token) ||
        (!request.is_post && is(request.parameter("token"), token)))
        return std::nullopt;
    return Response{.status = 401,
                    .body =
                        "This needs the token. Open the link that `peergrid dashboard` printed.\n",
                    .headers = {{"WWW-Authenticate", "Bearer"}}};
}

} // namespace peergrid::dashboard
