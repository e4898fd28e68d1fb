#include "sim/cluster.hpp"

namespace peergrid::sim {
namespace {

class ClientHost final : public Host {
public:
    ClientHost(Cluster& cluster, const std::string& host)
        : world_(cluster.world), process_(std::make_shared<Process>(world_, host, 0)),
          endpoint_(cluster.wires, *process_, {{host, host}}) {}

    [[nodiscard]] Ambient& ambient() override { return *process_; }
    [[nodiscard]] Network& network() override { return endpoint_; }
    void on_tick(std::function<void()> tick) override { process_->every_tick(std::move(tick)); }
    void flush() override {}
    void turn() override {
        bool woken = false;
        process_->settle = [&] { woken = true; };
        const std::shared_ptr<void> reset(nullptr, [&](void*) { process_->settle = nullptr; });
        while (!woken) world_.step();
    }

private:
    World& world_;
    std::shared_ptr<Process> process_;
    Endpoint endpoint_;
};

} // namespace

struct Peer::Running {
    Running(Peer& peer, Cluster& cluster, std::shared_ptr<Process> own, const PeerMemory& memory)
        : process(std::move(own)),
          endpoint(cluster.wires, *process,
                   {peer.get_location(), peer.plan.promote, peer.plan.behind_nat, peer.plan.key,
                    &peer.messages, std::bind_front(&Running::observe, std::ref(peer))}),
          disk(cluster.world, *process, peer.platter),
          launcher(*process, [&](const Start& start) { return cluster.behaviour(peer, start); }),
          node(memory, cluster.ticket, endpoint, *process, disk, launcher, peer.plan.terms) {
        node.mesh().on_send_to_self = std::bind_front(&Running::observe, std::ref(peer));
    }

    static void observe(const Peer& peer, std::string_view frame) {
        if (peer.on_send) peer.on_send(Incoming(frame).root());
    }

    std::shared_ptr<Process> process;
    Endpoint endpoint;
    SimDisk disk;
    SimLauncher launcher;
    Node node;
};

Peer::Peer(Cluster& cluster, PeerPlan plan, std::size_t number)
    : plan(std::move(plan)), address(fmt::format("{}:{}", this->plan.host, number)),
      cluster_(cluster), hostname_(this->plan.host), founds_(number == 1) {}

Peer::~Peer() = default;

void Peer::start() {
    if (is_running()) return;
    auto process = std::make_shared<Process>(cluster_.world, address, plan.clock_drift);
    PeerMemory memory = platter.memory.value_or(PeerMemory{{.id = process->new_peer_id()}});
    if (memory.self.group.empty())
        memory.self.group = platter.group.empty() ? plan.group : platter.group;
    prepare_start(memory.self,
                  {plan.role, std::exchange(founds_, false), plan.promote, !platter.facts.empty(),
                   !platter.pins.empty()},
                  *process);
    memory.self.host = hostname_;
    memory.self.host_id = stable_hash(plan.host);
    memory.self.offer = plan.extras;
    memory.self.offer.cpus = plan.cpus;
    memory.self.group_is_named = !plan.group.empty();
    memory.self.site = plan.site;
    memory.self.labels = plan.labels;
    memory.self.redundancy = plan.redundancy;
    platter.memory = memory;
    process->info("starts as {}", to_string(memory.self.id));

    running_ = std::make_unique<Running>(*this, cluster_, process, memory);
    process->observe = [this] {
        if (cluster_.on_event) cluster_.on_event(*this);
    };
    process->settle = [this] {
        running_->node.mesh().settle();
        if (running_->node.has_drained()) {
            running_->node.stop();
            running_->node.mesh().settle();
        }
        if (cluster_.on_event) cluster_.on_event(*this);
        if (running_->node.has_stopped()) {
            kill();
        } else if (running_->node.has_duplicate_id() && !running_->node.is_stopping()) {
            if (platter.memory) assign_new_id(platter.memory->self, *running_->process);
            kill();
            start();
        }
    };
    process->every_tick([this] {
        running_->node.mesh().tick();
        if (cluster_.has_coarse_ticks)
            running_->process->tick_every = member().is_holder() ? 300ms : 900ms;
    });
    process->after({}, [] {});
}

void Peer::kill() {
    if (!is_running()) return;
    cluster_.world.log(address, "ends");
    running_.reset();
    if (std::exchange(platter.is_log_unlinked, false)) platter.facts.clear();
    if (std::exchange(platter.are_pins_unlinked, false)) platter.pins.clear();
    if (cluster_.on_event) cluster_.on_event(*this);
}

void Peer::stop() {
    if (is_running()) running_->process->after({}, [this] { running_->node.stop(); });
}

void Peer::drain() {
    if (is_running()) running_->process->after({}, [this] { running_->node.drain(); });
}

void Peer::lose_disk() {
    kill();
    platter.facts.clear();
    platter.chunks.clear();
    platter.pins.clear();
    platter.memory.reset();
    platter.group.clear();
}

void Peer::delete_state() {
    if (!is_running()) return;
    ++platter.deletion_count;
    platter.is_log_unlinked = platter.open_log_count > 0;
    platter.are_pins_unlinked = platter.open_chunk_store_count > 0;
    if (!platter.is_log_unlinked) platter.facts.clear();
    if (!platter.are_pins_unlinked) platter.pins.clear();
    platter.chunks.clear();
    platter.memory.reset();
    running_->launcher.inputs.clear();
    running_->process->after(cluster_.world.between(0ms, limits::state_check_interval),
                             [this] { running_->node.save_persistent_state(); });
}

void Peer::set_hostname(std::string name) {
    hostname_ = std::move(name);
    if (is_running())
        running_->process->after({}, [this] {
            running_->node.mesh().update([this](Member& self) { self.host = hostname_; });
        });
}

void Peer::set_paused(bool paused) {
    if (!is_running() || paused == is_paused()) return;
    if (cluster_.on_event) cluster_.on_event(*this);
    running_->process->set_paused(paused);
}

bool Peer::is_paused() const {
    return is_running() && running_->process->is_paused();
}

const Node& Peer::node() const {
    return running_->node;
}

const Mesh& Peer::mesh() const {
    return running_->node.mesh();
}

SimLauncher& Peer::launcher() {
    return running_->launcher;
}

Peer& Cluster::add(PeerPlan plan) {
    Peer& peer = peers.emplace_back(*this, std::move(plan), peers.size() + 1);
    if (ticket.empty()) ticket = {peer.address};
    peer.start();
    return peer;
}

Peer& Cluster::add_clone(const Peer& original, const std::string& host) {
    PeerPlan plan = original.plan;
    plan.host = host;
    Peer& clone = peers.emplace_back(*this, std::move(plan), peers.size() + 1);
    const Platter& source = original.platter;
    clone.platter = {source.facts, source.chunks, source.pins, source.memory, source.group};
    clone.start();
    return clone;
}

std::shared_ptr<Client> Cluster::connect(const std::string& host, const std::string& owner,
                                         const std::string& site,
                                         const std::atomic<bool>* interrupt) {
    return std::make_shared<Client>(
        std::make_unique<ClientHost>(*this, host),
        Client::Options{.seeds = ticket, .interrupt = interrupt, .owner = owner, .site = site});
}

Peer* Cluster::lead(const std::string& group) {
    Peer* best = nullptr;
    for (Peer* peer : playing(Role::scheduler, group))
        if (peer->member().serves &&
            (best == nullptr || peer->member().epoch > best->member().epoch))
            best = peer;
    return best;
}

std::vector<Peer*> Cluster::playing(Role role, const std::string& group) {
    std::vector<Peer*> found;
    for (Peer& peer : peers)
        if (peer.plays(role) && peer.member().is_in(group)) found.push_back(&peer);
    return found;
}

std::set<std::string> Cluster::groups() const {
    std::set<std::string> names;
    for (const Peer& peer : peers)
        if (peer.is_running() && peer.plan.key == 0 && !peer.member().group.empty())
            names.insert(peer.member().group);
    return names;
}

} // namespace peergrid::sim
