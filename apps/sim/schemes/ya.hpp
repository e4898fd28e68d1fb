// YA, after Celaya and Arronategui: a B-tree by address, in which each node knows how many idle
// machines each branch has, and their best speed. Every member is a leaf, and some also host nodes.
//
// Joining and repair are one step: whatever has no parent inserts itself into a neighbour's tree.
#pragma once

#include "sim/schemes/scheme.hpp"

namespace peergrid::sim {

class Ya final : public Scheme<wire::YaNote> {
public:
    /// A node has from `order` to twice that many children: the paper's m.
    Ya(Seat seat, std::size_t order) : Scheme(std::move(seat)), order_(order) {}

    void introduce(const GroupRef& member) override;
    void leave() override;
    void advertise(const Inventory& inventory) override;
    /// Knows only idle machines. With `to_borrow`, it finds that many.
    void look_up(Lookup lookup, Done done) override;
    void on_tick() override;

    /// For each node that it hosts: how many children it has, and whether it is a root.
    [[nodiscard]] std::vector<std::pair<std::size_t, bool>> hosted() const;

private:
    struct Place {
        GroupRef host;
        std::uint64_t node = 0; ///< 0 for the leaf.

        [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> id() const {
            return {host.key, node};
        }
    };
    struct Branch {
        Place place;
        std::uint64_t lowest = 0; ///< Address.
        std::uint64_t idle = 0;
        float speed = 0;
        bool is_underfull = false;
        Time heard;
    };
    struct Node {
        std::uint8_t level = 0;
        std::optional<Place> parent;
        std::vector<GroupRef> neighbours; ///< In case the parent fails.
        std::map<std::pair<std::uint64_t, std::uint64_t>, Branch> children;
        std::optional<Branch> told;
        Time next_word;
        Time changed;
    };
    struct Search;

    static void write_place(wire::YaNote::Place::Builder to, const Place& place);
    static void write_branches(Builder note, const std::vector<Branch>& branches);
    [[nodiscard]] static std::optional<Place> parent_in(Reader note);
    [[nodiscard]] static std::vector<Branch> branches_in(Reader note);
    [[nodiscard]] static std::vector<Branch> children_of(const Node& node);
    void ask(const Place& place, Kind kind, const std::function<void(Builder)>& fill,
             OnNote on_answer = {});

    void answer(Reader note, Builder reply) override;
    void adopt(Node& node, Reader note, Builder reply);
    [[nodiscard]] Branch digest(std::uint64_t id, const Node& node) const;
    void update_parent(std::uint64_t id, Node& node);
    void set_parent(std::uint64_t id, Node& node, std::optional<Place> parent);
    void insert(std::uint64_t id, const Place& at, bool descends);
    void grow(std::uint64_t id, Node& root);
    void split(std::uint64_t id, Node& node);
    void dissolve(std::uint64_t id);

    // ya_search.cpp
    void search(const std::shared_ptr<Search>& search);

    std::size_t order_;
    std::uint64_t idle_ = 0;
    float speed_ = 0;
    std::map<std::uint64_t, Node> nodes_{{0, {}}};
};

} // namespace peergrid::sim
