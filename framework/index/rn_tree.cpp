#include "index/rn_tree.hpp"

#include "index/tree_search.hpp"

namespace peergrid {

RnTree::RnTree(Seat seat, TreePolicy policy)
    : seat_(std::move(seat)), policy_(policy), chord_(seat_.self, seat_.courier, seat_.ambient) {}

void RnTree::leave() {
    chord_.leave();
    Outgoing letter;
    write(letter->initLetter().initFarewell(), chord_.self());
    if (parent_) seat_.courier.ask(*parent_, letter, limits::lookup_patience, {});
    for (const GroupRef& child : children())
        seat_.courier.ask(child, letter, limits::lookup_patience, {});
}

void RnTree::advertise(const Inventory& inventory) {
    if (policy_.skyline == 0) return;
    Summary own{.places = inventory.places};
    for (const Profile& machine : inventory.machines) own.all.add(machine);
    for (const Profile& machine : inventory.idle) own.idle.add(machine);
    if (!inventory.idle.empty())
        for (const std::string_view site : site_prefixes(inventory.site))
            own.idle_sites.add(Traits::of("site", site));
    is_stale_ = is_stale_ || own != own_;
    own_ = std::move(own);
}

std::vector<GroupRef> RnTree::children() const {
    std::vector<GroupRef> groups;
    for (const auto& [key, child] : children_) groups.push_back(child.group);
    return groups;
}

void RnTree::look_up(Lookup lookup, Done done) {
    Outgoing here;
    const auto visited = here->initLetter().initVisited();
    show(lookup.demand, visited);
    search_tree(seat_.courier, std::move(lookup), visited, std::move(done));
}

void RnTree::show(const Demand& demand, wire::Visited::Builder visited) const {
    write(visited.initStop(), {chord_.self(), seat_.assess(demand)});

    const Sieve sieve(demand);
    std::vector<const Child*> matching;
    for (const auto& [key, child] : children_)
        if (policy_.skyline == 0 || sieve.passes(child.summary.all, child.summary.places))
            matching.push_back(&child);
    auto below = visited.initBelow(length(matching));
    for (unsigned i = 0; i < below.size(); ++i) {
        const Summary& summary = matching[i]->summary;
        const bool may_be_idle = policy_.skyline == 0 || sieve.passes(summary.idle, summary.places);
        write(below[i].initGroup(), matching[i]->group);
        write_each(below[i].initChildren(length(matching[i]->children)), matching[i]->children);
        below[i].setMayBeIdle(may_be_idle);
        below[i].setNearness(static_cast<std::uint8_t>(
            may_be_idle ? summary.nearness_of_idle(demand.site) : site_depth(demand.site)));
    }

    // Where the tree is broken, the ring leads to another part of it.
    constexpr std::size_t detours = 3;
    std::vector<GroupRef> above;
    if (policy_.skips_parents && parent_ && grandparent_) above.push_back(*grandparent_);
    if (parent_) above.push_back(*parent_);
    if (!policy_.is_tree || !chord_.owns(0))
        for (const GroupRef& successor : chord_.successors())
            if (above.size() < detours) above.push_back(successor);
    write_each(visited.initAbove(length(above)), above);
}

void RnTree::answer(Letter letter, wire::Letter::Builder reply) {
    if (letter.isVisit()) show(read(letter.getVisit()), reply.initVisited());
    if (letter.isBranch()) adopt(letter.getBranch(), reply.initAdoption());
    if (letter.isFarewell()) {
        let_go(letter.getFarewell().getKey());
        if (parent_ && parent_->key == letter.getFarewell().getKey()) parent_.reset();
    }
    chord_.answer(letter, reply);
}

// It stays a moment, until its subtree is known in its new place.
void RnTree::let_go(std::uint64_t child) {
    if (const auto known = children_.find(child); known != children_.end())
        known->second.expires =
            std::min(known->second.expires, seat_.ambient.now() + limits::report_every);
}

// Keys rise towards the leaves, so even members that are wrong about the ring make no cycle.
void RnTree::adopt(wire::Branch::Reader branch, wire::Adoption::Builder adoption) {
    GroupRef group = read(branch.getChild());
    if (!chord_.owns(branch.getParentKey()) || group.key <= chord_.self().key) {
        let_go(group.key);
        return;
    }
    const auto [entry, is_new] = children_.try_emplace(group.key);
    Child& child = entry->second;
    child.group = std::move(group);
    child.children = read_each(branch.getChildren());
    child.expires = seat_.ambient.now() + limits::report_lasts;
    if (branch.hasSummary()) {
        child.summary = read(branch.getSummary());
        is_stale_ = true;
    }
    adoption.setLacksSummary(is_new && !branch.hasSummary());
    write(adoption.initParent(), chord_.self());
    if (parent_) write(adoption.initGrandparent(), *parent_);
}

void RnTree::on_tick() {
    chord_.on_tick();
    const Time now = seat_.ambient.now();
    if (!policy_.is_tree || is_busy_ || now - reported_at_ < limits::report_gap) return;
    if (std::erase_if(children_, [&](const auto& entry) { return now > entry.second.expires; }) > 0)
        is_stale_ = true;
    if (std::exchange(is_stale_, false)) summarize();

    const bool is_root = chord_.owns(0);
    if (!is_root && !chord_.predecessor()) return;
    const std::uint64_t key = is_root ? 0 : parent_key(chord_.predecessor()->key);
    if (!parent_ && is_root)
        has_news_ = false;
    else if (!parent_)
        find_parent(key);
    else if (has_news_ || key != reported_key_ || now - reported_at_ >= limits::report_every)
        report(*parent_, key);
}

void RnTree::summarize() {
    Summary subtree = own_;
    for (const auto& [key, child] : children_) subtree.add(child.summary);
    subtree.all.bound(policy_.skyline);
    subtree.idle.bound(policy_.skyline);
    has_news_ = has_news_ || subtree != subtree_;
    subtree_ = std::move(subtree);
}

void RnTree::find_parent(std::uint64_t key) {
    is_busy_ = has_news_ = true;
    chord_.find(key, [this, key](const Chord::Found& found) {
        is_busy_ = false;
        reported_at_ = seat_.ambient.now();
        if (found.group && found.group->key != chord_.self().key) report(*found.group, key);
    });
}

void RnTree::report(const GroupRef& parent, std::uint64_t key) {
    is_busy_ = true;
    reported_key_ = key;
    reported_at_ = seat_.ambient.now();
    Outgoing letter;
    auto branch = letter->initLetter().initBranch();
    write(branch.initChild(), chord_.self());
    branch.setParentKey(key);
    write_each(branch.initChildren(length(children_)), children());
    sends_news_ = std::exchange(has_news_, false);
    if (sends_news_) write(branch.initSummary(), subtree_);
    seat_.courier.ask(parent, letter, limits::letter_patience,
                      [this](std::optional<Letter> answer) {
                          is_busy_ = sends_news_ = false;
                          parent_.reset();
                          grandparent_.reset();
                          if (!answer) return;
                          const auto adoption = answer->getAdoption();
                          parent_ = read_if_set(adoption.getParent());
                          grandparent_ = read_if_set(adoption.getGrandparent());
                          has_news_ = has_news_ || adoption.getLacksSummary();
                      });
}

} // namespace peergrid
