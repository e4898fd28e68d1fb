// When to dial whom: retries with backoff, over all of a peer's addresses at once.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/network.hpp"

namespace peergrid {

class Dialer {
public:
    /// A known peer, or a seed: an address at which any peer will do.
    using Target = std::variant<PeerId, Address>;

    /// A round in which none of a target's addresses gave the right peer.
    struct Failure {
        Target target;
        bool all_refused = false;
    };

    Dialer(Network& network, Ambient& ambient) : network_(network), ambient_(ambient) {}

    /// Starts a round, unless one to the same addresses is under way or failed less than a backoff
    /// ago.
    void dial(const Target& target, const std::vector<Address>& addresses, Duration most_backoff);
    void forget(const Target& target) { rounds_.erase(target); }
    void reset_backoffs() { rounds_.clear(); }

    struct Attempt {
        Target target;
        Address address;
        Time deadline;
        std::uint64_t round_id = 0;
    };
    /// Null for a link that was not dialled, or has had its hello.
    [[nodiscard]] const Attempt* attempt(LinkId link) const;
    /// Its call was taken. A busy peer gets longer to answer, since another call would only join
    /// the end of its queue.
    void got_through(LinkId link);
    [[nodiscard]] bool ever_got_through() const { return ever_got_through_; }
    void succeeded(LinkId link);
    [[nodiscard]] std::optional<Failure> failed(LinkId link, bool refused);
    [[nodiscard]] std::vector<LinkId> overdue() const;
    [[nodiscard]] bool has_failed(const Target& target) const;

private:
    struct Round {
        std::size_t open = 0;
        bool answered = false;
        bool all_refused = true;
        unsigned failures = 0;
        Time ended;
        std::uint64_t id = 0;
        std::vector<Address> addresses;
    };

    /// Null if a later round has replaced it.
    [[nodiscard]] Round* find_round(const Attempt& attempt);

    Network& network_;
    Ambient& ambient_;
    std::map<Target, Round> rounds_;
    std::map<LinkId, Attempt> attempts_;
    bool ever_got_through_ = false;
    std::uint64_t last_round_id_ = 0;
};

} // namespace peergrid
