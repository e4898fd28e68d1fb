#include "net/discovery.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include "core/hash.hpp"

namespace peergrid {
namespace {

constexpr const char* group = "239.255.74.18"; // scoped to the site, and sent with a TTL of 1
constexpr std::size_t mac_bytes = 16;
constexpr std::size_t port_bytes = 2;
constexpr std::size_t salt_bytes = 14;
constexpr std::size_t remembered_queries = 1024;

bool same(std::string_view a, std::string_view b) {
    return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::optional<in_addr> ipv4(const std::string& host) {
    in_addr address{};
    if (inet_pton(AF_INET, host.c_str(), &address) != 1) return std::nullopt;
    return address;
}

sockaddr_in endpoint(const std::string& host, std::uint16_t port) {
    return {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = ipv4(host).value_or(in_addr{})};
}

Fd udp_socket() {
    return Fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool bind_to(const Fd& socket, const sockaddr_in& address) {
    return bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

void send_to(const Fd& socket, std::string_view packet, const sockaddr_in& to) {
    sendto(socket.get(), packet.data(), packet.size(), 0, reinterpret_cast<const sockaddr*>(&to),
           sizeof to);
}

void for_each_packet(const Fd& socket,
                     const std::function<void(std::string_view, const sockaddr_in&)>& take) {
    std::array<char, 64> packet{};
    sockaddr_in from{};
    socklen_t size = sizeof from;
    for (ssize_t count = 0; (count = recvfrom(socket.get(), packet.data(), packet.size(), 0,
                                              reinterpret_cast<sockaddr*>(&from), &size)) >= 0;)
        take({packet.data(), static_cast<std::size_t>(count)}, from);
}

} // namespace

DiscoveryCodec::DiscoveryCodec(const std::string& grid_key)
    : key_(hmac_sha256(grid_key, "peergrid discovery")) {}

std::string DiscoveryCodec::mac(char purpose, std::string_view bytes) const {
    return hmac_sha256(key_, purpose + std::string(bytes)).substr(0, mac_bytes);
}

std::string DiscoveryCodec::mask(std::string port, std::string_view nonces) const {
    const std::string pad = mac('m', nonces);
    for (std::size_t i = 0; i < port_bytes; ++i) port[i] = static_cast<char>(port[i] ^ pad[i]);
    return port;
}

std::string DiscoveryCodec::query(const std::string& nonce) const {
    return nonce + mac('q', nonce);
}

std::optional<std::string> DiscoveryCodec::answer(std::string_view query,
                                                  std::uint16_t port) const {
    const std::string nonce(query.substr(0, nonce_bytes));
    if (nonce.size() != nonce_bytes || !same(query, this->query(nonce))) return std::nullopt;
    const std::string salt = random_bytes(salt_bytes);
    const std::string body =
        salt + mask({static_cast<char>(port >> 8), static_cast<char>(port)}, nonce + salt);
    return body + mac('a', nonce + body);
}

std::optional<std::uint16_t> DiscoveryCodec::port(std::string_view answer,
                                                  const std::string& nonce) const {
    if (answer.size() != salt_bytes + port_bytes + mac_bytes) return std::nullopt;
    const std::string body(answer.substr(0, salt_bytes + port_bytes));
    if (!same(answer.substr(body.size()), mac('a', nonce + body))) return std::nullopt;
    const std::string port = mask(body.substr(salt_bytes), nonce + body.substr(0, salt_bytes));
    return static_cast<std::uint8_t>(port[0]) << 8 | static_cast<std::uint8_t>(port[1]);
}

Discovery::Discovery(EventLoop& loop, const std::string& grid_key,
                     std::function<void(const Address&)> found)
    : loop_(loop), codec_(grid_key), found_(std::move(found)) {}

void Discovery::ask() {
    if (!asking_) {
        asking_ = udp_socket();
        if (!asking_) return;
        answers_ = loop_.on_readable(asking_.get(), [this] { on_answers(); });
    }
    nonce_ = random_bytes(DiscoveryCodec::nonce_bytes);
    for (const std::string& host : outward_hosts(false)) {
        const in_addr interface = endpoint(host, 0).sin_addr;
        if (setsockopt(asking_.get(), IPPROTO_IP, IP_MULTICAST_IF, &interface, sizeof interface) ==
            0)
            send_to(asking_, codec_.query(nonce_), endpoint(group, default_port));
    }
}

void Discovery::on_answers() {
    for_each_packet(asking_, [&](std::string_view packet, const sockaddr_in& from) {
        std::array<char, INET_ADDRSTRLEN> host{};
        if (const auto port = codec_.port(packet, nonce_))
            found_(HostPort{inet_ntop(AF_INET, &from.sin_addr, host.data(), host.size()), port}
                       .address());
    });
}

void Discovery::answer_for(const HostPort& bound) {
    bound_ = bound;
    queries_.reset(); // before its socket closes
    answering_ = udp_socket();
    const int on = 1;
    if (!answering_ ||
        setsockopt(answering_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        !bind_to(answering_, endpoint(group, default_port)))
        return;
    for (const std::string& host :
         bound.is_wildcard() ? outward_hosts(false) : std::vector{bound.host})
        if (const auto interface = ipv4(host)) {
            const ip_mreq membership{endpoint(group, 0).sin_addr, *interface};
            setsockopt(answering_.get(), IPPROTO_IP, IP_ADD_MEMBERSHIP, &membership,
                       sizeof membership);
        }
    queries_ = loop_.on_readable(answering_.get(), [this] { on_queries(); });
}

void Discovery::on_queries() {
    for_each_packet(answering_, [&](std::string_view packet, const sockaddr_in& from) {
        const auto answer = codec_.answer(packet, bound_.port.value_or(default_port));
        // A query that was overheard and sent again learns nothing.
        if (!answer || std::ranges::contains(answered_, packet)) return;
        answered_.emplace_back(packet);
        if (answered_.size() > remembered_queries) answered_.pop_front();
        // From the address that is listened on, which is what the asker will dial.
        if (const Fd reply = udp_socket(); bind_to(reply, endpoint(bound_.host, 0)))
            send_to(reply, *answer, from);
    });
}

} // namespace peergrid
