#include <algorithm>
#include <numeric>

#include "sim/schemes/nodewiz.hpp"
#include "sim/study/experiments.hpp"
#include "sim/study/lookups.hpp"

namespace peergrid::sim {
namespace {

using Samples = Experiment::Samples;

constexpr std::size_t attributes = std::tuple_size_v<Point>;
constexpr float extent = 100;

// Pareto with shape 1.5, from 1, cut off at the extent.
Point draw_point(World& dice) {
    Point point{};
    for (float& value : point) {
        const double share = static_cast<double>(dice.between(1, 1'000'000)) / 1e6;
        value =
            std::min(static_cast<float>(std::pow(share, -1 / 1.5)), std::nextafter(extent, 0.0F));
    }
    return point;
}

// Each member sends an advert and a query every 10 s, also while the grid grows: splits go by that.
class Wiz : public Lab {
public:
    Wiz(std::size_t members, NodeWizOptions options, std::uint64_t seed)
        : Lab(seed, maker<NodeWiz>(adjusted(options))) {
        const auto draw = [&] {
            Inventory inventory{{Profile{}}};
            std::ranges::copy(draw_point(dice), inventory.machines.front().amounts.begin());
            return inventory;
        };
        add(draw());
        keep_busy();
        grow(members - 1, draw, 60s);
        world.run_for(30s);
    }

    /// Within a tenth of a random point, in the first few attributes.
    std::shared_ptr<const Trace> query(std::size_t named, std::size_t* longest_path = nullptr) {
        const Point centre = draw_point(dice);
        Box box;
        for (std::size_t i = 0; i < named; ++i) {
            box.low.at(i) = centre.at(i) * 0.9F;
            box.high.at(i) = centre.at(i) * 1.1F;
        }
        Cluster& entry = any();
        return trace(entry, [&](Index::Done done) {
            member_of<NodeWiz>(entry).query(box, std::move(done), longest_path);
        });
    }

    std::shared_ptr<const Trace> advert() {
        Cluster& entry = any();
        const Point point = draw_point(dice);
        return trace(entry, [&](Index::Done done) {
            member_of<NodeWiz>(entry).send_advert(point, std::move(done));
        });
    }

    /// A hop is a letter and its answer.
    template <class Start>
    double mean_hops(Start start) {
        std::vector<std::shared_ptr<const Trace>> traces(100);
        std::ranges::generate(traces, start);
        finish(traces);
        Costs costs;
        for (const auto& one : traces) costs.add(*one);
        return costs.mean(costs.messages) / 2;
    }

private:
    static NodeWizOptions adjusted(NodeWizOptions options) {
        options.attributes = attributes;
        options.extent.fill(extent);
        options.low_load = 0;
        return options;
    }

    void keep_busy() {
        query(attributes);
        advert();
        world.after(Duration(10s) / static_cast<Duration::rep>(live().size()),
                    [this] { keep_busy(); });
    }
};

Samples against_size(std::size_t members, bool with_attributes, std::uint64_t seed) {
    Wiz lab(members, {.cached_routes = 0}, seed);
    const auto size = static_cast<double>(members);
    std::vector<double> tables;
    for (const Lab::Cluster* cluster : lab.live())
        tables.push_back(static_cast<double>(member_of<NodeWiz>(*cluster).table_size()));
    std::deque<std::size_t> paths;
    const double asked =
        lab.mean_hops([&] { return lab.query(attributes, &paths.emplace_back()); });
    Samples samples{
        {0, "advert", size, lab.mean_hops([&] { return lab.advert(); })},
        {0, "query", size,
         std::accumulate(paths.begin(), paths.end(), 0.0) / static_cast<double>(paths.size())},
        {5, "query", size, asked},
        {1, "mean", size, std::accumulate(tables.begin(), tables.end(), 0.0) / size},
        {1, "largest", size, std::ranges::max(tables)}};
    for (std::size_t named = 1; with_attributes && named <= attributes; ++named)
        samples.push_back({2, "query", static_cast<double>(named),
                           lab.mean_hops([&] { return lab.query(named); })});
    return samples;
}

Samples load_deviation(std::size_t members, bool by_k_means, std::uint64_t seed) {
    Wiz lab(members, {.splits_by_k_means = by_k_means, .cached_routes = 0}, seed);
    for (Lab::Cluster* cluster : lab.live()) cluster->handled = {};
    lab.world.run_for(1min);
    std::vector<double> loads;
    for (const Lab::Cluster* cluster : lab.live())
        loads.push_back(static_cast<double>(cluster->handled.messages));
    const auto size = static_cast<double>(members);
    const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / size;
    const double squares =
        std::inner_product(loads.begin(), loads.end(), loads.begin(), 0.0) / size;
    return {{3, by_k_means ? "k-means" : "halving", size, std::sqrt(squares - mean * mean)}};
}

Samples caching(std::size_t members, std::size_t routes, std::uint64_t seed) {
    Wiz lab(members, {.cached_routes = routes}, seed);
    lab.world.run_for(2min);
    const auto size = static_cast<double>(routes);
    return {{4, "advert", size, lab.mean_hops([&] { return lab.advert(); })},
            {4, "query", size, lab.mean_hops([&] { return lab.query(attributes); })}};
}

std::vector<Claim> judge(const std::vector<Figure>& figures) {
    return {
        grows_as_log("An advert's hops grow", figures[0].of("advert")),
        grows_as_log("A query's longest path grows", figures[0].of("query")),
        grows_as_log("The members that a query is put to grow", figures[5].of("query")),
        grows_as_log("The mean table grows", figures[1].of("mean")),
        grows_as_log("The largest table grows", figures[1].of("largest")),
        is_less("A query that names all attributes goes to fewer members than one that names one",
                figures[2].of("query").last(), figures[2].of("query").first()),
        is_less("Load deviates less with k-means than with halving",
                figures[3].of("k-means").last(), figures[3].of("halving").last()),
        is_less("Caching routes cuts an advert's traffic", figures[4].of("advert").last(),
                figures[4].of("advert").first()),
        is_less("Caching routes cuts a query's traffic", figures[4].of("query").last(),
                figures[4].of("query").first())};
}

} // namespace

Experiment nodewiz_experiments(std::size_t largest) {
    const std::size_t middle = largest / 4;
    Experiment experiment{
        "NodeWiz",
        "After Basu, Banerjee, Sharma and Lee, on synthetic data only: six attributes from a "
        "Pareto distribution of shape 1.5, between 1 and 100. Each member sends an advert and a "
        "query every 10 s. A query asks for all machines within a tenth of a random point. K is 8; "
        "a newcomer that finds its choice already relieved splits the owner of its own machine. "
        "Splits take the attributes in turn. There are no replicas, and no caches but where they "
        "are the subject.",
        {{"Hops of an advert, and of a query's longest path", "members", "hops", true},
         {"Table size", "members", "rows", true},
         {fmt::format("Attributes named, {} members", largest), "attributes", "members asked",
          false, true},
         {"Deviation of load", "members", "messages a minute", true},
         {fmt::format("Caching, {} members", middle), "routes that a member keeps",
          "members asked"},
         {"Reach of a query", "members", "members asked", true}},
        {},
        judge};
    for (const std::size_t members : sizes_up_to(largest)) {
        experiment.trials.emplace_back(std::bind_front(against_size, members, members == largest));
        for (const bool by_k_means : {true, false})
            experiment.trials.emplace_back(std::bind_front(load_deviation, members, by_k_means));
    }
    for (const std::size_t routes : {0U, 8U, 32U, 64U})
        experiment.trials.emplace_back(std::bind_front(caching, middle, routes));
    return experiment;
}

} // namespace peergrid::sim
