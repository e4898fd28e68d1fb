#include "sites/uplink.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {
namespace {

constexpr std::size_t with_spares = 3;

} // namespace

Uplink::Uplink(Mesh& mesh, bool is_monitor, Gather gather)
    : mesh_(mesh), is_monitor_(is_monitor), id_(mesh.ambient().random() | 1),
      gather_(std::move(gather)), post_(mesh.switchboard(), mesh.ambient()) {}

// Hearsay carries its age, so that monitors cannot keep each other's memory of a dead one alive.
void Uplink::learn(const std::vector<MonitorRef>& monitors) {
    for (const MonitorRef& monitor : monitors) {
        if ((is_monitor_ && monitor.id == mesh_.self().id) || monitor.addresses.empty()) continue;
        const auto [entry, is_new] = known_.try_emplace(monitor.id);
        Known& known = entry->second;
        const Time heard = mesh_.now() - monitor.age;
        if (!is_new && heard <= known.heard) continue;
        must_choose_ = must_choose_ || is_new || known.failed >= known.heard;
        known.monitor = monitor;
        known.heard = heard;
        // It may think that it is the top.
        if (is_new && is_monitor_ && !parent_ && mesh_.is_wide()) greet(monitor.addresses);
    }
}

std::vector<MonitorRef> Uplink::ranked() const {
    std::map<PeerId, MonitorRef> live;
    for (const auto& [id, known] : known_)
        if (known.heard > known.failed) (live[id] = known.monitor).age = mesh_.now() - known.heard;
    for (const Member* monitor : mesh_.linked(Role::monitor))
        if (!known_.contains(monitor->id) && !monitor->addresses.empty())
            live[monitor->id] = MonitorRef::of(*monitor);
    std::vector<MonitorRef> monitors;
    for (auto& [id, monitor] : live) monitors.push_back(std::move(monitor));
    std::ranges::stable_sort(monitors, {}, [](const MonitorRef& monitor) {
        return std::pair(site_depth(monitor.site), !monitor.is_named);
    });
    return monitors;
}

std::vector<MonitorRef> Uplink::of_use_at(const std::string& site) const {
    std::vector<MonitorRef> monitors;
    std::map<std::string, std::size_t> at_site;
    for (MonitorRef& monitor : ranked())
        if (monitors.size() < with_spares || monitor.id == mesh_.self().id ||
            (lies_within(site, monitor.site) && at_site[monitor.site]++ < with_spares))
            monitors.push_back(std::move(monitor));
    return monitors;
}

std::optional<MonitorRef> Uplink::choose_parent() const {
    std::optional<MonitorRef> parent;
    for (const MonitorRef& monitor : ranked()) {
        if (is_monitor_ && monitor.id == mesh_.self().id) break;
        if (!parent || (lies_within(site_, monitor.site) &&
                        (!lies_within(site_, parent->site) || monitor.site != parent->site)))
            parent = monitor;
    }
    return parent;
}

std::vector<Address> Uplink::top() const {
    std::vector<Address> addresses;
    for (const MonitorRef& monitor : ranked()) {
        if ((is_monitor_ && monitor.id == mesh_.self().id) || addresses.size() >= with_spares)
            break;
        addresses.append_range(monitor.addresses);
    }
    return addresses;
}

void Uplink::on_tick() {
    post_.tick();
    if (!mesh_.is_wide()) return;
    for (const Member* monitor : mesh_.linked(Role::monitor)) learn({MonitorRef::of(*monitor)});
    if (std::erase_if(known_, [&](const auto& entry) {
            return mesh_.now() - entry.second.heard > limits::monitor_hearsay;
        }) > 0)
        must_choose_ = true;
}

void Uplink::settle(const std::string& site, std::uint64_t changes) {
    if (!mesh_.is_wide()) return;
    const bool has_moved = std::exchange(site_, site) != site;
    if (std::exchange(must_choose_, false) || has_moved) {
        std::optional<MonitorRef> parent = choose_parent();
        if (!parent || !parent_ || parent->id != parent_->id) reported_.reset();
        parent_ = std::move(parent);
    }
    if (parent_ && !is_busy_ && (reported_ != changes || mesh_.now() >= next_report_))
        report(changes);

    // Hierarchies that began apart, or were cut apart, meet this way.
    if (mesh_.now() < next_greeting_) return;
    std::vector<Address> anyone = mesh_.signposts();
    if (next_greeting_ != Time{} && !anyone.empty())
        std::ranges::rotate(anyone, anyone.begin() + static_cast<std::ptrdiff_t>(
                                                         mesh_.ambient().random() % anyone.size()));
    next_greeting_ = mesh_.now() + (parent_ ? limits::greet_every : limits::report_every);
    // Only a lead may have discovered the new address of a lost group.
    if (is_monitor_ || !parent_ || mesh_.has_lost_neighbour()) greet(std::move(anyone));
}

wire::Bulletin::Builder Uplink::begin_bulletin(Outgoing& letter) const {
    auto bulletin = letter->initLetter().initBulletin();
    const std::vector<MonitorRef> monitors = of_use_at({});
    bulletin.setSite(site_);
    write(bulletin.initGroup(), mesh_.own_group());
    write_each(bulletin.initMonitors(length(monitors)), monitors);
    return bulletin;
}

void Uplink::greet(std::vector<Address> addresses) {
    Outgoing letter;
    std::ignore = begin_bulletin(letter);
    post_.ask({.addresses = std::move(addresses)}, letter, limits::letter_patience,
              [this](std::optional<Letter> answer) {
                  if (!answer) return;
                  learn(read(answer->getReceipt().getMonitors()));
                  if (const auto group = read_if_set(answer->getReceipt().getSomeGroup()))
                      on_group(*group);
              });
}

void Uplink::report(std::uint64_t changes) {
    Outgoing letter;
    auto bulletin = begin_bulletin(letter);
    std::vector<GroupCard> cards;
    const std::uint64_t reached =
        reported_ == changes ? changes : gather_(reported_.value_or(0), cards);
    bulletin.setFrom(id_);
    if (is_monitor_)
        write(bulletin.initMonitor(length(mesh_.self().addresses)), mesh_.self().addresses);
    bulletin.setIsFirst(!reported_);
    write_each(bulletin.initCards(length(cards)), cards);
    is_busy_ = true;
    next_report_ = mesh_.now() + limits::report_every;
    reported_ = reached;
    post_.ask(
        {.addresses = parent_->addresses}, letter, limits::letter_patience,
        [this, parent = *parent_](std::optional<Letter> answer) {
            is_busy_ = false;
            if (!answer || !answer->getReceipt().getIsMonitor()) {
                // Only news from well after this brings it back.
                known_.try_emplace(parent.id, Known{parent, mesh_.now()}).first->second.failed =
                    mesh_.now() + limits::report_gap;
                must_choose_ = true;
                reported_.reset();
                return;
            }
            const auto receipt = answer->getReceipt();
            learn(read(receipt.getMonitors()));
            if (receipt.getLacksEarlier()) reported_.reset();
            if (const auto group = read_if_set(receipt.getSomeGroup())) on_group(*group);
        });
}

void Uplink::answer(wire::Bulletin::Reader bulletin, wire::Receipt::Builder receipt) {
    learn(read(bulletin.getMonitors()));
    const std::vector<MonitorRef> monitors = of_use_at(read(bulletin.getSite()));
    write_each(receipt.initMonitors(length(monitors)), monitors);
    receipt.setIsMonitor(is_monitor_);
}

} // namespace peergrid
