// HTTP on one thread, by libevent, which only this file's source includes.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>

#include "os/file.hpp"

namespace peergrid::dashboard {

struct Request {
    using Fields = std::map<std::string, std::string>;

    bool is_post = false; ///< Else it is a GET.
    std::string path;
    Fields query;
    Fields headers; ///< By their names in lower case.

    /// Both are empty if it is absent.
    [[nodiscard]] std::string parameter(const std::string& name) const { return find(query, name); }
    [[nodiscard]] std::string header(const std::string& name) const { return find(headers, name); }

private:
    static std::string find(const Fields& fields, const std::string& name) {
        return fields.contains(name) ? fields.at(name) : "";
    }
};

struct Response {
    int status = 200;
    std::string type = "text/plain";
    std::string body;
    Request::Fields headers;
};

/// Until `stop`. `answer` must not throw.
void serve_http(Fd listening, const std::function<Response(const Request&)>& answer,
                const std::atomic<bool>& stop);

} // namespace peergrid::dashboard
