// The index alone: clusters of machines, each with one member, which exchange real letters in
// simulated time. Without the roles, ten thousand of them fit in a process.
#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "index/index.hpp"
#include "sim/world.hpp"

namespace peergrid::sim {

struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
};

/// What one lookup came to, as seen from outside.
struct Trace {
    std::size_t entry = 0;
    std::vector<Stop> fitting;
    /// The entry, and each cluster that was sent a letter for it.
    std::unordered_set<std::size_t> visited;
    std::uint64_t messages = 0;
    Duration began{};
    std::optional<Duration> took; ///< Nothing until it has ended.

    [[nodiscard]] bool has_found() const { return !fitting.empty(); }
};

class Lab : Pinned {
public:
    using MakeIndex = std::function<std::unique_ptr<Index>(Seat)>;

    struct Cluster final : Courier {
        Cluster(Lab& lab, std::size_t number) : lab(lab), number(number) {}
        void ask(const GroupRef& to, Outgoing& letter, Duration patience,
                 OnAnswer on_answer) override;

        Lab& lab;
        std::size_t number;
        GroupRef group;
        Inventory inventory;
        std::unique_ptr<Index> index; ///< Null once it has died.
        int side = 0;                 ///< Letters between different sides are lost.
        double x = 0, y = 0;          ///< In a unit square.
        std::uint64_t ticks = 0;
        Traffic handled; ///< Sent and received, but for its own lookups.
    };

    Lab(std::uint64_t seed, MakeIndex make_index);

    /// It joins through a live cluster. The key is by default its name's.
    Cluster& add(Inventory inventory, std::optional<std::uint64_t> key = {});
    /// Adds that many, at a pace that doubles the grid in `doubling`.
    void grow(std::size_t count, const std::function<Inventory()>& draw, Duration doubling = 4s);
    /// As by a power cut: it answers nothing.
    void kill(Cluster& cluster);
    void leave(Cluster& cluster);
    [[nodiscard]] const std::vector<Cluster*>& live() const { return live_; }
    [[nodiscard]] Cluster& any() { return *live_[dice.random() % live_.size()]; }

    /// It goes on as the world runs.
    std::shared_ptr<const Trace> start_lookup(Cluster& entry, Lookup lookup);
    /// Counts all that follows from `action` as one lookup, which `action` must end.
    std::shared_ptr<const Trace> trace(Cluster& entry,
                                       const std::function<void(Index::Done)>& action);
    /// Until all of them have ended.
    void finish(const std::vector<std::shared_ptr<const Trace>>& traces);
    [[nodiscard]] Trace look_up(Cluster& entry, Lookup lookup);
    /// By looking at every machine.
    [[nodiscard]] bool has_match(const Demand& demand) const;

    World world;
    /// For grids and lookups. No member draws from these, so all indexes get the same from a seed.
    World dice;
    /// While it is set no member ticks, so lookups see the grid as it has settled. Time passes
    /// all the same, and afterwards members may give each other up.
    bool is_frozen = false;
    /// One way: the first, and the second times the distance.
    Duration least_delay = 1ms;
    Duration delay_across = 40ms;
    std::uint64_t bits_per_second = 1'000'000'000;
    Traffic upkeep; ///< All that belongs to no lookup.

private:
    struct Post;
    void tick(std::size_t first);
    void deliver(const std::shared_ptr<Post>& post);
    [[nodiscard]] Duration carry(Cluster& from, Cluster& to, std::size_t bytes);

    MakeIndex make_index_;
    std::shared_ptr<Process> ambient_;
    std::deque<Cluster> clusters_;
    std::vector<Cluster*> live_;
    std::unordered_map<Address, Cluster*> by_address_;
    std::shared_ptr<Trace> cause_; // the lookup, if any, that the present event follows from
};

template <class Member, class Options>
[[nodiscard]] Lab::MakeIndex maker(Options options) {
    return [options](Seat seat) { return std::make_unique<Member>(std::move(seat), options); };
}

template <class Member>
[[nodiscard]] Member& member_of(const Lab::Cluster& cluster) {
    return dynamic_cast<Member&>(*cluster.index);
}

/// A cluster's address as a number. Those that are near each other mostly have near ones.
[[nodiscard]] std::uint64_t address_number(const GroupRef& group);

} // namespace peergrid::sim
