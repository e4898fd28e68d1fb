// The way up the hierarchy of monitors, for a lead or for a monitor.
//
// Monitors are ranked: the shorter site first, then those started as monitors, then by id. Each
// reports to the best of its longest live site prefix, or else to the best of all. So the first at
// a site speaks for it, nobody is elected, and the next in rank takes over from one that is lost.
#pragma once

#include "group/mesh.hpp"

namespace peergrid {

class Uplink : Pinned {
public:
    /// Adds some of the cards that changed after the given count, and returns the count reached.
    using Gather = std::function<std::uint64_t(std::uint64_t after, std::vector<GroupCard>& cards)>;

    Uplink(Mesh& mesh, bool is_monitor, Gather gather);

    void on_tick();
    /// Reports if it is time, or if `changes` has risen.
    void settle(const std::string& site, std::uint64_t changes);
    /// Takes in what a bulletin says of monitors, and names those that its sender should know.
    void answer(wire::Bulletin::Reader bulletin, wire::Receipt::Builder receipt);

    /// The best few monitors, if any outranks this one.
    [[nodiscard]] std::vector<Address> top() const;
    [[nodiscard]] bool has_parent() const { return parent_.has_value(); }
    /// Called with a group that a monitor has named.
    std::function<void(const GroupRef&)> on_group = [](const GroupRef&) {};

private:
    struct Known {
        MonitorRef monitor;
        Time heard;
        Time failed;
    };

    void learn(const std::vector<MonitorRef>& monitors);
    /// The best first, with this peer if it is a monitor.
    [[nodiscard]] std::vector<MonitorRef> ranked() const;
    [[nodiscard]] std::vector<MonitorRef> of_use_at(const std::string& site) const;
    [[nodiscard]] std::optional<MonitorRef> choose_parent() const;
    void report(std::uint64_t changes);
    void greet(std::vector<Address> addresses);
    wire::Bulletin::Builder begin_bulletin(Outgoing& letter) const;

    Mesh& mesh_;
    bool is_monitor_;
    std::uint64_t id_;
    Gather gather_;
    Post post_;
    std::string site_;
    std::map<PeerId, Known> known_;
    bool must_choose_ = true;

    std::optional<MonitorRef> parent_;
    std::optional<std::uint64_t> reported_; // the changes that the parent has
    bool is_busy_ = false;
    Time next_report_;
    Time next_greeting_;
};

} // namespace peergrid
