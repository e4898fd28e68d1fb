#include "group/dialer.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

void Dialer::dial(const Target& target, const std::vector<Address>& addresses,
                  Duration most_backoff) {
    Round& round = rounds_[target];
    if (round.addresses != addresses) round = {};
    if (round.open > 0) return;
    if (round.failures > 0) {
        const Duration backoff = limits::tick / 4 * (1 << std::min(round.failures, 12U));
        if (ambient_.now() < round.ended + std::min(backoff, most_backoff)) return;
    }
    round = {.open = addresses.size(),
             .failures = round.failures,
             .id = ++last_round_id_,
             .addresses = addresses};
    for (const Address& address : addresses)
        attempts_[network_.dial(address)] = {target, address, ambient_.now() + limits::dial_time,
                                             round.id};
}

Dialer::Round* Dialer::find_round(const Attempt& attempt) {
    const auto round = rounds_.find(attempt.target);
    return round != rounds_.end() && round->second.id == attempt.round_id ? &round->second
                                                                          : nullptr;
}

const Dialer::Attempt* Dialer::attempt(LinkId link) const {
    const auto found = attempts_.find(link);
    return found == attempts_.end() ? nullptr : &found->second;
}

void Dialer::got_through(LinkId link) {
    attempts_.at(link).deadline = ambient_.now() + limits::handshake_time;
    ever_got_through_ = true;
}

void Dialer::succeeded(LinkId link) {
    Round* round = find_round(attempts_.extract(link).mapped());
    if (round == nullptr) return;
    --round->open;
    round->answered = true;
    round->failures = 0;
}

std::optional<Dialer::Failure> Dialer::failed(LinkId link, bool refused) {
    const auto attempt = attempts_.extract(link);
    Round* found = find_round(attempt.mapped());
    if (found == nullptr) return std::nullopt;
    Round& round = *found;
    round.all_refused = round.all_refused && refused;
    if (--round.open > 0 || round.answered) return std::nullopt;
    ++round.failures;
    round.ended = ambient_.now();
    return Failure{attempt.mapped().target, round.all_refused};
}

std::vector<LinkId> Dialer::overdue() const {
    std::vector<LinkId> links;
    for (const auto& [link, attempt] : attempts_)
        if (ambient_.now() > attempt.deadline) links.push_back(link);
    return links;
}

bool Dialer::has_failed(const Target& target) const {
    const auto round = rounds_.find(target);
    return round != rounds_.end() && round->second.failures > 0;
}

} // namespace peergrid
