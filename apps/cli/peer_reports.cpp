#include "peer_reports.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "core/units.hpp"
#include "text_layout.hpp"

namespace peergrid::cli {
namespace {

bool works(const PeerStatus& peer) {
    return std::ranges::contains(peer.roles, "worker");
}

std::string roles_text(const PeerStatus& peer) {
    std::vector<std::string> roles = peer.roles;
    if (peer.lead) std::ranges::replace(roles, "scheduler", "scheduler (lead)");
    if (!peer.lent_to.empty())
        std::ranges::replace(roles, "worker", "worker (lent to " + peer.lent_to + ')');
    std::vector<std::string> extras;
    for (const auto& [name, amount] : peer.resources)
        extras.push_back(fmt::format("{}={}", name, amount));
    for (const auto& [name, value] : peer.labels)
        extras.push_back(fmt::format("{}={}", name, value));
    return fmt::format("{}{}{}", fmt::join(roles, ", "), extras.empty() ? "" : "; ",
                       fmt::join(extras, ", "));
}

// What follows the columns that say which peer it is.
const std::vector<std::string> detail_names{"STATE", "CPUS", "MEMORY", "GPUS", "LOAD", "ROLES"};

void add_details(std::vector<std::string>& row, const PeerStatus& peer) {
    row.insert(row.end(),
               {peer.draining && peer.state == "alive" ? "draining"
                : peer.left                            ? "left"
                                                       : peer.state,
                works(peer) ? std::to_string(peer.cpus) : "-",
                works(peer) ? format_bytes(peer.memory) : "-",
                works(peer) ? std::to_string(peer.gpus) : "-",
                peer.state == "lost" ? "-" : fmt::format("{:.2f}", peer.load), roles_text(peer)});
}

void sort(std::vector<PeerStatus>& peers) {
    std::ranges::sort(peers, {}, [](const PeerStatus& peer) {
        return std::tie(peer.site, peer.group, peer.host, peer.roles, peer.pid);
    });
}

struct Branch {
    std::map<std::string, Branch> branches;
    std::vector<const PeerStatus*> peers;
};

void add_rows(Table& rows, const Branch& branch, const std::string& indent) {
    for (const PeerStatus* peer : branch.peers)
        add_details(rows.emplace_back(std::vector{indent + peer->host, peer->id}), *peer);
    for (const auto& [name, below] : branch.branches) {
        rows.emplace_back(rows.front().size()).front() = indent + name;
        add_rows(rows, below, indent + "  ");
    }
}

} // namespace

std::string peers_text(std::vector<PeerStatus> peers, std::size_t width) {
    sort(peers);
    Table rows{{"ID", "HOST", "PID", "ADDRESS", "SITE", "GROUP"}};
    rows.front().append_range(detail_names);
    for (const PeerStatus& peer : peers)
        add_details(rows.emplace_back(std::vector<std::string>{
                        peer.id, peer.host, std::to_string(peer.pid),
                        peer.addresses.empty() ? "-" : peer.addresses.front(),
                        peer.site.empty() ? "-" : peer.site, peer.group}),
                    peer);
    // A grid without sites or groups is not told about them.
    for (const auto& [name, usual] : {std::pair("SITE", "-"), {"GROUP", "main"}}) {
        const auto column = std::ranges::find(rows.front(), name) - rows.front().begin();
        if (std::all_of(rows.begin() + 1, rows.end(), [&, usual = usual](const auto& row) {
                return row.begin()[column] == usual;
            }))
            for (auto& row : rows) row.erase(row.begin() + column);
    }
    return format_table(std::move(rows), width, 50,
                        {"PID", "ADDRESS", "LOAD", "GPUS", "ID", "MEMORY", "CPUS", "SITE"});
}

std::string peers_tree(std::vector<PeerStatus> peers, bool by_role, std::size_t width) {
    sort(peers);
    Branch root;
    for (const PeerStatus& peer : peers)
        for (const std::string& role : by_role ? peer.roles : std::vector<std::string>{""}) {
            Branch* branch = by_role ? &root.branches[role + 's'] : &root;
            if (!peer.site.empty())
                for (const std::string& level : split(peer.site, '/'))
                    branch = &branch->branches["site " + level];
            branch->branches["group " + peer.group].peers.push_back(&peer);
        }
    Table rows{{"HOST", "ID"}};
    rows.front().append_range(detail_names);
    add_rows(rows, root, "");
    return format_table(std::move(rows), width, 50, {"LOAD", "GPUS", "ID", "MEMORY", "CPUS"});
}

} // namespace peergrid::cli
