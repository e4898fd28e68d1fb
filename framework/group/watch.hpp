// Failure detection: heartbeats, suspicion, and asking others before giving a peer up.
#pragma once

#include <map>
#include <set>

#include "core/network.hpp"
#include "core/wire.hpp"
#include "group/directory.hpp"

namespace peergrid {

/// Whether a peer acts on the loss of others, and so takes care to be right about it.
[[nodiscard]] inline bool is_watcher(const Member& member) {
    return member.roles.has(Role::scheduler) || member.roles.has(Role::monitor);
}

class Watch {
public:
    Watch(const Member& self, Directory& directory, Network& network, Ambient& ambient)
        : self_(self), directory_(directory), network_(network), ambient_(ambient),
          last_tick_(ambient.now()), last_beat_(last_tick_) {}

    void heard_from(Contact& contact);
    /// Returns whether the message was for the watch.
    bool on_message(Contact& from, wire::Message::Reader message);
    /// Returns the peers whose links have gone silent. A client that has a lead sends no beats on
    /// links that it does not use, since there may be hundreds of clients.
    [[nodiscard]] std::vector<PeerId> tick(bool is_served_client);
    /// Looks at a contact without a link, and gives it up if it is time.
    void judge(Contact& contact);

private:
    struct Probe {
        Time ends;
        std::set<PeerId> asked;
    };

    void probe(Contact& contact);
    void give_up(Contact& contact);

    const Member& self_;
    Directory& directory_;
    Network& network_;
    Ambient& ambient_;
    Time last_tick_;
    Time last_beat_;
    std::uint64_t all_linked_at_ = 0; // a revision at which nobody had to be judged
    std::map<PeerId, Probe> probes_;
};

} // namespace peergrid
