#include "sim/network.hpp"

#include "core/limits.hpp"

#include <algorithm>
#include <array>

namespace peergrid::sim {

struct Wires::Link {
    struct Side {
        Endpoint* endpoint = nullptr; // null before it is accepted, and after it has closed
        LinkId id = LinkId::none;
        Location location;
        std::deque<std::pair<std::string, bool>> held; // sent into a partition; whether it is bulk
        // For ordinary frames, and for bulk frames.
        std::array<Duration, 2> last_arrival{};
        std::array<std::size_t, 2> backlog_bytes{};
    };
    std::array<Side, 2> sides; // the dialler first
    bool is_open = false;
};

bool Wires::carries(const Location& from, const Location& to) const {
    return (unpowered_.empty() ||
            (!unpowered_.contains(from.host) && !unpowered_.contains(to.host))) &&
           (blocked_.empty() ||
            (!blocked_.contains({from.host, to.host}) && !blocked_.contains({from.name, to.name})));
}

bool Wires::can_dial(const Location& from, const Location& to) const {
    return carries(from, to) && carries(to, from) &&
           (from.host == to.host || !undialable_.contains(to.name));
}

std::string Wires::get_ip(const std::string& host) const {
    const auto count = address_change_counts_.find(host);
    return count == address_change_counts_.end() ? host : fmt::format("{}~{}", host, count->second);
}

Duration Wires::delay() {
    const Duration drawn = world_.between(least_delay, most_delay);
    if (drawn > 50ms) last_delay_ends_at_ = std::max(last_delay_ends_at_, world_.now() + drawn);
    return drawn;
}

Duration Wires::get_last_fault_time(const std::string& host) const {
    const auto fault = fault_ends_at_.find(host);
    return std::max(last_delay_ends_at_,
                    fault != fault_ends_at_.end() ? std::min(fault->second, world_.now()) : -1h);
}

void Wires::record_fault(const std::string& name, Duration until) {
    Duration& ends_at = fault_ends_at_[name.substr(0, name.find(':'))];
    ends_at = std::max(ends_at, until);
}

void Wires::block(const std::string& from, const std::string& to) {
    blocked_.emplace(from, to);
    record_fault(from, Duration::max());
    record_fault(to, Duration::max());
    world_.after(limits::keepalive_timeout, [this, from, to] {
        if (!blocked_.contains({from, to})) return;
        for (const auto& weak : links_)
            if (const auto link = weak.lock();
                link && link->is_open &&
                !(carries(link->sides[0].location, link->sides[1].location) &&
                  carries(link->sides[1].location, link->sides[0].location)))
                reset_link(*link, {});
    });
}

void Wires::block_incoming_dials(const std::string& name) {
    undialable_.insert(name);
    record_fault(name, Duration::max());
}

void Wires::delay_route(const std::string& from, const std::string& to, Duration latency) {
    route_latencies_[{from, to}] = latency;
    record_fault(from, Duration::max());
    record_fault(to, Duration::max());
}

Duration Wires::get_route_latency(const Location& from, const Location& to) const {
    if (route_latencies_.empty()) return {};
    const auto latency = route_latencies_.find({from.name, to.name});
    return latency == route_latencies_.end() ? Duration{} : latency->second;
}

void Wires::heal() {
    for (auto& [host, ends_at] : fault_ends_at_) ends_at = std::min(ends_at, world_.now());
    blocked_.clear();
    route_latencies_.clear();
    undialable_.clear();
    pump_all();
}

void Wires::change_address(const std::string& host) {
    record_fault(host, world_.now());
    ++address_change_counts_[host];
    for (const auto& weak : links_)
        if (const auto link = weak.lock();
            link && link->is_open &&
            (link->sides[0].location.host == host || link->sides[1].location.host == host))
            reset_link(*link, limits::keepalive_timeout);
    for (const auto& [address, endpoint] : decltype(listeners_)(listeners_))
        if (endpoint->options_.location.host == host)
            endpoint->process_.after(world_.between(0ms, limits::state_check_interval), [endpoint] {
                endpoint->listen();
                endpoint->events_->on_addresses_changed();
            });
}

void Wires::reset_link(Link& link, Duration delay) {
    for (const Link::Side& side : link.sides) record_fault(side.location.host, world_.now());
    for (Link::Side& side : link.sides)
        if (Endpoint* endpoint = std::exchange(side.endpoint, nullptr))
            endpoint->end(side.id, LinkEnd::broken, delay);
}

void Wires::set_powered(const std::string& host, bool powered) {
    if (powered)
        unpowered_.erase(host);
    else
        unpowered_.insert(host);
    pump_all();
}

void Wires::pump_all() {
    for (const auto& link : std::exchange(stalled_, {}))
        for (const std::size_t side : {0U, 1U}) pump(link, side);
}

void Wires::reset_some_link() {
    std::erase_if(links_, [](const auto& link) { return link.expired(); });
    if (links_.empty()) return;
    const auto link = links_[world_.random() % links_.size()].lock();
    if (!link->is_open) return;
    reset_link(*link, {});
}

void Wires::connect(const std::shared_ptr<Link>& link, const Address& address, unsigned tries) {
    Link::Side& dialler = link->sides[0];
    Link::Side& other = link->sides[1];
    if (dialler.endpoint == nullptr) return;
    const std::string ip = address.substr(0, address.find(':'));
    const std::string host = ip.substr(0, ip.find('~'));
    other.location = {host, host + address.substr(ip.size())};
    const auto listener = listeners_.find(address);
    Endpoint* answering = listener != listeners_.end() ? listener->second : nullptr;

    if (ip != get_ip(host) || !can_dial(dialler.location, other.location) ||
        (answering != nullptr &&
         (answering->options_.behind_nat || answering->process_.is_paused()))) {
        world_.after(1s * (1 << tries),
                     [this, link, address, tries] { connect(link, address, tries + 1); });
    } else if (answering == nullptr || answering->options_.key != dialler.endpoint->options_.key) {
        dialler.endpoint->end(dialler.id,
                              answering == nullptr ? LinkEnd::refused : LinkEnd::rejected);
    } else {
        other.endpoint = answering;
        other.id = LinkId{++last_link_};
        answering->links_[other.id] = {link, 1};
        link->is_open = true;
        for (const Link::Side& side : link->sides) side.endpoint->open(side.id);
    }
}

void Wires::send(const std::shared_ptr<Link>& link, std::size_t from, std::string frame,
                 bool is_bulk) {
    if (tamper && !frame.empty()) tamper(frame);
    if (!link->is_open) return;
    Link::Side& sender = link->sides[from];
    sender.backlog_bytes[is_bulk] += frame.size();
    if (sender.backlog_bytes[0] + sender.backlog_bytes[1] > limits::link_backlog_bytes) {
        reset_link(*link, {});
        return;
    }
    sender.held.emplace_back(std::move(frame), is_bulk);
    if (sender.held.size() == 1) pump(link, from);
}

void Wires::pump(const std::shared_ptr<Link>& link, std::size_t from) {
    Link::Side& sender = link->sides[from];
    if (sender.held.empty()) return;
    if (!carries(sender.location, link->sides[1 - from].location)) {
        if (!std::ranges::contains(stalled_, link)) stalled_.push_back(link);
        return;
    }
    const Duration latency = get_route_latency(sender.location, link->sides[1 - from].location);
    for (; !sender.held.empty(); sender.held.pop_front()) {
        auto& [frame, is_bulk] = sender.held.front();
        // A bulk frame follows all earlier frames, and later ordinary ones may overtake it.
        Duration& arrival = sender.last_arrival[is_bulk];
        arrival = std::max({arrival, sender.last_arrival[0], world_.now() + latency + delay()});
        if (const Link::Side& to = link->sides[1 - from]; to.endpoint != nullptr)
            to.endpoint->process_.after(
                arrival - world_.now(),
                [this, link, from, endpoint = to.endpoint, frame = std::move(frame), is_bulk] {
                    release_backlog(*link, from, frame.size(), is_bulk);
                    endpoint->deliver(link->sides[1 - from].id, frame, LinkEnd::broken);
                });
    }
}

// A sender that may have been waiting is settled, as by the real host.
void Wires::release_backlog(Link& link, std::size_t from, std::size_t size_bytes,
                            bool is_bulk) const {
    Link::Side& sender = link.sides[from];
    const std::size_t before = sender.backlog_bytes[is_bulk];
    sender.backlog_bytes[is_bulk] -= size_bytes;
    if (sender.endpoint != nullptr &&
        before * backlog_scale >= (is_bulk ? limits::chunk_bytes : limits::link_window_bytes))
        sender.endpoint->process_.after({}, [] {});
}

Endpoint::Endpoint(Wires& wires, Process& process, Options options)
    : wires_(wires), process_(process), options_(std::move(options)) {
    if (options_.listens) listen();
}

Endpoint::~Endpoint() {
    wires_.listeners_.erase(address_);
    while (!links_.empty()) Endpoint::close(links_.begin()->first);
}

void Endpoint::listen() {
    const auto& [host, name] = options_.location;
    wires_.listeners_.erase(address_);
    address_ = wires_.get_ip(host) + name.substr(host.size());
    wires_.listeners_[address_] = this;
}

LinkId Endpoint::dial(const Address& address) {
    const LinkId id{++wires_.last_link_};
    const auto link = std::make_shared<Wires::Link>();
    link->sides[0] = {this, id, options_.location};
    links_[id] = {link, 0};
    wires_.links_.push_back(link);
    wires_.world_.after(4 * wires_.delay(),
                        [&wires = wires_, link, address] { wires.connect(link, address, 0); });
    return id;
}

void Endpoint::send(LinkId link, std::string_view frame) {
    send_frame(link, std::string(frame), false);
}

void Endpoint::send_bulk(LinkId link, std::string frame) {
    send_frame(link, std::move(frame), true);
}

std::size_t Endpoint::backlog(LinkId link) const {
    const std::size_t size_bytes = get_backlog(link, false);
    if (size_bytes >= limits::link_window_bytes) ++wires_.congestion_count;
    return size_bytes;
}

std::size_t Endpoint::bulk_backlog(LinkId link) const {
    return get_backlog(link, true);
}

std::size_t Endpoint::get_backlog(LinkId link, bool is_bulk) const {
    const auto found = links_.find(link);
    if (found == links_.end()) return 0;
    const auto& [shared, side] = found->second;
    return shared->sides[side].backlog_bytes[is_bulk] * wires_.backlog_scale;
}

void Endpoint::send_frame(LinkId link, std::string frame, bool is_bulk) {
    const auto found = links_.find(link);
    if (found == links_.end()) return;
    const auto& [shared, side] = found->second;
    if (shared->sides[side].endpoint == nullptr) return;
    if (options_.messages != nullptr) ++*options_.messages;
    if (options_.on_send) options_.on_send(frame);
    wires_.send(shared, side, std::move(frame), is_bulk);
}

void Endpoint::close(LinkId link) {
    const auto found = links_.extract(link);
    if (!found) return;
    const auto& [shared, side] = found.mapped();
    shared->sides[side].endpoint = nullptr;
    wires_.send(shared, side, {});
    if (const Wires::Link::Side& other = shared->sides[1 - side];
        wires_.spares_beats && other.endpoint != nullptr &&
        !wires_.carries(options_.location, other.location))
        other.endpoint->end(other.id, LinkEnd::broken, limits::lost_after);
}

std::vector<Address> Endpoint::addresses() const {
    return address_.empty() ? std::vector<Address>{} : std::vector{address_};
}

std::string Endpoint::origin(LinkId link) const {
    const auto found = links_.find(link);
    return found == links_.end()
               ? ""
               : found->second.first->sides[1 - found->second.second].location.host;
}

void Endpoint::discover() {
    if (!wires_.has_multicast) return;
    for (const auto& [address, listener] : wires_.listeners_) {
        const Options& other = listener->options_;
        if (other.key == options_.key && !other.behind_nat && !listener->process_.is_paused() &&
            wires_.can_dial(options_.location, other.location))
            process_.after(2 * wires_.delay(),
                           [this, found = address] { events_->on_discovered(found); });
    }
}

void Endpoint::open(LinkId id) {
    process_.after({}, [this, id] {
        if (links_.contains(id)) events_->on_open(id);
    });
}

void Endpoint::end(LinkId id, LinkEnd why, Duration delay) {
    process_.after(delay, [this, id, why] { deliver(id, {}, why); });
}

void Endpoint::deliver(LinkId id, const std::string& frame, LinkEnd end) {
    if (!links_.contains(id)) return;
    if (!frame.empty()) {
        if (options_.messages != nullptr) ++*options_.messages;
        events_->on_frame(id, frame);
        return;
    }
    close(id);
    events_->on_close(id, end, end == LinkEnd::rejected ? "another key" : "closed");
}

} // namespace peergrid::sim
