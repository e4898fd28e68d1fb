#include "group/switchboard.hpp"

#include <algorithm>

namespace peergrid {

Switchboard::Switchboard(Network& network, NetworkEvents* owner)
    : network_(network), owner_(owner) {
    network.attach(*this);
}

NetworkEvents* Switchboard::user_of(LinkId link) const {
    const auto line = lines_.find(link);
    return line == lines_.end() ? owner_ : line->second->events_;
}

void Switchboard::on_open(LinkId link) {
    if (NetworkEvents* user = user_of(link)) user->on_open(link);
}

void Switchboard::on_activity(LinkId link) {
    if (NetworkEvents* user = user_of(link)) user->on_activity(link);
}

void Switchboard::on_frame(LinkId link, std::string_view frame) {
    if (NetworkEvents* user = user_of(link)) user->on_frame(link, frame);
}

void Switchboard::on_close(LinkId link, LinkEnd end, const std::string& detail) {
    NetworkEvents* user = user_of(link);
    if (const auto line = lines_.extract(link)) line.mapped()->links_.erase(link);
    if (user != nullptr) user->on_close(link, end, detail);
}

void Switchboard::on_discovered(const Address& address) {
    if (owner_ != nullptr) owner_->on_discovered(address);
    for (const Line* line : discoverers_) line->events_->on_discovered(address);
}

void Switchboard::on_addresses_changed() {
    // Each line once, by its first link, in a fixed order. One user may destroy another's line.
    std::set<LinkId> first_links;
    for (const auto& [link, line] : lines_) first_links.insert(*line->links_.begin());
    for (const LinkId link : first_links)
        if (lines_.contains(link)) user_of(link)->on_addresses_changed();
    if (owner_ != nullptr) owner_->on_addresses_changed();
}

Line::~Line() {
    while (!links_.empty()) Line::close(*links_.begin());
    std::erase(board_.discoverers_, this);
}

LinkId Line::dial(const Address& address) {
    const LinkId link = network_.dial(address);
    board_.lines_[link] = this;
    links_.insert(link);
    return link;
}

void Line::close(LinkId link) {
    board_.lines_.erase(link);
    links_.erase(link);
    network_.close(link);
}

void Line::discover() {
    if (!std::ranges::contains(board_.discoverers_, this)) board_.discoverers_.push_back(this);
    network_.discover();
}

} // namespace peergrid
