#include "sim/lab/index_check.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {

std::uint64_t key_of(const RnTree* member) {
    return member->chord().self().key;
}

} // namespace

std::string what_breaks_ring(std::vector<const RnTree*> members) {
    if (members.size() == 1)
        return members.front()->chord().is_alone() ? "" : "the ring has a dead member";
    std::ranges::sort(members, {}, key_of);
    for (std::size_t i = 0; i < members.size(); ++i) {
        const Chord& chord = members[i]->chord();
        const Chord& next = members[(i + 1) % members.size()]->chord();
        if (chord.successors().empty() || chord.successors().front().key != next.self().key)
            return chord.self().name + " has the wrong successor";
        if (!next.predecessor() || next.predecessor()->key != chord.self().key)
            return next.self().name + " has the wrong predecessor";
    }
    return {};
}

std::string what_is_broken(std::vector<const RnTree*> members) {
    std::ranges::sort(members, {}, key_of);
    if (std::string trouble = what_breaks_ring(members); !trouble.empty()) return trouble;
    std::size_t children = 0;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const GroupRef& self = members[i]->chord().self();
        const std::optional<GroupRef>& parent = members[i]->parent();
        children += members[i]->children().size();
        if (parent.has_value() != (i > 0)) return self.name + " is wrong about being the root";
        if (!parent) continue;
        const RnTree* rightful =
            *std::ranges::lower_bound(members, parent_key(key_of(members[i - 1])), {}, key_of);
        if (parent->key != key_of(rightful)) return self.name + " has the wrong parent";
        if (!std::ranges::contains(rightful->children(), self.key, &GroupRef::key))
            return self.name + " is unknown to its parent";
    }
    return children + 1 == members.size() ? "" : "the tree has a member that is dead, or elsewhere";
}

std::vector<const RnTree*> trees_of(const Lab& lab) {
    std::vector<const RnTree*> members;
    for (const Lab::Cluster* cluster : lab.live()) members.push_back(&tree_of(*cluster));
    return members;
}

std::optional<Duration> heal(Lab& lab, Duration limit) {
    const Duration began = lab.world.now();
    std::optional<Duration> whole_after;
    for (; lab.world.now() - began < limit; lab.world.run_for(250ms)) {
        const std::vector<const RnTree*> members = trees_of(lab);
        if (!what_is_broken(members).empty())
            whole_after.reset();
        else if (!whole_after)
            whole_after = lab.world.now() - began;
        if (whole_after && std::ranges::all_of(members, &RnTree::is_settled)) return whole_after;
    }
    return std::nullopt;
}

} // namespace peergrid::sim
