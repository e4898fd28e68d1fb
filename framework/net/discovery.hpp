// Finding the grid on the local network when every known address is dead.
//
// A query is a random number and its MAC under the grid's key. Only peers of that grid answer, each
// with its port, masked and with a MAC. Without the key, both packets are noise.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "net/event_loop.hpp"
#include "net/listener.hpp"

namespace peergrid {

/// The packets, apart from the sockets.
class DiscoveryCodec {
public:
    explicit DiscoveryCodec(const std::string& grid_key);

    [[nodiscard]] std::string query(const std::string& nonce) const;
    /// Nothing unless `query` proves the key.
    [[nodiscard]] std::optional<std::string> answer(std::string_view query,
                                                    std::uint16_t port) const;
    /// The port in an answer to the query for `nonce`.
    [[nodiscard]] std::optional<std::uint16_t> port(std::string_view answer,
                                                    const std::string& nonce) const;

    static constexpr std::size_t nonce_bytes = 16;

private:
    [[nodiscard]] std::string mac(char purpose, std::string_view bytes) const;
    [[nodiscard]] std::string mask(std::string port, std::string_view nonces) const;

    std::string key_;
};

/// Does nothing where multicast does not work: it is only a last resort.
class Discovery : Pinned {
public:
    Discovery(EventLoop& loop, const std::string& grid_key,
              std::function<void(const Address&)> found);

    void change_key(const std::string& grid_key) { codec_ = DiscoveryCodec(grid_key); }
    void ask();
    /// Answers queries from now on, on the interfaces that `bound` covers.
    void answer_for(const HostPort& bound);

private:
    void on_queries();
    void on_answers();

    EventLoop& loop_;
    DiscoveryCodec codec_;
    std::function<void(const Address&)> found_;
    std::string nonce_;
    HostPort bound_;
    std::deque<std::string> answered_;
    Fd asking_;
    Fd answering_;
    EventLoop::Registration answers_;
    EventLoop::Registration queries_;
};

} // namespace peergrid
