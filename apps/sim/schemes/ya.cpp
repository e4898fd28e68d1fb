#include "sim/schemes/ya.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {

constexpr std::size_t most_neighbours = 6;

} // namespace

void Ya::write_place(wire::YaNote::Place::Builder to, const Place& place) {
    write(to.initHost(), place.host);
    to.setNode(place.node);
}

void Ya::write_branches(Builder note, const std::vector<Branch>& branches) {
    auto list = note.initBranches(length(branches));
    for (unsigned i = 0; const Branch& branch : branches) {
        write_place(list[i].initPlace(), branch.place);
        list[i].setLowest(branch.lowest);
        list[i].setIdle(branch.idle);
        list[i].setSpeed(branch.speed);
        list[i++].setIsUnderfull(branch.is_underfull);
    }
}

std::optional<Ya::Place> Ya::parent_in(Reader note) {
    if (!note.hasParent()) return std::nullopt;
    return Place{read(note.getParent().getHost()), note.getParent().getNode()};
}

std::vector<Ya::Branch> Ya::branches_in(Reader note) {
    std::vector<Branch> branches;
    for (const auto one : note.getBranches())
        branches.push_back({{read(one.getPlace().getHost()), one.getPlace().getNode()},
                            one.getLowest(),
                            one.getIdle(),
                            one.getSpeed(),
                            one.getIsUnderfull()});
    return branches;
}

std::vector<Ya::Branch> Ya::children_of(const Node& node) {
    std::vector<Branch> children;
    for (const auto& [id, child] : node.children) children.push_back(child);
    std::ranges::stable_sort(children, {}, &Branch::lowest);
    return children;
}

void Ya::ask(const Place& place, Kind kind, const std::function<void(Builder)>& fill,
             OnNote on_answer) {
    const auto address = [&](Builder note) {
        note.setNode(place.node);
        if (fill) fill(note);
    };
    send(place.host, kind, address,
         [on_answer = std::move(on_answer)](std::optional<Reader> answer) {
             if (on_answer) on_answer(answer && answer->getExists() ? answer : std::nullopt);
         });
}

std::vector<std::pair<std::size_t, bool>> Ya::hosted() const {
    std::vector<std::pair<std::size_t, bool>> sizes;
    for (const auto& [id, node] : nodes_)
        if (id != 0) sizes.emplace_back(node.children.size(), !node.parent);
    return sizes;
}

void Ya::advertise(const Inventory& inventory) {
    idle_ = inventory.idle.size();
    speed_ = 0;
    for (const Profile& machine : inventory.idle)
        speed_ = std::max(speed_, machine.amounts[Profile::speed]);
}

void Ya::introduce(const GroupRef& member) {
    for (auto& [id, node] : nodes_) {
        if (node.parent) continue;
        node.neighbours.push_back(keyed(member));
        node.next_word = {};
    }
}

void Ya::leave() {
    while (!nodes_.empty()) dissolve(nodes_.begin()->first);
}

void Ya::answer(Reader note, Builder reply) {
    const std::uint64_t id = note.getNode();
    if (note.getKind() == Kind::HOST) {
        Node& node =
            nodes_[id] = {note.getLevel(), parent_in(note), read_each(note.getNeighbours())};
        for (Branch& child : branches_in(note)) {
            ask(child.place, Kind::REPARENT,
                [&](Builder order) { write_place(order.initParent(), {self(), id}); });
            child.heard = now();
            node.children[child.place.id()] = child;
        }
    }
    const auto found = nodes_.find(id);
    if (found == nodes_.end()) return;
    Node& node = found->second;
    reply.setExists(true);
    switch (note.getKind()) {
    case Kind::UPDATE: adopt(node, note, reply); return;
    case Kind::FAREWELL: node.children.erase(branches_in(note).at(0).place.id()); return;
    case Kind::REPARENT:
        // With only a neighbour, it is an invitation to a root to join that one's tree.
        if (note.hasParent() || note.getMustDissolve()) set_parent(id, node, parent_in(note));
        node.neighbours.append_range(read_each(note.getNeighbours()));
        node.next_word = {};
        return;
    case Kind::GROW:
        if (!node.parent) grow(id, node);
        break;
    case Kind::DESCRIBE: write_branches(reply, children_of(node)); break;
    case Kind::HOST: break;
    }
    reply.setLevel(node.level);
    if (node.parent) write_place(reply.initParent(), *node.parent);
}

void Ya::adopt(Node& node, Reader note, Builder reply) {
    Branch child = branches_in(note).at(0);
    child.heard = now();
    reply.setExists(node.level == note.getLevel() + 1);
    if (!reply.getExists()) return;
    node.children[child.place.id()] = child;
    // One at a time, so that a sibling is left to take its children.
    if (child.is_underfull && node.children.size() > 1 &&
        now() - node.changed > limits::report_gap) {
        node.children.erase(child.place.id());
        node.changed = now();
        reply.setMustDissolve(true);
    }
    // They are tried from the last: those beyond this node first, since they do not fail with it.
    std::vector<GroupRef> neighbours;
    for (const auto& [id, sibling] : node.children)
        if (neighbours.size() < most_neighbours / 2) neighbours.push_back(sibling.place.host);
    for (const GroupRef& beyond : node.neighbours)
        if (neighbours.size() < most_neighbours) neighbours.push_back(beyond);
    write_each(reply.initNeighbours(length(neighbours)), neighbours);
}

Ya::Branch Ya::digest(std::uint64_t id, const Node& node) const {
    if (id == 0) return {{self()}, self().key, idle_, speed_};
    Branch all{
        .place = {self(), id}, .lowest = UINT64_MAX, .is_underfull = node.children.size() < order_};
    for (const auto& [key, child] : node.children) {
        all.lowest = std::min(all.lowest, child.lowest);
        all.idle += child.idle;
        all.speed = std::max(all.speed, child.speed);
    }
    return all;
}

void Ya::on_tick() {
    std::vector<std::uint64_t> spent;
    for (auto& [id, node] : nodes_) {
        std::erase_if(node.children, [&](const auto& child) {
            return now() - child.second.heard > limits::report_lasts;
        });
        if (id != 0 && node.children.size() < (node.parent ? 1 : 2) &&
            now() - node.changed > limits::report_every)
            spent.push_back(id);
        else if (node.children.size() > 2 * order_)
            split(id, node);
        else if (node.parent)
            update_parent(id, node);
        else if (!node.neighbours.empty() && is_due(node.next_word, limits::lookup_patience)) {
            insert(id, {node.neighbours.back()}, false);
            node.neighbours.pop_back();
        }
    }
    for (const std::uint64_t id : spent) dissolve(id);
}

// Lazily: only what is better, or much changed. In between it repeats itself, to show that it
// lives.
void Ya::update_parent(std::uint64_t id, Node& node) {
    const Branch all = digest(id, node);
    const bool has_news =
        !node.told || all.speed > node.told->speed || all.lowest < node.told->lowest ||
        all.is_underfull != node.told->is_underfull ||
        4 * std::min(all.idle, node.told->idle) < 3 * std::max(all.idle, node.told->idle);
    if (!has_news && now() < node.next_word) return;
    node.next_word = now() + limits::report_every;
    if (has_news) node.told = all;
    const auto fill = [&](Builder note) {
        note.setLevel(node.level);
        write_branches(note, {*node.told});
    };
    ask(*node.parent, Kind::UPDATE, fill,
        [this, id, parent = node.parent->id()](std::optional<Reader> answer) {
            const auto own = nodes_.find(id);
            if (own == nodes_.end() || !own->second.parent || own->second.parent->id() != parent)
                return;
            if (!answer) {
                own->second.parent.reset();
                own->second.next_word = {};
                return;
            }
            own->second.neighbours = read_each(answer->getNeighbours());
            if (answer->getMustDissolve()) dissolve(id);
        });
}

void Ya::set_parent(std::uint64_t id, Node& node, std::optional<Place> parent) {
    if (node.parent && (!parent || parent->id() != node.parent->id()))
        ask(*node.parent, Kind::FAREWELL,
            [&](Builder note) { write_branches(note, {{{self(), id}}}); });
    node.parent = std::move(parent);
    node.told.reset();
}

// Up to the root of that tree, and down by address to the level above its own.
void Ya::insert(std::uint64_t id, const Place& at, bool descends) {
    if (at.id() == std::pair(self().key, id)) return;
    const auto is_loose = [this, id] { return nodes_.contains(id) && !nodes_[id].parent; };
    ask(at, Kind::DESCRIBE, {}, [=, this](std::optional<Reader> there) {
        if (!there || !is_loose()) return;
        Node& node = nodes_[id];
        const std::vector<Branch> children = branches_in(*there);
        if (!descends && there->hasParent()) {
            insert(id, *parent_in(*there), false);
        } else if (there->getLevel() == node.level + 1) {
            set_parent(id, node, at);
        } else if (there->getLevel() > node.level) {
            const auto after =
                std::ranges::upper_bound(children, digest(id, node).lowest, {}, &Branch::lowest);
            if (!children.empty())
                insert(id, (after == children.begin() ? after : after - 1)->place, true);
        } else if (there->getLevel() == node.level && at.id() < std::pair(self().key, id)) {
            ask(at, Kind::GROW, {}, [=, this](std::optional<Reader> grown) {
                if (grown && is_loose()) set_parent(id, nodes_[id], parent_in(*grown));
            });
        } else {
            ask(at, Kind::REPARENT,
                [&](Builder note) { write(note.initNeighbours(1)[0], self()); });
        }
    });
}

void Ya::grow(std::uint64_t id, Node& root) {
    const std::uint64_t above = random() | 1;
    Node& parent = nodes_[above] = {.level = static_cast<std::uint8_t>(root.level + 1),
                                    .neighbours = root.neighbours,
                                    .changed = now()};
    (parent.children[{self().key, id}] = digest(id, root)).heard = now();
    set_parent(id, root, Place{self(), above});
}

// The upper half goes to a new node, on a member that hosts one of them.
void Ya::split(std::uint64_t id, Node& node) {
    if (!node.parent) grow(id, node);
    std::vector<Branch> upper = children_of(node);
    upper.erase(upper.begin(), upper.begin() + std::ssize(upper) / 2);
    for (const Branch& child : upper) node.children.erase(child.place.id());
    node.told.reset();
    ask({upper[random() % upper.size()].place.host, random() | 1}, Kind::HOST, [&](Builder note) {
        note.setLevel(node.level);
        write_place(note.initParent(), *node.parent);
        write_branches(note, upper);
        write_each(note.initNeighbours(length(node.neighbours)), node.neighbours);
    });
}

// Its children insert themselves again, and so merge into its siblings.
void Ya::dissolve(std::uint64_t id) {
    Node node = std::move(nodes_.extract(id).mapped());
    for (const auto& [key, child] : node.children)
        ask(child.place, Kind::REPARENT, [&](Builder note) {
            note.setMustDissolve(true);
            write_each(note.initNeighbours(length(node.neighbours)), node.neighbours);
        });
    set_parent(id, node, std::nullopt);
}

} // namespace peergrid::sim
