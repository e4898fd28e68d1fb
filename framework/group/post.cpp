#include "group/post.hpp"

#include <algorithm>
#include <ranges>

#include "core/limits.hpp"

namespace peergrid {

Post::Post(Switchboard& board, Ambient& ambient) : line_(board), ambient_(ambient) {
    line_.attach(*this);
}

void Post::ask(const GroupRef& to, Outgoing& letter, Duration patience, OnAnswer on_answer) {
    const std::uint64_t id = ++last_errand_;
    letter->getLetter().setId(id);
    letter->getLetter().setGroup(to.name);
    Errand& errand = errands_[id];
    errand = {letter.frame(),
              std::move(on_answer),
              ambient_.now() + patience,
              ambient_.now() + limits::letter_hedge,
              {to.addresses.begin(), to.addresses.end()}};
    send_next(id, errand);
}

void Post::send_next(std::uint64_t id, Errand& errand) {
    std::erase_if(errand.untried, [&](const Address& address) {
        return std::ranges::contains(errand.tried, address) || errand.tried.size() >= limits::seeds;
    });
    if (errand.untried.empty()) return;
    const Address& address = errand.tried.emplace_back(errand.untried.front());
    const auto [link, is_new] = links_.try_emplace(address);
    if (is_new) ways_[link->second = line_.dial(address)].address = address;
    Way& way = ways_.at(link->second);
    way.close_at = ambient_.now() + limits::idle_letter_link;
    errand.awaited.insert(link->second);
    way.is_open ? line_.send(link->second, errand.frame) : way.queued.push_back(id);
}

void Post::go_on(std::uint64_t id) {
    const auto found = errands_.find(id);
    if (found == errands_.end()) return;
    Errand& errand = found->second;
    send_next(id, errand);
    if (errand.awaited.empty() && !errand.lead_is_coming) finish(id, std::nullopt);
}

void Post::finish(std::uint64_t id, std::optional<Letter> answer) {
    const auto errand = errands_.extract(id);
    // A link that has kept silent may be dead without knowing it.
    for (const LinkId link : errand.mapped().awaited)
        if (!answer || !ways_.at(link).is_open) ways_.at(link).close_at = {};
    if (errand.mapped().on_answer) errand.mapped().on_answer(answer);
}

void Post::tick() {
    const Time now = ambient_.now();
    for (auto next = errands_.begin(); next != errands_.end();) {
        const std::uint64_t id = next->first;
        Errand& errand = next->second;
        if (now > errand.deadline || (errand.awaited.empty() && !errand.lead_is_coming)) {
            finish(id, std::nullopt);
        } else if (now >= errand.hedge_at) {
            errand.hedge_at = now + limits::letter_hedge;
            if (std::exchange(errand.lead_is_coming, false))
                errand.untried.append_range(std::views::as_rvalue(std::exchange(errand.tried, {})));
            while (!errand.untried.empty()) send_next(id, errand);
        }
        next = errands_.upper_bound(id);
    }
    std::vector<LinkId> unused;
    for (const auto& [link, way] : ways_)
        if (now > way.close_at && std::ranges::none_of(errands_, [id = link](const auto& errand) {
                return errand.second.awaited.contains(id);
            }))
            unused.push_back(link);
    for (const LinkId link : unused) hang_up(link);
}

void Post::on_open(LinkId link) {
    Way& way = ways_.at(link);
    way.is_open = true;
    for (const std::uint64_t id : std::exchange(way.queued, {}))
        if (errands_.contains(id)) line_.send(link, errands_[id].frame);
}

void Post::on_frame(LinkId link, std::string_view frame) try {
    Incoming incoming(frame);
    const auto message = incoming.root();
    if (message.isHello() && message.getHello().getProtocol() != limits::protocol_version)
        hang_up(link);
    if (!message.isLetter()) return;
    const Letter answer = message.getLetter();
    const auto errand = errands_.find(answer.getId());
    if (errand == errands_.end()) return;
    errand->second.awaited.erase(link);
    if (!answer.isElsewhere()) {
        finish(answer.getId(), answer);
        return;
    }
    const std::vector<Address> referred = read(answer.getElsewhere().getAddresses());
    errand->second.untried.insert(errand->second.untried.begin(), referred.begin(), referred.end());
    if (answer.getElsewhere().getIsComing()) errand->second.lead_is_coming = true;
    go_on(answer.getId());
} catch (const std::exception& error) {
    ambient_.log(Ambient::Level::error, "closed a link after " + describe_handler_error(error));
    hang_up(link);
}

// A connection from the old address is dead, and nothing would show that before a letter timed out.
void Post::on_addresses_changed() {
    for (const LinkId link : std::vector(std::from_range, ways_ | std::views::keys)) hang_up(link);
}

void Post::hang_up(LinkId link) {
    line_.close(link);
    on_close(link, LinkEnd::broken, {});
}

void Post::on_close(LinkId link, LinkEnd /*end*/, const std::string& /*detail*/) {
    if (const auto way = ways_.extract(link)) links_.erase(way.mapped().address);
    std::vector<std::uint64_t> interrupted;
    for (auto& [id, errand] : errands_)
        if (errand.awaited.erase(link) > 0) interrupted.push_back(id);
    for (const std::uint64_t id : interrupted) go_on(id);
}

} // namespace peergrid
