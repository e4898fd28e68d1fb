// The real network, clock and dice.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/host.hpp"
#include "net/event_loop.hpp"
#include "net/listener.hpp"

namespace peergrid {

class RealHost final : public Host {
public:
    using Log = std::function<void(Ambient::Level, std::string_view)>;

    /// `multicast`: the grid reaches beyond loopback, so it may be looked for on the local network.
    RealHost(const std::string& grid_key, bool multicast, Log log);
    ~RealHost() override;

    [[nodiscard]] Ambient& ambient() override;
    [[nodiscard]] Network& network() override;
    void on_tick(std::function<void()> tick) override;
    void flush() override;
    void turn() override;

    [[nodiscard]] EventLoop& loop() { return loop_; }

    /// Replaces the earlier listener. Others are told `advertise` instead of its own addresses.
    void listen(Listener listener, const std::optional<HostPort>& advertise);
    void close_listener();
    /// Follows the interfaces: the addresses of a wildcard listener, and where it answers
    /// multicast.
    void refresh_addresses();
    /// Called once, with this machine's end of the first link that it dials, before the link is
    /// used.
    void on_first_route(std::function<void(const std::string& host)> callback);

    /// Ends every link, and lets in only those who have this key.
    void change_key(const std::string& grid_key);

    // A private grid has no port: its one link is a socket pair.
    void accept(Fd socket);
    /// Returns the address at which `socket` can be dialled, once.
    [[nodiscard]] Address lend(Fd socket);

private:
    class SystemAmbient;
    class TlsNetwork;

    EventLoop loop_;
    std::unique_ptr<SystemAmbient> ambient_;
    std::unique_ptr<TlsNetwork> network_;
    EventLoop::Registration tick_;
};

} // namespace peergrid
