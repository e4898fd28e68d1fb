#include "peer/peer_listener.hpp"

#include <peergrid/error.hpp>

namespace peergrid {

PeerListener::PeerListener(StateFolder& state) : state_(state) {
    if (state.options.advertise) advertise_ = HostPort::parse(*state.options.advertise);
    if (state.options.listen) {
        opened_ = Listener::open(get_explicit_address(), get_preferred_port());
    } else if (!state.found_host.empty()) {
        try {
            opened_ = Listener::open({state.found_host}, get_preferred_port());
        } catch (const Error&) { // the machine no longer has that address
            opened_ = open_on_all_addresses();
        }
    }
}

std::uint16_t PeerListener::get_preferred_port() const {
    return state_.port != 0 ? state_.port : default_port;
}

HostPort PeerListener::get_explicit_address() const {
    HostPort address = HostPort::parse(state_.options.listen.value());
    // Port 0 asks for any, and the best is the one that others remember.
    if (address.port == 0 && state_.port != 0) address.port.reset();
    return address;
}

Listener PeerListener::open_on_all_addresses() const {
    return Listener::open({state_.found_host.contains(':') ? "::" : "0.0.0.0"},
                          get_preferred_port());
}

std::vector<Address> PeerListener::open_for_new_grid() {
    if (!opened_) opened_ = Listener::open({state_.found_host = "127.0.0.1"}, get_preferred_port());
    return opened_->addresses(advertise_);
}

void PeerListener::attach(RealHost& host, std::function<void()> on_change) {
    host_ = &host;
    on_change_ = std::move(on_change);
    if (opened_) {
        listen(*std::exchange(opened_, std::nullopt));
        return;
    }
    host.on_first_route([this](const std::string& route) {
        listen(Listener::open({state_.found_host = route}, get_preferred_port()));
    });
}

void PeerListener::listen(Listener listener) {
    bound_ = listener.bound;
    state_.port = listener.bound.port.value_or(0);
    if (!state_.options.listen && listener.bound.is_wildcard())
        host_->ambient().warn(
            "this machine no longer has the address {}; listening on all that it has",
            state_.found_host);
    host_->ambient().info("listening on {}", listener.bound.address());
    host_->listen(std::move(listener), advertise_);
    on_change_();
}

void PeerListener::follow_addresses() {
    host_->refresh_addresses();
    // A machine without any address may get the old one back.
    if (bound_ && !bound_->is_wildcard() && !bound_->is_loopback() &&
        !is_local_address(bound_->host) && !outward_hosts(true).empty())
        rebind();
}

void PeerListener::rebind() try {
    if (!state_.options.listen) {
        host_->close_listener(); // the wildcard needs its port
        listen(open_on_all_addresses());
    } else if (!rebinding_.valid()) {
        rebinding_ = std::async(std::launch::async,
                                [address = get_explicit_address(), port = get_preferred_port()] {
                                    return Listener::open(address, port);
                                });
    } else if (rebinding_.wait_for(Duration{}) == std::future_status::ready) {
        listen(rebinding_.get());
    }
} catch (const std::runtime_error&) {
    return; // the next call tries again, and meanwhile another scheduler leads
}

} // namespace peergrid
