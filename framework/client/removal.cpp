#include "client/removal.hpp"

#include <algorithm>

#include "client/survey.hpp"
#include "core/fail.hpp"

namespace peergrid {
namespace {

// Sends `letter` to each live scheduler and monitor among `peers`, since a group may have no
// leader.
void notify_watchers(Client& client, const std::vector<Sighting>& peers, Outgoing& letter) {
    struct Progress {
        std::size_t pending_count = 0;
        std::size_t answer_count = 0;
    };
    const auto progress = std::make_shared<Progress>();
    for (const Sighting& peer : peers) {
        if (peer.health == Health::lost || !is_watcher(peer.member)) continue;
        ++progress->pending_count;
        client.entry().mesh().post().ask({.addresses = peer.member.addresses}, letter,
                                         limits::letter_patience,
                                         [progress](std::optional<Letter> answer) {
                                             --progress->pending_count;
                                             if (answer) ++progress->answer_count;
                                         });
    }
    client.wait([&] { return progress->pending_count == 0; });
    if (progress->answer_count == 0)
        unavailable("no scheduler or monitor answered; nothing was removed");
}

std::vector<Sighting> filter_by_group(std::vector<Sighting> peers, const std::string& group) {
    std::erase_if(peers, [&](const Sighting& peer) { return !peer.member.is_in(group); });
    return peers;
}

bool is_live(const Sighting& peer) {
    return peer.health != Health::lost;
}

void send_group_removal(Client& client, const std::vector<Sighting>& peers,
                        const std::string& name) {
    Outgoing letter;
    letter->initLetter().setRemoveGroup(name);
    notify_watchers(client, peers, letter);
}

} // namespace

void remove_lost_peer(Client& client, const std::string& id) {
    const std::vector<Sighting> peers = find_peers(client, {});
    const auto peer =
        std::ranges::find(peers, id, [](const Sighting& one) { return to_string(one.member.id); });
    if (peer == peers.end()) bad_input("no peer has the ID '{}'; `peergrid peers` lists them", id);
    if (is_live(*peer))
        bad_input("peer {} is not lost; stop it with `peergrid down` on its machine first", id);
    const std::string& group = peer->member.group;
    const std::vector<Sighting> members = filter_by_group(peers, group);
    if (members.size() == 1) {
        send_group_removal(client, peers, group);
    } else if (std::ranges::none_of(members, is_live)) {
        bad_input("all peers of group {0} are lost; `peergrid remove --group {0}` removes them",
                  group);
    } else {
        Outgoing letter;
        letter->initLetter().setRemovePeer(raw(peer->member.id));
        notify_watchers(client, members, letter);
    }
}

void remove_lost_group(Client& client, const std::string& name) {
    const std::vector<Sighting> peers = find_peers(client, {});
    const std::vector<Sighting> members = filter_by_group(peers, name);
    if (std::ranges::any_of(members, is_live))
        bad_input("group {} has a peer that is not lost; stop it with `peergrid down` on its "
                  "machine first",
                  name);
    // The monitors list the peers of a lost group for only a few minutes.
    if (members.empty() &&
        !std::ranges::contains(ask_every_group(client, [](Connection&) {}), name))
        bad_input("no group named '{}' is down; `peergrid jobs` names those that are", name);
    send_group_removal(client, peers, name);
}

} // namespace peergrid
