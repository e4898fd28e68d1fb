#include "sim/lab/lab.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/limits.hpp"

namespace peergrid::sim {
namespace {

// The clusters tick in this many turns, and so not all at the same moment.
constexpr std::size_t tick_phases = 10;

Verdict assess(const Inventory& inventory, const Demand& demand) {
    const auto passes = [sieve = Sieve(demand)](const Profile& one) { return sieve.passes(one); };
    const auto idle = static_cast<std::uint64_t>(std::ranges::count_if(inventory.idle, passes));
    return {idle > 0 || (inventory.idle.size() < inventory.machines.size() &&
                         std::ranges::any_of(inventory.machines, passes)),
            idle, idle, inventory.site};
}

} // namespace

struct Lab::Post {
    Cluster& from;
    Cluster& to;
    std::string frame; // the letter, and then the answer
    Duration deadline;
    Courier::OnAnswer on_answer;
    std::shared_ptr<Trace> cause;
};

Lab::Lab(std::uint64_t seed, MakeIndex make_index)
    : world(seed), dice(~seed), make_index_(std::move(make_index)),
      ambient_(std::make_shared<Process>(world, "lab", 0)) {
    tick(0);
}

// The lab stands in for the monitors, which name a member to each now and then.
void Lab::tick(std::size_t first) {
    world.after(Duration(limits::tick) / tick_phases,
                [this, first] { tick((first + 1) % tick_phases); });
    cause_.reset();
    for (std::size_t number = first; !is_frozen && number < clusters_.size();
         number += tick_phases) {
        Cluster& cluster = clusters_[number];
        if (!cluster.index) continue;
        cluster.index->on_tick();
        if (++cluster.ticks % (limits::rejoin_every / limits::tick) == 0 ||
            cluster.ticks == limits::ask_the_way_every / limits::tick)
            if (const Cluster& other = *live_[world.random() % live_.size()]; &other != &cluster)
                cluster.index->introduce(other.group);
    }
}

Lab::Cluster& Lab::add(Inventory inventory, std::optional<std::uint64_t> key) {
    Cluster& cluster = clusters_.emplace_back(*this, clusters_.size());
    // The address's bits are those of the two coordinates, in turn.
    const std::uint64_t address = dice.random() >> 16;
    for (int bit = 0; bit < 48; ++bit) {
        double& coordinate = bit % 2 == 0 ? cluster.x : cluster.y;
        coordinate = (coordinate + static_cast<double>(address >> bit & 1)) / 2;
    }
    cluster.group = GroupRef::of(fmt::format("c{:x}", address), {std::to_string(address)});
    cluster.group.key = key.value_or(cluster.group.key);
    cluster.inventory = std::move(inventory);
    by_address_[cluster.group.addresses.front()] = &cluster;
    cluster.index =
        make_index_({cluster.group, cluster, *ambient_, [&cluster](const Demand& demand) {
                         return assess(cluster.inventory, demand);
                     }});
    cause_.reset();
    if (!live_.empty()) // one of the older half, which has surely joined
        cluster.index->introduce(live_[world.random() % ((live_.size() + 1) / 2)]->group);
    cluster.index->advertise(cluster.inventory);
    live_.push_back(&cluster);
    return cluster;
}

void Lab::grow(std::size_t count, const std::function<Inventory()>& draw, Duration doubling) {
    for (; count > 0; --count) {
        add(draw());
        world.run_for(std::chrono::round<Duration>(
            doubling / (std::numbers::ln2 * static_cast<double>(live_.size() + 4))));
    }
}

void Lab::kill(Cluster& cluster) {
    cluster.index.reset();
    std::erase(live_, &cluster);
}

void Lab::leave(Cluster& cluster) {
    cause_.reset();
    cluster.index->leave();
    kill(cluster);
}

Duration Lab::carry(Cluster& from, Cluster& to, std::size_t bytes) {
    if (&from == &to) return {};
    const auto count = [&](Traffic& traffic) {
        traffic = {traffic.messages + 1, traffic.bytes + bytes};
    };
    for (Cluster* party : {&from, &to})
        if (!cause_ || party->number != cause_->entry) count(party->handled);
    if (!cause_) count(upkeep);
    if (cause_) ++cause_->messages;
    const double distance =
        std::sqrt((from.x - to.x) * (from.x - to.x) + (from.y - to.y) * (from.y - to.y));
    return least_delay + std::chrono::round<Duration>(delay_across * distance) +
           Duration(bytes * 8'000'000 / bits_per_second);
}

void Lab::Cluster::ask(const GroupRef& to, Outgoing& letter, Duration patience,
                       OnAnswer on_answer) {
    letter->getLetter().setGroup(to.name);
    const auto post =
        std::make_shared<Post>(Post{*this, *lab.by_address_.at(to.addresses.at(0)), letter.frame(),
                                    lab.world.now() + patience, std::move(on_answer), lab.cause_});
    if (lab.cause_) lab.cause_->visited.insert(post->to.number);
    lab.world.after(lab.carry(*this, post->to, post->frame.size()),
                    [&lab = lab, post] { lab.deliver(post); });
}

void Lab::deliver(const std::shared_ptr<Post>& post) {
    cause_ = post->cause;
    Duration delay = std::max(post->deadline - world.now(), Duration{});
    std::string answer;
    if (post->to.index && post->to.side == post->from.side) {
        Outgoing reply;
        post->to.index->answer(Incoming(post->frame).root().getLetter(), reply->initLetter());
        answer = reply.frame();
        delay = carry(post->to, post->from, answer.size());
    }
    post->frame = std::move(answer);
    if (!post->on_answer) return;
    world.after(delay, [this, post] {
        cause_ = post->cause;
        if (!post->from.index) return;
        if (post->frame.empty())
            post->on_answer(std::nullopt);
        else
            post->on_answer(Incoming(post->frame).root().getLetter());
    });
}

std::shared_ptr<const Trace> Lab::trace(Cluster& entry,
                                        const std::function<void(Index::Done)>& action) {
    const auto trace = std::make_shared<Trace>(
        Trace{.entry = entry.number, .visited = {entry.number}, .began = world.now()});
    cause_ = trace;
    action([this, trace](std::vector<Stop> path) {
        // A walk round a large ring would otherwise keep millions.
        std::erase_if(path, [](const Stop& stop) { return !stop.verdict.fits; });
        trace->fitting.assign(path.begin(), path.end());
        trace->took = world.now() - trace->began;
    });
    return trace;
}

std::shared_ptr<const Trace> Lab::start_lookup(Cluster& entry, Lookup lookup) {
    return trace(
        entry, [&](Index::Done done) { entry.index->look_up(std::move(lookup), std::move(done)); });
}

// One whose entry has died never ends.
void Lab::finish(const std::vector<std::shared_ptr<const Trace>>& traces) {
    for (const auto& trace : traces)
        if (!world.run_until([&] { return trace->took || !clusters_[trace->entry].index; }, 24h))
            throw std::logic_error("a lookup does not end");
}

Trace Lab::look_up(Cluster& entry, Lookup lookup) {
    const auto trace = start_lookup(entry, std::move(lookup));
    finish({trace});
    return *trace;
}

std::uint64_t address_number(const GroupRef& group) {
    return std::stoull(group.addresses.at(0));
}

bool Lab::has_match(const Demand& demand) const {
    return std::ranges::any_of(live_, [sieve = Sieve(demand)](const Cluster* cluster) {
        return std::ranges::any_of(cluster->inventory.machines,
                                   [&](const Profile& one) { return sieve.passes(one); });
    });
}

} // namespace peergrid::sim
