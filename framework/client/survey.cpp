#include "client/survey.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/where.hpp"
#include "group/wayfinding.hpp"

namespace peergrid {
namespace {

Directions ask_monitors(Connection& entry, const std::string& where, std::uint64_t most_peers) {
    Mesh& mesh = entry.mesh();
    std::vector<Address> first = mesh.own_group().addresses;
    first.append_range(mesh.signposts());
    const auto answer = std::make_shared<std::optional<Directions>>();
    ask_the_way(mesh.post(), std::move(first),
                {.purpose = Question::Purpose::SURVEY, .where = where, .most_peers = most_peers},
                [answer](Directions directions) { *answer = std::move(directions); });
    entry.client().wait([&] { return answer->has_value(); });
    return std::move(**answer);
}

// The ring knows of a new group sooner than the monitors; and of one that was lost with the top
// monitor, only the ring does.
bool is_accounted_for(const GroupRef& neighbour, const std::vector<GroupCard>& cards) {
    return (neighbour.is_lost && !neighbour.has_jobs) ||
           std::ranges::any_of(cards, [&](const GroupCard& card) {
               return (card.group.name == neighbour.name &&
                       (card.has_lead() || neighbour.is_lost)) ||
                      std::ranges::contains(card.aliases, neighbour.name);
           });
}

std::vector<GroupRef> neighbours_beside(const std::vector<GroupCard>& cards, const Mesh& mesh) {
    std::vector<GroupRef> groups = mesh.neighbours();
    std::erase_if(groups, [&](const GroupRef& group) { return is_accounted_for(group, cards); });
    return groups;
}

// Visits `groups`, and then those of their neighbours that no card accounts for, and so on round
// the ring. Leaves out the entry's, and returns the names of those that were missed.
std::vector<std::string> visit_onwards(Connection& entry, std::vector<GroupRef> groups,
                                       const std::vector<GroupCard>& cards,
                                       const std::function<void(Connection&)>& use) {
    std::set<std::string> named;
    std::set<std::string> used;
    const auto is_new = [&](const std::string& name) {
        return name != entry.mesh().self().group && used.insert(name).second;
    };
    for (const GroupRef& group : groups) named.insert(group.name);
    std::vector<std::string> missed;
    const auto use_once = [&](Connection& group) {
        const Mesh& mesh = group.mesh();
        // It may have merged into the entry's group since that was asked.
        const Member& own = entry.mesh().self();
        const bool has_just_merged =
            mesh.self().group == own.group && mesh.self().aliases != own.aliases;
        if (!is_new(mesh.self().group) && !has_just_merged) return;
        use(group);
        for (const GroupRef& next : mesh.neighbours())
            if (!named.contains(next.name) && !entry.mesh().self().is_in(next.name) &&
                !is_accounted_for(next, cards)) {
                named.insert(next.name);
                groups.push_back(next);
            }
    };
    while (!groups.empty())
        missed.append_range(
            std::views::as_rvalue(entry.client().visit(std::exchange(groups, {}), use_once)));
    std::erase_if(missed, [&](const std::string& name) { return !is_new(name); });
    return missed;
}

// Only a lead knows every worker. Without one, the holders are what there is to show.
std::vector<Sighting> own_peers(Connection& group) {
    std::vector<Sighting> peers = group.mesh().sightings(false);
    const bool has_lead = group.mesh().expects_lead();
    if (has_lead) {
        Outgoing message;
        message->initRequest().setPeers();
        group.call(message, {.on_reply = [&](wire::Reply::Reader reply) {
                       peers = read(reply.getPeers());
                   }});
    }
    for (Sighting& peer : peers) // a lead lists itself first
        peer.member.serves = has_lead && &peer == &peers.front();
    return peers;
}

} // namespace

std::vector<std::string> ask_every_group(Client& client,
                                         const std::function<void(Connection&)>& ask) {
    Connection& entry = client.wait_for_entry_with_scheduler();
    const auto has_merged = [&entry, aliases = entry.mesh().self().aliases] {
        return entry.mesh().self().aliases != aliases;
    };
    ask(entry);
    if (!entry.mesh().is_wide() && !has_merged()) return {};
    std::vector<GroupCard> cards = ask_monitors(entry, {}, 0).cards;
    // The last card of a lost group may be older than its first job, so the ring decides.
    std::erase_if(cards,
                  [](const GroupCard& card) { return !card.has_lead() && !card.group.has_jobs; });
    std::vector<GroupRef> groups = neighbours_beside(cards, entry.mesh());
    for (const GroupCard& card : cards) groups.push_back(card.group);
    std::vector<std::string> missed = visit_onwards(entry, std::move(groups), cards, ask);
    // It has merged meanwhile with a group that was then skipped as the entry's own.
    if (has_merged()) ask(entry);
    return missed;
}

JobHandle find_job(Client& client, const std::string& job) {
    const auto handle = [&](const JobId& id) {
        return JobHandle(client.share(client.connect({group_of(id)})), id);
    };
    if (could_be_job_id(job)) return handle(job);

    std::vector<JobStatus> found;
    std::optional<Error> unknown;
    std::vector<std::string> incomplete; // groups
    const std::vector<std::string> missed = ask_every_group(client, [&](Connection& group) {
        Outgoing message;
        if (job == "last")
            message->initRequest().setLastOf(as_data(client.options().owner));
        else
            message->initRequest().setNamed(as_data(job));
        const auto call =
            group.start(message, {.on_reply = [&](wire::Reply::Reader reply) {
                            found.push_back(group.client().statuses.read_reply(reply.getStatus()));
                        }});
        group.wait([&] { return call->done; });
        if (!call->error) return;
        const bool is_unavailable = call->error->kind() == Error::Kind::unavailable;
        if (!call->is_unknown && !is_unavailable) throw Error(*call->error);
        if (is_unavailable) incomplete.push_back(group.mesh().self().group);
        if (!unknown || is_unavailable) unknown = call->error;
    });
    std::ranges::sort(found, {}, &JobStatus::id);
    found.erase(std::ranges::unique(found, {}, &JobStatus::id).begin(), found.end());
    if (found.empty() && !missed.empty())
        unavailable("job {} is unavailable: if it exists, it is in group {}, which is down", job,
                    fmt::join(missed, " or "));
    if (found.empty()) throw Error(*unknown);
    const JobId latest = std::ranges::max(found, {}, &JobStatus::submitted).id;
    if (found.size() > 1 && job != "last")
        bad_input("{} jobs have the name {}; give an ID, such as the latest one's, {}",
                  found.size(), job, latest);
    if (!missed.empty())
        client.ambient().warn("taking {} for '{}', though group {} is down and may have another",
                              latest, job, fmt::join(missed, " and "));
    if (!incomplete.empty())
        client.ambient().warn(
            "taking {} for '{}', though a scheduler of group {} is down and may have another",
            latest, job, fmt::join(incomplete, " and "));
    return handle(latest);
}

std::vector<Sighting> find_peers(Client& client, const PeerQuery& query) {
    const Where where(query.where);
    std::vector<Sighting> peers;
    std::map<PeerId, std::size_t> places;
    // One that has moved is also in its old group's list, as lost.
    const auto add = [&](std::vector<Sighting> more) {
        for (Sighting& peer : more) {
            if (!where.selects(peer)) continue;
            const auto [place, is_new] = places.try_emplace(peer.member.id, peers.size());
            if (is_new)
                peers.push_back(std::move(peer));
            else if (peer.health < peers[place->second].health)
                peers[place->second] = std::move(peer);
        }
    };
    Connection& entry = client.entry();
    add(own_peers(entry));
    if (entry.mesh().is_wide() && peers.size() < query.limit) {
        Directions answer = ask_monitors(entry, query.where, query.limit);
        std::vector<GroupCard>& cards = answer.cards;
        for (GroupCard& card : cards)
            if (!entry.mesh().self().is_in(card.group.name)) add(std::move(card.peers));
        std::vector<GroupRef> groups = neighbours_beside(cards, entry.mesh());
        // Cards that are not the top's may leave out any group; only the whole ring shows which.
        for (const GroupCard& card : cards)
            if (!answer.is_from_top && card.has_lead() &&
                !entry.mesh().self().is_in(card.group.name))
                groups.push_back(card.group);
        for (const std::string& missed :
             visit_onwards(entry, std::move(groups), cards,
                           [&](Connection& group) { add(own_peers(group)); }))
            if (std::ranges::none_of(cards, [&](const GroupCard& card) {
                    return card.group.name == missed && card.has_lead();
                }))
                client.ambient().warn("group {} is down, and no monitor remembers its peers",
                                      missed);
    }
    if (peers.empty() && !query.where.empty())
        client.ambient().warn("no live peer meets the conditions{}", where.hint());
    peers.resize(std::min<std::uint64_t>(peers.size(), query.limit));
    return peers;
}

} // namespace peergrid
