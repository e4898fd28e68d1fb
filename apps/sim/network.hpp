// A network that behaves as TCP does: links are ordered, and a partition delays rather than drops.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "core/network.hpp"
#include "sim/world.hpp"

namespace peergrid::sim {

class Endpoint;

struct Location {
    std::string host;
    std::string name; ///< "host:port" of a peer, with its host's first address; or a client's host.
};

class Wires : Pinned {
public:
    explicit Wires(World& world) : world_(world) {}

    Duration least_delay = 50us;
    Duration most_delay = 300us;
    /// For large grids: peers send no heartbeats, and a link that cannot carry its end is cut after
    /// as long as they would take to notice. It suits power cuts, and no other fault.
    bool spares_beats = false;

    /// Multiplies the backlogs that senders see, so that small frames congest a link.
    std::size_t backlog_scale = 1;
    bool has_multicast = true;

    /// May change each frame as it is sent.
    std::function<void(std::string& frame)> tamper;

    /// Holds back all that `from` sends to `to`. Both are hosts, or both are names of endpoints.
    void block(const std::string& from, const std::string& to);
    /// As a firewall does: established connections of the endpoint `name` continue.
    void block_incoming_dials(const std::string& name);
    /// Adds `latency` to each frame from the endpoint `from` to the endpoint `to`.
    void delay_route(const std::string& from, const std::string& to, Duration latency);
    void heal();
    /// A host that is off answers nothing, not even that its processes are gone.
    void set_powered(const std::string& host, bool powered);
    void reset_some_link();
    /// The old address of `host` and its connections become black holes.
    void change_address(const std::string& host);

    [[nodiscard]] bool can_dial(const Location& from, const Location& to) const;
    /// When a fault last affected the routes or delays of `host`; now, while one does.
    [[nodiscard]] Duration get_last_fault_time(const std::string& host) const;
    /// How often a sender saw a backlog at which it should wait.
    std::uint64_t congestion_count = 0;

private:
    friend Endpoint;
    struct Link;

    [[nodiscard]] bool carries(const Location& from, const Location& to) const;
    [[nodiscard]] std::string get_ip(const std::string& host) const;
    [[nodiscard]] Duration delay();
    [[nodiscard]] Duration get_route_latency(const Location& from, const Location& to) const;
    void connect(const std::shared_ptr<Link>& link, const Address& address, unsigned tries);
    /// An empty frame closes the link.
    void send(const std::shared_ptr<Link>& link, std::size_t from, std::string frame,
              bool is_bulk = false);
    void pump(const std::shared_ptr<Link>& link, std::size_t from);
    void pump_all();
    void release_backlog(Link& link, std::size_t from, std::size_t size_bytes, bool is_bulk) const;
    /// Of a host, or of the host of an endpoint's name.
    void record_fault(const std::string& name, Duration until);
    void reset_link(Link& link, Duration delay);

    World& world_;
    std::set<std::pair<std::string, std::string>> blocked_;
    std::map<std::pair<std::string, std::string>, Duration> route_latencies_;
    std::set<std::string> undialable_;
    std::set<std::string> unpowered_;
    std::map<std::string, unsigned> address_change_counts_; // by host
    std::map<Address, Endpoint*> listeners_;
    std::vector<std::weak_ptr<Link>> links_;
    std::vector<std::shared_ptr<Link>> stalled_;
    std::uint64_t last_link_ = 0;
    Duration last_delay_ends_at_ = -1h;
    std::map<std::string, Duration> fault_ends_at_; // by host
};

/// One process's side of the network.
class Endpoint final : public Network {
public:
    struct Options {
        Location location;
        bool listens = false;
        bool behind_nat = false;
        std::uint64_t key = 0;
        std::uint64_t* messages = nullptr; ///< Counts them, for a peer.
        std::function<void(std::string_view frame)> on_send;
    };

    Endpoint(Wires& wires, Process& process, Options options);
    ~Endpoint() override;

    void attach(NetworkEvents& events) override { events_ = &events; }
    [[nodiscard]] LinkId dial(const Address& address) override;
    void send(LinkId link, std::string_view frame) override;
    void send_bulk(LinkId link, std::string frame) override;
    [[nodiscard]] std::size_t backlog(LinkId link) const override;
    [[nodiscard]] std::size_t bulk_backlog(LinkId link) const override;
    void close(LinkId link) override;
    [[nodiscard]] std::vector<Address> addresses() const override;
    [[nodiscard]] std::string origin(LinkId link) const override;
    [[nodiscard]] bool needs_beats() const override {
        return !wires_.spares_beats || options_.messages == nullptr;
    }
    void discover() override;

private:
    friend Wires;
    void open(LinkId id);
    void listen();
    void send_frame(LinkId link, std::string frame, bool is_bulk);
    [[nodiscard]] std::size_t get_backlog(LinkId link, bool is_bulk) const;
    void end(LinkId id, LinkEnd why, Duration delay = {});
    void deliver(LinkId id, const std::string& frame, LinkEnd end);

    Wires& wires_;
    Process& process_;
    Options options_;
    Address address_; // empty unless it listens
    NetworkEvents* events_ = nullptr;
    std::map<LinkId, std::pair<std::shared_ptr<Wires::Link>, std::size_t>> links_; // and our side
};

} // namespace peergrid::sim
