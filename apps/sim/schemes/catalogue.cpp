#include "sim/schemes/catalogue.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "sim/lab/index_check.hpp"
#include "sim/schemes/nodewiz.hpp"
#include "sim/schemes/supernode.hpp"
#include "sim/schemes/ya.hpp"

namespace peergrid::sim {
namespace {

void settle_tree(Lab& lab) {
    if (!heal(lab))
        throw std::logic_error("the tree does not settle: " + what_is_broken(trees_of(lab)));
}

void settle_ring(Lab& lab) {
    for (int seconds = 0; !what_breaks_ring(trees_of(lab)).empty(); ++seconds) {
        if (seconds > 120) throw std::logic_error("the ring does not settle");
        lab.world.run_for(1s);
    }
}

// Long enough for two rounds of adverts, and for news to go round a ring of super nodes.
void wait(Lab& lab) {
    lab.world.run_for(70s + 10ms * static_cast<Duration::rep>(lab.live().size()));
}

} // namespace

const std::vector<Contender>& contenders() {
    static const std::vector<Contender> all{
        {"ring", rn_tree({.is_tree = false, .skyline = 0}), 2s, settle_ring},
        {"walk", rn_tree({.skyline = 0, .skips_parents = false}), 2s, settle_tree},
        {"maxima", rn_tree({.skyline = 1, .skips_parents = false}), 2s, settle_tree},
        {"rntree", rn_tree(), 2s, settle_tree},
        {"supernode", maker<Supernode>(SupernodeOptions{}), 10s, wait},
        {"nodewiz", maker<NodeWiz>(NodeWizOptions{}), 20s, wait},
        {"ya", maker<Ya>(std::size_t{8}), 10s, wait}};
    return all;
}

const Contender& contender(std::string_view name) {
    const auto found = std::ranges::find(contenders(), name, &Contender::name);
    if (found != contenders().end()) return *found;
    std::vector<std::string> names;
    for (const Contender& one : contenders()) names.push_back(one.name);
    bad_input("--index '{}': there are {}", name, fmt::join(names, ", "));
}

SettledLab::SettledLab(const Contender& index, std::size_t clusters, std::uint64_t seed,
                       const std::function<Inventory(World&)>& draw)
    : Lab(seed, index.make) {
    grow(clusters, [&] { return draw(dice); }, index.doubling);
    index.settle(*this);
}

} // namespace peergrid::sim
