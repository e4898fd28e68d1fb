#include "net/real_host.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <asio/connect.hpp>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "net/descriptors.hpp"
#include "net/discovery.hpp"
#include "net/tls_link.hpp"

namespace peergrid {

using asio::ip::tcp;

class RealHost::SystemAmbient final : public Ambient {
public:
    explicit SystemAmbient(Log log) : log_(std::move(log)) {}

    [[nodiscard]] Time now() const override {
        return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
    }
    [[nodiscard]] Duration wall_clock() const override {
        return std::chrono::duration_cast<Duration>(
            std::chrono::system_clock::now().time_since_epoch());
    }
    [[nodiscard]] std::uint64_t random() override {
        std::uint64_t number = 0;
        std::memcpy(&number, random_bytes(sizeof number).data(), sizeof number);
        return number;
    }
    void log(Level level, std::string_view text) override {
        if (log_) log_(level, text);
    }

private:
    Log log_;
};

// Sits between the links and the mesh, which never hears of an accepted link that fails to open.
class RealHost::TlsNetwork final : public Network, NetworkEvents {
public:
    TlsNetwork(EventLoop& loop, Ambient& ambient, const std::string& grid_key, bool multicast)
        : loop_(loop), ambient_(ambient), key_(grid_key), tls_(key_.new_context()),
          multicast_(multicast),
          discovery_(loop, grid_key, [this](const Address& address) { on_discovered(address); }) {}

    ~TlsNetwork() override {
        for (const auto& [id, link] : links_) link->close();
    }

    void attach(NetworkEvents& events) override { events_ = &events; }
    [[nodiscard]] std::vector<Address> addresses() const override { return addresses_; }
    [[nodiscard]] std::string origin(LinkId id) const override {
        std::error_code gone;
        const auto link = links_.find(id);
        return link == links_.end()
                   ? ""
                   : link->second->socket().remote_endpoint(gone).address().to_string();
    }

    void discover() override {
        if (multicast_) discovery_.ask();
    }

    [[nodiscard]] LinkId dial(const Address& address) override {
        const auto [id, link] = new_link();
        try {
            if (address == lent_address) {
                link->socket().assign(tcp::v4(), lent_.release());
                link->handshake(true);
            } else {
                resolve(link, HostPort::parse(address));
            }
        } catch (const std::exception& error) {
            loop_.post([link = link, detail = std::string(error.what())] {
                link->fail(LinkEnd::broken, detail);
            });
        }
        return id;
    }

    void send(LinkId id, std::string_view frame) override {
        const auto link = links_.find(id);
        if (link != links_.end() && link->second->queue(frame)) unflushed_.push_back(link->second);
    }

    [[nodiscard]] std::size_t backlog(LinkId id) const override {
        const auto link = links_.find(id);
        return link != links_.end() ? link->second->backlog() : 0;
    }

    void send_bulk(LinkId id, std::string frame) override {
        const auto link = links_.find(id);
        if (link == links_.end()) return;
        link->second->queue_bulk(std::move(frame));
        unflushed_.push_back(link->second);
    }

    [[nodiscard]] std::size_t bulk_backlog(LinkId id) const override {
        const auto link = links_.find(id);
        return link != links_.end() ? link->second->bulk_backlog() : 0;
    }

    void close(LinkId id) override {
        handshakes_.erase(id);
        if (const auto link = links_.extract(id)) link.mapped()->close();
    }

    void flush() {
        for (const auto& link : unflushed_) link->flush();
        unflushed_.clear();
    }

    void tick() {
        while (!handshakes_.empty() && ambient_.now() > handshakes_.begin()->second.deadline)
            close(handshakes_.begin()->first);
        if (listener_.socket && !accepting_)
            accepting_ = loop_.on_readable(listener_.socket.get(), [this] { accept_waiting(); });
    }

    void listen(Listener listener, const std::optional<HostPort>& advertise) {
        close_listener();
        listener_ = std::move(listener);
        advertise_ = advertise;
        multicast_ = multicast_ || !listener_.bound.is_loopback();
        refresh_addresses();
        tick();
    }

    void close_listener() {
        accepting_.reset();
        listener_ = {};
        own_addresses_.clear();
    }

    void refresh_addresses() {
        if (!listener_.socket) return;
        const std::vector<Address> own = listener_.addresses(std::nullopt);
        if (std::exchange(own_addresses_, own) == own) return;
        addresses_ = listener_.addresses(advertise_);
        if (!listener_.bound.is_loopback()) discovery_.answer_for(listener_.bound);
        if (events_ != nullptr) events_->on_addresses_changed();
    }

    void accept(Fd socket, std::string origin) {
        make_room_for_stranger();
        const auto [id, link] = new_link();
        link->socket().assign(tcp::v4(), socket.release());
        handshakes_[id] = {ambient_.now() + limits::handshake_time, std::move(origin)};
        strangers_.push_back(id);
        link->handshake(false);
    }

    void change_key(const std::string& grid_key) {
        key_.change(grid_key);
        discovery_.change_key(grid_key);
        for (const auto& [id, link] : decltype(links_)(links_))
            link->fail(LinkEnd::broken, "the key has changed");
    }

    Address lend(Fd socket) {
        lent_ = std::move(socket);
        return lent_address;
    }

    std::function<void(const std::string&)> on_first_route;

private:
    static constexpr const char* lent_address = "private grid";
    struct Handshake {
        Time deadline;
        std::string origin;
    };

    std::pair<LinkId, std::shared_ptr<TlsLink>> new_link() {
        const LinkId id{++last_link_};
        NetworkEvents& events = *this;
        return *links_
                    .emplace(id, std::make_shared<TlsLink>(id, tcp::socket(loop_.context()), tls_,
                                                           events))
                    .first;
    }

    void resolve(const std::shared_ptr<TlsLink>& link, const HostPort& where) {
        const std::uint16_t port = where.port.value_or(default_port);
        std::error_code is_name;
        const auto numeric = asio::ip::make_address(where.host, is_name);
        if (!is_name) {
            connect(link, {tcp::endpoint(numeric, port)});
            return;
        }
        resolver_.async_resolve(
            where.host, std::to_string(port),
            [link](std::error_code error, const tcp::resolver::results_type& found) {
                if (error)
                    link->fail(LinkEnd::broken, error.message());
                else if (!link->is_closed())
                    connect(link, {found.begin(), found.end()});
            });
    }

    static void connect(const std::shared_ptr<TlsLink>& link,
                        const std::vector<tcp::endpoint>& endpoints) {
        asio::async_connect(
            link->socket(), endpoints, [link](std::error_code error, const tcp::endpoint&) {
                if (error)
                    link->fail(error == asio::error::connection_refused ? LinkEnd::refused
                                                                        : LinkEnd::broken,
                               error.message());
                else if (!link->is_closed())
                    link->on_connected();
            });
    }

    // The oldest of the host that has most goes, so that no host's connections keep another's out.
    // None that has shown the key does, or a crowd of clients would undo each other's handshakes.
    void make_room_for_stranger() {
        if (strangers_.size() < descriptors::most_strangers()) return;
        std::erase_if(strangers_, [&](LinkId id) {
            return !handshakes_.contains(id) || links_.at(id)->has_shown_key();
        });
        if (strangers_.size() < descriptors::most_strangers()) return;
        std::unordered_map<std::string_view, std::size_t> counts;
        for (const LinkId id : strangers_) ++counts[handshakes_.at(id).origin];
        close(std::ranges::max(strangers_, {},
                               [&](LinkId id) { return counts[handshakes_.at(id).origin]; }));
    }

    // A few at a time, so that those of them that are real get to answer before they are the
    // oldest.
    void accept_waiting() {
        for (std::size_t count = 0; true; ++count) {
            if (count == descriptors::most_strangers() / 8 + 1) {
                loop_.post([this] { accept_waiting(); });
                return;
            }
            if (links_.size() >= descriptors::most_links()) {
                complain(fmt::format(
                    "accepting no more than {} links, with {} descriptors; `ulimit -n` raises that",
                    links_.size(), descriptors::all()));
                accepting_.reset(); // until the next tick
                return;
            }
            tcp::endpoint origin;
            auto size = static_cast<socklen_t>(origin.capacity());
            Fd socket(accept4(listener_.socket.get(), origin.data(), &size, SOCK_CLOEXEC));
            if (!socket) break;
            accept(std::move(socket), origin.address().to_string());
        }
        // Out of descriptors, say: the next tick tries again.
        if (errno != EAGAIN) accepting_.reset();
    }

    void on_open(LinkId id) override {
        if (handshakes_.erase(id) == 0 && on_first_route)
            std::exchange(on_first_route,
                          nullptr)(local_end(links_.at(id)->socket().native_handle()).host);
        events_->on_open(id);
    }
    void on_activity(LinkId id) override { events_->on_activity(id); }
    void on_frame(LinkId id, std::string_view frame) override { events_->on_frame(id, frame); }
    void on_discovered(const Address& address) override { events_->on_discovered(address); }

    void on_close(LinkId id, LinkEnd end, const std::string& detail) override {
        const bool was_open = links_.extract(id).mapped()->has_opened();
        if (const auto handshake = handshakes_.extract(id)) {
            if (end == LinkEnd::rejected)
                complain(fmt::format(
                    "refused a connection from {}: it does not hold this grid's ticket ({})",
                    handshake.mapped().origin, detail));
        } else if (end != LinkEnd::rejected) {
            events_->on_close(id, end, detail);
        } else if (was_open) {
            ambient_.warn("closed a link: {}", detail);
            events_->on_close(id, LinkEnd::broken, detail);
        } else {
            events_->on_close(
                id, end,
                fmt::format("what listens there does not share this ticket's key ({}); get a "
                            "current ticket with `peergrid invite`",
                            detail));
        }
    }

    // Anyone can cause these, so they must not fill the log.
    void complain(const std::string& text) {
        if (ambient_.now() < next_complaint_) return;
        next_complaint_ = ambient_.now() + std::chrono::seconds(1);
        ambient_.warn("{}", text);
    }

    EventLoop& loop_;
    Ambient& ambient_;
    GridKey key_;
    asio::ssl::context tls_;
    tcp::resolver resolver_{loop_.context()};
    bool multicast_;
    Discovery discovery_;
    NetworkEvents* events_ = nullptr;

    Listener listener_;
    EventLoop::Registration accepting_;
    std::vector<Address> addresses_;
    std::vector<Address> own_addresses_; // the same, unless another is advertised
    std::optional<HostPort> advertise_;
    Fd lent_;

    std::uint64_t last_link_ = 0;
    std::unordered_map<LinkId, std::shared_ptr<TlsLink>> links_;
    std::map<LinkId, Handshake> handshakes_; // of accepted links, oldest first
    std::vector<LinkId> strangers_;          // those of them that may not have shown the key yet
    std::vector<std::shared_ptr<TlsLink>> unflushed_;
    Time next_complaint_;
};

RealHost::RealHost(const std::string& grid_key, bool multicast, Log log)
    : ambient_(std::make_unique<SystemAmbient>(std::move(log))),
      network_(std::make_unique<TlsNetwork>(loop_, *ambient_, grid_key, multicast)) {}

RealHost::~RealHost() = default;

Ambient& RealHost::ambient() {
    return *ambient_;
}

Network& RealHost::network() {
    return *network_;
}

void RealHost::on_tick(std::function<void()> tick) {
    tick_ = loop_.every(limits::tick, [this, tick = std::move(tick)] {
        network_->tick();
        tick();
    });
}

void RealHost::flush() {
    network_->flush();
}

void RealHost::turn() {
    loop_.turn();
}

void RealHost::listen(Listener listener, const std::optional<HostPort>& advertise) {
    network_->listen(std::move(listener), advertise);
}

void RealHost::close_listener() {
    network_->close_listener();
}

void RealHost::refresh_addresses() {
    network_->refresh_addresses();
}

void RealHost::on_first_route(std::function<void(const std::string&)> callback) {
    network_->on_first_route = std::move(callback);
}

void RealHost::change_key(const std::string& grid_key) {
    network_->change_key(grid_key);
}

void RealHost::accept(Fd socket) {
    network_->accept(std::move(socket), "the parent process");
}

Address RealHost::lend(Fd socket) {
    return network_->lend(std::move(socket));
}

} // namespace peergrid
