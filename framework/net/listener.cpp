#include "net/listener.hpp"

#include <array>
#include <memory>

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "core/fail.hpp"

namespace peergrid {
namespace {

// Returns errno's value through `error` if no address of the host could be bound.
Fd bind_any(const std::string& host, std::uint16_t port, int& error) {
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int code = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
        bad_input("cannot listen on {}: {}", host, gai_strerror(code));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
        Fd socket(::socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        const int on = 1;
        if (socket && setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
            bind(socket.get(), entry->ai_addr, entry->ai_addrlen) == 0 &&
            listen(socket.get(), SOMAXCONN) == 0)
            return socket;
        error = errno;
        if (error == EADDRINUSE) break; // the name's other addresses would only hide that
    }
    return {};
}

} // namespace

Listener Listener::open(const HostPort& where, std::uint16_t preferred_port,
                        std::string_view advice) {
    int error = 0;
    Fd socket = bind_any(where.host, where.port.value_or(preferred_port), error);
    if (!socket && error == EADDRINUSE && !where.port) socket = bind_any(where.host, 0, error);
    if (!socket)
        bad_input("cannot listen on {}: {}; {}", where.port ? where.address() : where.host,
                  errno_text(error), advice);
    HostPort bound = local_end(socket.get());
    return {std::move(socket), std::move(bound)};
}

std::vector<Address> Listener::addresses(const std::optional<HostPort>& advertise) const {
    if (advertise)
        return {
            HostPort{advertise->host, advertise->port ? advertise->port : bound.port}.address()};
    if (!bound.is_wildcard()) return {bound.address()};
    std::vector<Address> result;
    for (const std::string& host : outward_hosts(bound.host == "::"))
        result.push_back(HostPort{host, bound.port}.address());
    if (result.empty()) result.push_back(HostPort{"127.0.0.1", bound.port}.address());
    return result;
}

HostPort local_end(int socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    checked(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(),
                    port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        unavailable("a socket has no address");
    return {host.data(), static_cast<std::uint16_t>(std::stoul(port.data()))};
}

} // namespace peergrid
