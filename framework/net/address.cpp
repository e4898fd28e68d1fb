#include "net/address.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include "core/fail.hpp"

namespace peergrid {

namespace {

template <class Predicate>
std::vector<std::string> list_interface_hosts(Predicate is_selected) {
    std::vector<std::string> hosts;
    ifaddrs* interfaces = nullptr;
    if (getifaddrs(&interfaces) != 0) return hosts;
    for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
        std::array<char, NI_MAXHOST> host{};
        if (entry->ifa_addr != nullptr &&
            (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6) &&
            getnameinfo(entry->ifa_addr, sizeof(sockaddr_in6), host.data(), host.size(), nullptr, 0,
                        NI_NUMERICHOST) == 0 &&
            is_selected(*entry, host.data()))
            hosts.emplace_back(host.data());
    }
    freeifaddrs(interfaces);
    return hosts;
}

} // namespace

HostPort HostPort::parse(const std::string& text) {
    HostPort result{text};
    const std::size_t colon = text.rfind(':');
    const bool bracketed = text.starts_with('[');
    if (colon != std::string::npos &&
        (bracketed ? text[colon - 1] == ']' : text.find(':') == colon)) {
        std::uint16_t port = 0;
        const char* end = text.data() + text.size();
        const auto [stop, error] = std::from_chars(&text[colon] + 1, end, port);
        if (error != std::errc{} || stop != end)
            bad_input("'{}' has no valid port: expected HOST or HOST:PORT, with a port up to 65535",
                      text);
        result = {text.substr(0, colon), port};
    }
    if (bracketed && result.host.ends_with(']'))
        result.host = result.host.substr(1, result.host.size() - 2);
    if (result.host.empty() || result.host.find_first_of(" \t\r\n/[]") != std::string::npos)
        bad_input("'{}' is no address: expected HOST or HOST:PORT, such as 0.0.0.0:7418", text);
    return result;
}

Address HostPort::address() const {
    const bool ipv6 = host.contains(':');
    return fmt::format("{}{}{}:{}", ipv6 ? "[" : "", host, ipv6 ? "]" : "",
                       port.value_or(default_port));
}

bool HostPort::is_loopback() const {
    return host.starts_with("127.") || host == "::1" || host == "localhost";
}

bool all_loopback(const std::vector<Address>& addresses) {
    return std::ranges::all_of(
        addresses, [](const Address& address) { return HostPort::parse(address).is_loopback(); });
}

std::vector<std::string> outward_hosts(bool with_ipv6) {
    return list_interface_hosts([&](const ifaddrs& entry, std::string_view host) {
        return (entry.ifa_flags & IFF_LOOPBACK) == 0 && (entry.ifa_flags & IFF_UP) != 0 &&
               (entry.ifa_addr->sa_family == AF_INET || with_ipv6) && !host.starts_with("fe80:");
    });
}

bool is_local_address(const std::string& host) {
    return !list_interface_hosts([&](const ifaddrs&, std::string_view own) {
                return own == host;
            }).empty();
}

} // namespace peergrid
