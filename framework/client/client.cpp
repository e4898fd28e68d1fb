#include "client/client.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {
namespace {

bool has_lead(Connection& connection) {
    return connection.mesh().serving_lead() != nullptr;
}

} // namespace

Client::Client(std::unique_ptr<Host> host, Options options)
    : hashes(options.hash_folder), options_(std::move(options)), host_(std::move(host)),
      switchboard_(host_->network()) {
    host_->on_tick([this] {
        for (Connection& connection : connections_) connection.mesh().tick();
    });
}

Connection& Client::open(const GroupRef& group) {
    PeerMemory memory{{.id = ambient().new_peer_id(),
                       .group = group.name,
                       .client = true,
                       .site = options_.site}};
    if (Connection* guide = any_with_lead(); guide != nullptr && guide->mesh().is_wide())
        memory.neighbours = guide->mesh().known_groups();
    const bool needs_seeds = group.addresses.empty() && memory.neighbours.empty();
    return connections_.emplace_back(*this, switchboard_, memory,
                                     needs_seeds ? options_.seeds : group.addresses);
}

Connection& Client::connect(const GroupRef& group) {
    const auto known = std::ranges::find_if(connections_, [&](Connection& connection) {
        return is_private() || connection.mesh().self().is_in(group.name);
    });
    if (known == connections_.end()) return open(group);
    if (!has_lead(*known)) known->mesh().add_seeds(group.addresses);
    return *known;
}

Connection* Client::any_with_lead() {
    if (entry_ != nullptr && has_lead(*entry_)) return entry_;
    const auto found = std::ranges::find_if(connections_, has_lead);
    return found == connections_.end() ? nullptr : &*found;
}

Connection& Client::entry() {
    if (is_private()) return connections_.front();
    if (Connection* only = any_with_lead(); only != nullptr && !only->mesh().is_wide())
        return *only;
    if (entry_ == nullptr) entry_ = &open({});
    Mesh& mesh = entry_->mesh();
    if (has_lead(*entry_)) return *entry_;
    const auto has_others = [&] { return mesh.directions() && !mesh.directions()->others.empty(); };
    entry_->wait([&] { return mesh.has_heard_of_holders() || has_others(); });
    if (!mesh.is_wide() && !has_others()) return *entry_;

    const auto wait_for = [&](Duration time, const auto& done) {
        wait([&, until = mesh.now() + time] { return done() || mesh.now() > until; });
    };
    // A peer names the other groups before the holders; until then the grid would seem to have one.
    const auto is_ready = [](Connection* connection) {
        return connection != nullptr && has_lead(*connection) &&
               connection->mesh().has_heard_of_holders();
    };
    wait_for(limits::ask_the_way_every, [&] { return is_ready(entry_); });
    if (any_with_lead() == nullptr) {
        // A monitor that has just started is still learning of other groups.
        std::vector<GroupRef> tried;
        wait_for(limits::letter_patience, [&] {
            std::vector<GroupRef> others = mesh.neighbours();
            if (has_others()) others.append_range(mesh.directions()->others);
            for (const GroupRef& other : others)
                if (!other.name.empty() && !std::ranges::contains(tried, other))
                    std::ignore = connect(tried.emplace_back(other));
            return is_ready(any_with_lead());
        });
    }
    if (Connection* other = any_with_lead()) entry_ = other;
    return *entry_;
}

// Monitors may be all that the first group has, until another group reports to them.
Connection& Client::wait_for_entry_with_scheduler() {
    Connection& first = entry();
    if (is_private() || has_lead(first) || first.mesh().is_wide()) return first;
    first.wait([&] { return has_lead(first) || first.mesh().is_wide(); });
    return entry();
}

std::vector<std::string> Client::visit(const std::vector<GroupRef>& groups,
                                       const std::function<void(Connection&)>& use) {
    std::vector<std::string> missed;
    std::set<std::string> used;
    for (auto next = groups.begin(); next != groups.end();) {
        // Those that are opened only for this are closed again, since there may be hundreds.
        const std::shared_ptr<void> close(nullptr, [this, kept = connections_.size()](void*) {
            while (connections_.size() > kept) connections_.pop_back();
        });
        std::vector<std::pair<Connection*, const GroupRef*>> some;
        for (; next != groups.end() && some.size() < limits::groups_asked_at_once; ++next)
            some.emplace_back(&connect(*next), &*next);
        wait([&, began = ambient().now()] {
            return std::ranges::all_of(some, [&](const auto& one) {
                const auto& [connection, group] = one;
                const Mesh& mesh = connection->mesh();
                const bool is_absent =
                    !group->addresses.empty() && !mesh.ever_linked() &&
                    (mesh.all_seeds_failed() ||
                     (group->is_lost && mesh.now() - began > limits::letter_hedge));
                return has_lead(*connection) || is_absent ||
                       mesh.now() - began > limits::letter_patience;
            });
        });
        for (const auto& [connection, group] : some) {
            const std::string name = connection->mesh().self().group;
            if (used.contains(name)) continue;
            // A group may be named again, with better addresses.
            std::erase(missed, name);
            if (has_lead(*connection)) {
                used.insert(name);
                use(*connection);
            } else {
                missed.push_back(name);
            }
        }
    }
    return missed;
}

void Client::check_interrupt() const {
    if (options_.interrupt != nullptr && *options_.interrupt)
        throw Error(Error::Kind::interrupted, "interrupted");
}

void Client::wait(const std::function<bool()>& done) {
    for (settle(); check_interrupt(), !done();) turn();
}

void Client::turn() {
    host_->turn();
    settle();
}

void Client::settle() {
    for (Connection& connection : connections_) connection.mesh().settle();
    host_->flush();
    // The first one's, or a listing of all groups would rewrite the address book for each.
    if (!connections_.empty() && connections_.front().has_new_holders() && options_.on_holders)
        options_.on_holders(connections_.front().mesh());
}

} // namespace peergrid
