#include "group/staffing.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <tuple>

#include "core/limits.hpp"

namespace peergrid {
namespace {

using Members = std::vector<const Member*>;
constexpr std::size_t safe_copies = 2;

Members holders_of(const Mesh& mesh, Role role) {
    Members members;
    if (mesh.self().keeps(role)) members.push_back(&mesh.self());
    for (const auto& [id, contact] : mesh.contacts())
        if (!contact.lost() && contact.member.keeps(role)) members.push_back(&contact.member);
    return members;
}

// Includes those that have yet to be dialled back.
Members candidates_for(const Mesh& mesh, Role role) {
    const auto fits = [&](const Member& member) {
        return member.promotable && !member.disk_is_full && !member.keeps(role);
    };
    Members members;
    if (fits(mesh.self())) members.push_back(&mesh.self());
    for (const auto& [id, contact] : mesh.contacts())
        if (!contact.lost() && fits(contact.member) && !contact.member.addresses.empty() &&
            contact.dial_back != Contact::DialBack::failed && contact.passed_over_until == Time{})
            members.push_back(&contact.member);
    return members;
}

// Counts no further than safety needs.
std::size_t hosts_of(std::span<const Member* const> members) {
    if (members.empty()) return 0;
    const auto elsewhere = [&](const Member* member) {
        return member->host_id != members[0]->host_id;
    };
    return std::ranges::any_of(members, elsewhere) ? 2 : 1;
}

bool shares_host(const Member& member, const Members& others) {
    return std::ranges::any_of(others, [&](const Member* other) {
        return other != &member && other->host_id == member.host_id;
    });
}

bool may_be_dismissed(const Member& member, Role role) {
    return !member.named.has(role) && !(role == Role::scheduler && member.leads);
}

bool is_to_be_replaced(const Member& member, Role role) {
    return member.disk_is_full && role != Role::monitor;
}

bool can_be_invited_now(const Mesh& mesh, const Member& member) {
    const Contact* contact = mesh.contact(member.id);
    return contact == nullptr ||
           (contact->health == Health::alive && contact->dial_back == Contact::DialBack::answered);
}

// Adds the peers that could be invited to `members`.
Quorum get_possible_quorum(const Mesh& mesh, Role role, Members members) {
    const std::size_t wanted = redundancy(mesh);
    // With a redundancy of 1, only a group that has no holder invites one.
    if (wanted > 1 || members.empty())
        for (const Member* candidate : candidates_for(mesh, role))
            if (!std::ranges::contains(members, candidate) && (wanted > 1 || members.empty()))
                members.push_back(candidate);
    const std::size_t copies = std::min(safe_copies, members.size());
    return {copies, std::min(copies, hosts_of(members))};
}

} // namespace

std::size_t redundancy(const Mesh& mesh) {
    std::uint32_t most = mesh.self().redundancy;
    for (const auto& [id, contact] : mesh.contacts())
        most = std::max(most, contact.member.redundancy);
    return most == 0 ? limits::default_redundancy : most;
}

bool is_named_group(const Mesh& mesh) {
    const std::string& name = mesh.self().group;
    return name.substr(0, name.find('.')) != first_group || mesh.self().group_is_named ||
           std::ranges::any_of(mesh.contacts(), [](const auto& entry) {
               return entry.second.member.group_is_named;
           });
}

// A full follower pauses the group only while its copy is needed.
std::string why_full(const Mesh& mesh) {
    const Members schedulers = mesh.linked(Role::scheduler);
    const auto full = std::ranges::find_if(schedulers, &Member::disk_is_full);
    if (full == schedulers.end()) return {};
    Members writable = schedulers;
    std::erase_if(writable, std::mem_fn(&Member::disk_is_full));
    if (!mesh.self().disk_is_full && Quorum::possible(mesh, Role::scheduler).met_by(writable))
        return {};
    return fmt::format("the disk of the scheduler {} is nearly full; free some space, or "
                       "`peergrid forget` old jobs",
                       describe(**full));
}

ChunkRule choose_chunk_rule(const Mesh& mesh) {
    Members holders = holders_of(mesh, Role::cache);
    Members writable = holders;
    std::erase_if(writable, std::mem_fn(&Member::disk_is_full));
    Quorum quorum = get_possible_quorum(mesh, Role::cache, std::move(writable));
    const bool uses_full_caches = quorum.copies == 0 && !holders.empty();
    if (uses_full_caches) quorum = get_possible_quorum(mesh, Role::cache, std::move(holders));
    return {static_cast<std::uint8_t>(quorum.copies), static_cast<std::uint8_t>(quorum.hosts),
            static_cast<std::uint8_t>(std::max(redundancy(mesh), safe_copies)), uses_full_caches};
}

Quorum Quorum::possible(const Mesh& mesh, Role role, bool with_self) {
    Members members = holders_of(mesh, role);
    if (with_self && !mesh.self().keeps(role)) members.push_back(&mesh.self());
    return get_possible_quorum(mesh, role, std::move(members));
}

bool Quorum::met_by(std::span<const Member* const> holders) const {
    return holders.size() >= copies && hosts_of(holders) >= hosts;
}

bool Recruiter::awaits_answer(Role role) {
    const auto invitation = invitations_.find(role);
    if (invitation == invitations_.end()) return false;
    const Member* invitee = mesh_.linked(invitation->second.peer);
    if (invitee != nullptr && invitee->promotable && !invitee->keeps(role)) {
        if (mesh_.now() < invitation->second.deadline) return true;
        mesh_.pass_over(invitee->id);
    }
    if (invitee != nullptr && invitee->keeps(role) && on_promoted) on_promoted(*invitee, role);
    invitations_.erase(invitation);
    return false;
}

void Recruiter::fill(Role role, std::size_t wanted, bool urgent) {
    if (awaits_answer(role)) return;
    Members holders = holders_of(mesh_, role);
    std::erase_if(holders, [&](const Member* member) { return is_to_be_replaced(*member, role); });
    const bool is_short = holders.size() < wanted;
    if (!is_short && (wanted < safe_copies || hosts_of(holders) > 1)) return;

    // Best is a new host; then a peer that was handing this role over and still has the data.
    const auto rank = [&](const Member* member) {
        return std::tuple(shares_host(*member, holders), !member->roles.has(role),
                          !can_be_invited_now(mesh_, *member), !member->eager,
                          std::popcount(member->roles.bits), member->id);
    };
    const Members candidates = candidates_for(mesh_, role);
    if (candidates.empty()) return;
    const Member& best = **std::ranges::min_element(candidates, {}, rank);
    if (!can_be_invited_now(mesh_, best) || (!is_short && shares_host(best, holders))) return;
    if (!urgent && !best.eager && mesh_.now() - since_ < limits::promotion_grace) return;

    mesh_.ambient().info("inviting {} to be a {}", describe(best), to_string(role));
    invitations_[role] = {best.id, mesh_.now() + limits::invitation_time};
    Outgoing message;
    message->setInvite(static_cast<std::uint8_t>(role));
    mesh_.send(best.id, message);
}

void Recruiter::trim(Role role, std::size_t wanted) {
    Members holders = holders_of(mesh_, role);
    const auto is_linked = [&](const Member* member) {
        return mesh_.linked(member->id) != nullptr;
    };
    if (holders.size() <= wanted || !std::ranges::all_of(holders, is_linked)) {
        surplus_since_.erase(role);
        return;
    }
    if (mesh_.now() - surplus_since_.try_emplace(role, mesh_.now()).first->second <
        limits::surplus_time)
        return;

    const auto sound = std::ranges::stable_partition(
        holders, [&](const Member* member) { return is_to_be_replaced(*member, role); });
    for (const Member* member :
         std::span(holders.begin(), sound.size() > wanted ? holders.end() : sound.begin())) {
        Members rest = holders;
        std::erase(rest, member);
        if (!may_be_dismissed(*member, role) ||
            hosts_of(rest) < std::min(wanted, hosts_of(holders)))
            continue;
        mesh_.ambient().info("dismissing {} as a {}: there are enough", describe(*member),
                             to_string(role));
        Outgoing message;
        message->setDismiss(static_cast<std::uint8_t>(role));
        mesh_.send(member->id, message);
        surplus_since_.erase(role);
        return;
    }
}

} // namespace peergrid
