// The RN-Tree: a tree over the Chord ring, in which each member knows a summary of each child's
// subtree. It needs no structure of its own, since a member's parent follows from its predecessor.
#pragma once

#include "core/limits.hpp"
#include "index/chord.hpp"
#include "index/index.hpp"

namespace peergrid {

/// The parent is the first member at or after this key. The root is the one that owns 0.
[[nodiscard]] constexpr std::uint64_t parent_key(std::uint64_t predecessor) {
    return predecessor / 2 + predecessor % 2;
}

/// How lookups go. The defaults are the grid's; the simulator compares the others with them.
struct TreePolicy {
    bool is_tree = true; ///< Otherwise they go from successor to successor.
    /// The size of a summary. With 1 it holds each resource's maximum; with 0 nothing is skipped.
    std::size_t skyline = limits::skyline;
    /// A grandparent knows whether the parent is worth a visit, so the way up is half as long.
    bool skips_parents = true;
};

class RnTree final : public Index {
public:
    explicit RnTree(Seat seat, TreePolicy policy = {});

    void introduce(const GroupRef& member) override { chord_.introduce(member); }
    void leave() override;
    void advertise(const Inventory& inventory) override;
    void look_up(Lookup lookup, Done done) override;
    void answer(Letter letter, wire::Letter::Builder reply) override;
    void on_tick() override;

    [[nodiscard]] Chord& chord() { return chord_; }
    [[nodiscard]] const Chord& chord() const { return chord_; }
    [[nodiscard]] const std::optional<GroupRef>& parent() const { return parent_; }
    [[nodiscard]] std::vector<GroupRef> children() const;
    /// Its parent has heard all that it knows.
    [[nodiscard]] bool is_settled() const { return !has_news_ && !is_stale_ && !sends_news_; }

private:
    struct Child {
        GroupRef group;
        Summary summary;
        std::vector<GroupRef> children; ///< The way round it, if it dies.
        Time expires;
    };

    void let_go(std::uint64_t child);
    void summarize();
    void find_parent(std::uint64_t key);
    void report(const GroupRef& parent, std::uint64_t key);
    void adopt(wire::Branch::Reader branch, wire::Adoption::Builder adoption);
    void show(const Demand& demand, wire::Visited::Builder visited) const;

    Seat seat_;
    TreePolicy policy_;
    Chord chord_;

    Summary own_;
    Summary subtree_;
    bool is_stale_ = false; // `subtree_` is
    bool has_news_ = false; // for the parent
    bool sends_news_ = false;
    std::map<std::uint64_t, Child> children_;

    std::optional<GroupRef> parent_;
    std::optional<GroupRef> grandparent_;
    std::uint64_t reported_key_ = 0;
    Time reported_at_;
    bool is_busy_ = false;
};

} // namespace peergrid
