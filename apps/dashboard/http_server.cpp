#include "dashboard/http_server.hpp"

#include <algorithm>
#include <deque>
#include <memory>

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "net/descriptors.hpp"

namespace peergrid::dashboard {
namespace {

using Answer = std::function<Response(const Request&)>;

Request::Fields fields_of(const evkeyvalq& list) {
    Request::Fields fields;
    for (const evkeyval* field = list.tqh_first; field != nullptr; field = field->next.tqe_next) {
        std::string name = field->key;
        std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
        fields[name] = field->value;
    }
    return fields;
}

Request read_request(evhttp_request* from) {
    const evhttp_uri* uri = evhttp_request_get_evhttp_uri(from);
    const char* path = evhttp_uri_get_path(uri);
    evkeyvalq query{};
    evhttp_parse_query_str(evhttp_uri_get_query(uri), &query);
    Request request{evhttp_request_get_command(from) == EVHTTP_REQ_POST,
                    path != nullptr ? path : "", fields_of(query),
                    fields_of(*evhttp_request_get_input_headers(from))};
    evhttp_clear_headers(&query);
    return request;
}

void on_request(evhttp_request* request, void* answer) {
    Response response = (*static_cast<const Answer*>(answer))(read_request(request));
    response.headers["Content-Type"] = response.type + "; charset=utf-8";
    for (const auto& [name, value] : response.headers)
        evhttp_add_header(evhttp_request_get_output_headers(request), name.c_str(), value.c_str());
    evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(),
                 response.body.size());
    evhttp_send_reply(request, response.status, nullptr, nullptr);
}

// Only the latest connections stay open, so silent and slow ones crowd out nobody. Each keeps its
// descriptor while it is listed here, even if the server is done with it.
using Latest = std::deque<std::unique_ptr<bufferevent, int (*)(bufferevent*)>>;

bufferevent* on_connection(event_base* loop, void* context) {
    Latest& latest = *static_cast<Latest*>(context);
    if (latest.size() >= descriptors::most_strangers()) {
        shutdown(bufferevent_getfd(latest.front().get()), SHUT_RDWR);
        latest.pop_front();
    }
    bufferevent* link = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    if (link == nullptr) return nullptr;
    bufferevent_incref(link);
    return latest.emplace_back(link, bufferevent_decref).get();
}

} // namespace

void serve_http(Fd listening, const Answer& answer, const std::atomic<bool>& stop) {
    const std::unique_ptr<event_base, void (*)(event_base*)> loop(event_base_new(),
                                                                  event_base_free);
    Latest latest;
    const std::unique_ptr<evhttp, void (*)(evhttp*)> server(loop ? evhttp_new(loop.get()) : nullptr,
                                                            evhttp_free);
    evhttp_bound_socket* socket =
        server ? evhttp_accept_socket_with_handle(server.get(), listening.release()) : nullptr;
    if (socket == nullptr) unavailable("cannot serve the page: {}", errno_text());
    evhttp_set_allowed_methods(server.get(), EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(server.get(), limits::http_request_bytes);
    evhttp_set_max_body_size(server.get(), limits::http_request_bytes);
    evhttp_set_timeout(server.get(), limits::http_silence.count());
    evhttp_set_bevcb(server.get(), on_connection, &latest);
    evhttp_set_gencb(server.get(), on_request, const_cast<Answer*>(&answer));

    // Out of descriptors, it would try again at once and for ever. This way it waits a tick.
    evconnlistener* listener = evhttp_bound_socket_get_listener(socket);
    evconnlistener_set_error_cb(
        listener, [](evconnlistener* failed, void*) { evconnlistener_disable(failed); });
    while (!stop) {
        const timeval tick{.tv_usec = limits::tick.count()};
        evconnlistener_enable(listener);
        event_base_loopexit(loop.get(), &tick);
        event_base_dispatch(loop.get());
    }
}

} // namespace peergrid::dashboard
