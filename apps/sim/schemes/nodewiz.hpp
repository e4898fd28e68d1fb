// NodeWiz, after Basu, Banerjee, Sharma and Lee. The space of attributes is split among the members
// as a k-d tree, and each machine is advertised to the member that owns its point.
//
// As in the other schemes, the seeker itself asks each member on the way.
#pragma once

#include <cmath>

#include "sim/lab/machines.hpp"
#include "sim/schemes/scheme.hpp"

namespace peergrid::sim {

/// A profile's first amounts.
using Point = std::array<float, 6>;

/// From `low` up to, and not including, `high`.
struct Box {
    Point low{};
    Point high{HUGE_VALF, HUGE_VALF, HUGE_VALF, HUGE_VALF, HUGE_VALF, HUGE_VALF};

    [[nodiscard]] static Box around(const Point& point);
    [[nodiscard]] static Box of(capnp::List<float>::Reader from);
    [[nodiscard]] std::vector<float> flat() const;
    [[nodiscard]] bool contains(const Point& point) const;
    [[nodiscard]] bool overlaps(const Box& other) const;
};

[[nodiscard]] Point point_of(const Profile& profile);

struct NodeWizOptions {
    std::size_t attributes = 3;
    Point extent = point_of(best_machine()); ///< What halving halves.
    bool splits_by_k_means = true;
    std::size_t busiest = 8; ///< The paper's K.
    std::size_t cached_routes = 32;
    float low_load = 4; ///< While the busiest has less, newcomers become replicas.
};

class NodeWiz final : public Scheme<wire::WizNote> {
public:
    NodeWiz(Seat seat, NodeWizOptions options) : Scheme(std::move(seat)), options_(options) {}

    void introduce(const GroupRef& member) override;
    void leave() override;
    /// Only its skyline, which answers every lookup for minimums.
    void advertise(const Inventory& inventory) override;
    void look_up(Lookup lookup, Done done) override;
    void on_tick() override;

    /// Asks every member whose part overlaps the box, and gives the owners of all machines in it.
    /// `longest_path` is raised to the most hops that one of them is away.
    void query(const Box& box, Done done, std::size_t* longest_path = nullptr);
    /// Sends a machine's advert at once, and calls back when it has arrived.
    void send_advert(const Point& point, Done done = {});
    [[nodiscard]] std::size_t table_size() const { return rows_.size(); }
    [[nodiscard]] bool is_replica() const { return primary_.has_value(); }

private:
    struct Row {
        std::uint64_t id = 0;
        std::uint8_t attribute = 0;
        float cut = 0;
        bool is_above = false; ///< This member is; its contacts are on the other side.
        std::vector<GroupRef> contacts;
        std::optional<Time> empty_since;

        /// Returns the part of `box` on the other side, and leaves the rest.
        [[nodiscard]] Box cut_off(Box& box) const;
        void add(const GroupRef& contact);
    };
    struct Advert {
        Point point{};
        GroupRef owner;
        Time expires;
    };
    using Loads = std::vector<std::pair<float, GroupRef>>;
    struct Trip;
    struct Search {
        Demand demand;
        Done done;
        std::set<std::uint64_t> checked;
    };

    // nodewiz.cpp: the table.
    void answer(Reader note, Builder reply) override;
    [[nodiscard]] Box part(std::size_t rows = SIZE_MAX) const;
    [[nodiscard]] Row* row(std::uint64_t id);
    void ping(std::uint64_t id, const GroupRef& member, bool takes_referrals);
    void on_ping(Reader note, Builder reply);
    void repair(Row& empty);
    void drop_row(std::uint64_t id, bool tells_others);
    void forget(std::uint64_t key);
    void start_over();

    // nodewiz_joining.cpp: load, and who is split where.
    void report_load();
    void keep_busiest(Loads& loads, capnp::List<wire::WizNote::Load>::Reader more = {}) const;
    static void write_loads(Builder note, const Loads& loads);
    void join(const GroupRef& member);
    void ask_to_split(const GroupRef& member, float announced_load);
    void copy_from(const GroupRef& primary);
    void split(Reader note, Builder reply);
    [[nodiscard]] Row choose_cut() const;
    void write_state(Builder reply, const std::vector<Row>& rows,
                     const std::vector<Advert>& adverts) const;
    void take_state(Reader answer);

    // nodewiz_routing.cpp
    void route(Reader note, Builder reply);
    void set_out(Trip trip, const Box& box, std::vector<GroupRef> first = {});
    void travel(const std::shared_ptr<Trip>& trip);
    void find_owner(const Point& point, std::vector<GroupRef> first,
                    std::function<void(Reader)> on_owner);
    void check_each(const std::shared_ptr<Search>& search, std::vector<GroupRef> owners,
                    const std::function<void()>& go_on);
    void send_report(const Point& point, const Loads& loads);
    void forward_advert(const Point& point, const GroupRef& owner, Done done);

    NodeWizOptions options_;
    std::vector<Point> machines_;
    Time next_adverts_;

    std::vector<Row> rows_;
    std::size_t next_row_ = 0;
    Time next_ping_;
    std::vector<Advert> adverts_;
    std::deque<std::pair<Box, GroupRef>> routes_;
    std::optional<GroupRef> primary_;
    std::optional<GroupRef> introducer_;
    bool is_joining_ = false;

    float load_ = 0;
    Time next_halving_;
    std::deque<Point> histogram_; // of the latest adverts and queries
    Loads gathered_;
    Loads announced_;
};

} // namespace peergrid::sim
