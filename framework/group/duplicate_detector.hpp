// Distinguishes a restarted peer from a copy of its state directory. A second process with the ID
// of a connected peer is a *challenger*. Its connection is parked while the connected process, the
// *incumbent*, is pinged: if that one answers, both are alive.
#pragma once

#include <map>
#include <vector>

#include "core/ambient.hpp"
#include "core/network.hpp"

namespace peergrid {

class DuplicateDetector {
public:
    DuplicateDetector(Network& network, Ambient& ambient) : network_(network), ambient_(ambient) {}

    void add_challenger(LinkId challenger, LinkId incumbent);
    /// Tells the process behind `challenger` to take a new ID.
    void reject_challenger(LinkId challenger);
    [[nodiscard]] bool is_challenger(LinkId link) const { return challenges_.contains(link); }
    /// Returns whether `challenger` is now known to be a duplicate.
    [[nodiscard]] bool record_pong(LinkId incumbent, LinkId challenger);
    /// The challengers of a closed incumbent are disconnected, and are accepted when they redial.
    void on_close(LinkId link);
    /// Closes expired challenges, and returns the incumbents that did not answer.
    [[nodiscard]] std::vector<LinkId> expire_challenges();

private:
    struct Challenge {
        LinkId incumbent = LinkId::none; // none once it has answered
        Time deadline;
    };

    Network& network_;
    Ambient& ambient_;
    std::map<LinkId, Challenge> challenges_; // by challenger
};

} // namespace peergrid
