// `peergrid dashboard` of a test's grid, and requests to it.
#pragma once

#include "harness/test_grid.hpp"

namespace peergrid::harness {

struct Dashboard {
    struct Reply {
        int status = 0;
        std::string body;
    };

    explicit Dashboard(const TestGrid& grid) : process(grid.launch({"dashboard", "--port", "0"})) {
        require(
            eventually([&] { return contains(process->out(), "\n") || process->has_ended(); }) &&
                !process->has_ended(),
            "no dashboard: " + process->err());
        link = lines_of(process->out()).at(0);
        origin = link.substr(0, link.find("/?"));
        token = link.substr(link.find('=') + 1);
    }

    /// With only these options of curl's.
    [[nodiscard]] Reply request(const std::string& path, const Words& options = {}) const {
        const Ended ended =
            Child(Words{"curl", "-sg", "-w", "%{stderr}%{http_code}", origin + path} + options)
                .wait();
        return {std::stoi(ended.err), ended.out};
    }
    [[nodiscard]] Words bearer() const { return {"-H", "Authorization: Bearer " + token}; }
    [[nodiscard]] nlohmann::json api(const std::string& what) const {
        const Reply reply = request("/api/" + what, bearer());
        require(reply.status == 200, what + ": " + reply.body);
        return nlohmann::json::parse(reply.body);
    }

    std::unique_ptr<Child> process;
    std::string link;
    std::string origin;
    std::string token;
};

} // namespace peergrid::harness
