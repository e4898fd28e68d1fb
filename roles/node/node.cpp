#include "node/node.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "core/limits.hpp"
#include "core/units.hpp"
#include "group/staffing.hpp"
#include "monitor/monitor.hpp"
#include "scheduler/fact_log.hpp"
#include "scheduler/scheduler.hpp"
#include "worker/rover.hpp"

namespace peergrid {
namespace {

// Roles are announced as they start; a claim to lead does not outlive its process.
PeerMemory at_start(PeerMemory memory) {
    Member& self = memory.self;
    self.roles = self.leaving = {};
    self.leads = self.serves = self.complete = self.draining = self.moving = false;
    self.lent_to.clear();
    self.is_unreachable = self.has_offline_log = false;
    self.chunk_rule = {};
    return memory;
}

Role held_role(std::uint8_t number) {
    const Role role{number};
    if (!std::ranges::contains(held_roles, role)) throw MalformedMessage("no such role");
    return role;
}

} // namespace

void assign_new_id(Member& self, Ambient& ambient) {
    self.id = ambient.new_peer_id();
    self.complete = false;
}

void prepare_start(Member& self, const Startup& startup, Ambient& ambient) {
    const Role role = startup.role.value_or(Role::worker);
    // The clock keeps `boot` increasing after a restore from a backup, and the random part makes it
    // differ between copies of one state directory.
    constexpr unsigned random_bits = 20;
    const auto milliseconds =
        static_cast<std::uint64_t>(ambient.wall_clock() / std::chrono::milliseconds(1));
    self.boot = std::max(self.boot, milliseconds << random_bits) + 1 +
                ambient.random() % (1U << random_bits);
    self.serial = 0;
    self.named = RoleSet::of({role});
    self.roles.set(Role::worker, false);
    self.roles.set(role, true);
    if (startup.has_facts) self.roles.set(Role::scheduler, true);
    if (startup.has_chunks) self.roles.set(Role::cache, true);
    if (startup.founds && !startup.role)
        for (const Role held : held_roles) self.roles.set(held, true);
    if (self.group.empty() && (startup.founds || startup.has_facts)) self.group = first_group;
    self.complete = self.complete || startup.founds;
    self.promotable = role == Role::worker && startup.promote;
    self.founder = startup.founds;
    self.eager = !startup.role;
}

Node::Node(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
           Ambient& ambient, Disk& disk, Launcher& launcher, const PeerTerms& terms)
    : disk_(disk), stores_(disk, ambient), launcher_(launcher),
      mesh_(at_start(memory), seeds, network, ambient, *this), promotable_(memory.self.promotable),
      log_is_complete_(memory.self.complete), terms_(terms), senses_(mesh_, [this] {
          Readings readings = terms_.sensors ? terms_.sensors() : Readings{};
          readings.free_cpus = worker_ != nullptr ? worker_->free_cpus() : 0;
          readings.free_disk = disk_.room();
          return readings;
      }) {
    if (terms.lifetime) expires_ = ambient.now() + *terms.lifetime;
    watch_lifetime();
    // Not in the background: other peers would take this one for a peer without a log.
    for (const Role role : all_roles)
        if (memory.self.roles.has(role)) on_store_opened(role, stores_.open_now(role));
    save_persistent_state();
    senses_.on_tick();
}

Node::~Node() = default;

template <class Call>
void Node::for_each_role(Call call) {
    for (const Role role : all_roles) {
        const auto actor = roles_.find(role);
        if (actor == roles_.end()) continue;
        try {
            call(*actor->second);
        } catch (const DiskError& error) {
            resign(role, error);
        }
    }
}

void Node::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isInvite() || message.isDismiss() || message.isRelease())
        on_staffing(from, message);
    else
        for_each_role([&](Actor& actor) { actor.on_message(from, message); });
}

const RnTree* Node::index() const {
    return scheduler_ != nullptr ? scheduler_->index() : nullptr;
}

const FactLog* Node::get_log() const {
    return scheduler_ != nullptr ? &scheduler_->log() : nullptr;
}

void Node::on_duplicate_id() {
    if (std::exchange(has_duplicate_id_, true)) return;
    mesh_.ambient().warn("another running peer has the ID {}, so this state directory is a copy; "
                         "restarting with a new ID",
                         to_string(mesh_.self().id));
}

void Node::on_directions(const Directions& directions) {
    if (directions.may_found && mesh_.is_stranded())
        found_group(!directions.group && mesh_.contacts().empty());
    else if (worker_ != nullptr)
        worker_->on_directions(directions);
    if (directions.is_from_top && !directions.group && !directions.may_found &&
        !std::exchange(has_told_no_group_, true))
        mesh_.ambient().warn(
            "waiting for group {}, which does not exist yet; it is founded by an `up`, `monitor`, "
            "`scheduler` or `worker` that the monitors can dial",
            mesh_.self().group);
}

// A plain worker becomes only a monitor, which leaves time for a named scheduler to arrive.
void Node::found_group(bool is_new) {
    if (mesh_.has_heard_of_holders() && is_watcher(mesh_.self())) return;
    mesh_.ambient().info("founding group {}, of which no other peer can be found",
                         mesh_.self().group);
    mesh_.found(is_new);
    if (!mesh_.self().promotable) return;
    take(mesh_.self().eager ? RoleSet::of({Role::monitor, Role::scheduler, Role::cache})
                            : RoleSet::of({Role::monitor}));
}

void Node::on_change() {
    for_each_role([](Actor& actor) { actor.on_change(); });
    remember();
}

void Node::on_tick() {
    for_each_role([](Actor& actor) { actor.on_tick(); });
    watch_lifetime();
    watch_idleness();
    senses_.on_tick();
    update_disk_state();
    publish_availability();
    if (resigned_ != RoleSet{} && mesh_.now() >= disk_rested_ && !stop_deadline_) take(resigned_);
}

// The two thresholds differ, so that a disk at its reserve does not change state at every write.
void Node::update_disk_state() {
    const bool was_full = mesh_.self().disk_is_full;
    const bool is_full = disk_.room() < (was_full ? 2 : 1) * limits::chunk_bytes;
    if (is_full == was_full) return;
    if (is_full) mesh_.ambient().warn("the disk of the state folder is nearly full");
    mesh_.update([&](Member& self) { self.disk_is_full = is_full; });
}

void Node::publish_availability() {
    const bool is_promotable =
        promotable_ && !stop_deadline_ && resigned_ == RoleSet{} && !stores_.is_overdue();
    const bool has_offline_log = resigned_.has(Role::scheduler);
    if (is_promotable == mesh_.self().promotable && has_offline_log == mesh_.self().has_offline_log)
        return;
    mesh_.update([&](Member& self) {
        self.promotable = is_promotable;
        self.has_offline_log = has_offline_log;
    });
}

void Node::settle() {
    for_each_role([](Actor& actor) { actor.settle(); });
    if (terms_.idle && worker_ != nullptr && !worker_->is_idle()) last_busy_ = mesh_.now();
    if (mesh_.self().leaving != RoleSet{} && !stop_deadline_) finish_dismissals();
    if (stop_deadline_ && !is_exiting_ && is_ready_to_exit()) {
        is_exiting_ = true;
        save_persistent_state();
    }
}

void Node::on_staffing(PeerId from, wire::Message::Reader message) {
    // Only our lead decides; without one, a monitor may.
    if (const Member* lead = mesh_.lead(); lead != nullptr && lead->id != from) return;
    const Member& self = mesh_.self();
    if (message.isRelease()) {
        const Role role = held_role(message.getRelease());
        released_.set(role, self.leaving.has(role));
    } else if (message.isInvite()) {
        const Role role = held_role(message.getInvite());
        if (!self.promotable || self.keeps(role)) return;
        mesh_.ambient().info("promoted to {}", to_string(role));
        take(RoleSet::of({role}));
    } else if (const Role role = held_role(message.getDismiss());
               self.keeps(role) && !self.named.has(role)) {
        mesh_.update([&](Member& member) { member.leaving.set(role, true); });
    }
}

void Node::start(Role role, OpenedStore store) {
    const auto add = [&](auto actor) {
        auto* added = actor.get();
        roles_[role] = std::move(actor);
        return added;
    };
    switch (role) {
    case Role::monitor: add(std::make_unique<Monitor>(mesh_)); break;
    case Role::cache:
        cache_ = add(std::make_unique<Cache>(mesh_, disk_, std::move(store.chunks)));
        break;
    case Role::worker:
        worker_ = add(std::make_unique<Rover>(mesh_, launcher_, expires_, terms_.cache_bytes));
        worker_->is_bound = [this] {
            return mesh_.self().is_holder() || resigned_ != RoleSet{} || stores_.is_busy();
        };
        worker_->on_founding = [this] { found_group(true); };
        break;
    case Role::scheduler:
        scheduler_ = add(std::make_unique<Scheduler>(mesh_, std::move(store.log), log_is_complete_,
                                                     terms_.bounds));
    }
}

void Node::take(RoleSet roles) {
    for (const Role role : all_roles) {
        if (!roles.has(role) || stores_.is_opening(role)) continue;
        if (roles_.contains(role) || !StoreManager::has_store(role))
            on_store_opened(role, {});
        else
            stores_.open(role, [this, role](StoreManager::Result store) {
                if (!stop_deadline_) on_store_opened(role, std::move(store));
                save_persistent_state();
            });
    }
    // Writes complete in order, so no fact is synced before the role is remembered.
    save_persistent_state();
}

void Node::on_store_opened(Role role, StoreManager::Result store) {
    if (!store) {
        resign(role, store.error());
        return;
    }
    released_.set(role, false);
    resigned_.set(role, false);
    if (!roles_.contains(role)) start(role, std::move(*store));
    mesh_.update([&](Member& self) {
        self.roles.set(role, true);
        self.leaving.set(role, false);
    });
    publish_availability();
}

void Node::drop(Role role) {
    roles_.erase(role);
    if (role == Role::cache) cache_ = nullptr;
    if (role == Role::scheduler) {
        scheduler_ = nullptr;
        log_is_complete_ = false;
    }
    mesh_.update([&](Member& self) {
        self.roles.set(role, false);
        self.leaving.set(role, false);
        if (role != Role::scheduler) return;
        self.leads = self.serves = self.complete = false;
        self.chunk_rule = {};
    });
}

// The first retry is immediate, since a store whose files were deleted opens again at once.
void Node::resign(Role role, const DiskError& error) {
    resigned_.set(role, true);
    publish_availability();
    drop(role);
    if (error.damaged() && role == Role::scheduler) {
        mesh_.ambient().warn("the job store is damaged: {}", error.what());
        stores_.set_damaged_log_aside();
    } else {
        mesh_.ambient().warn("resigning as a {} while the disk fails: {}", to_string(role),
                             error.what());
    }
    const bool has_failed_recently =
        mesh_.now() - disk_rested_ < limits::disk_time + limits::disk_rest;
    disk_backoff_ = has_failed_recently
                        ? std::clamp(2 * disk_backoff_, limits::tick, limits::disk_rest)
                        : Duration{};
    disk_rested_ = mesh_.now() + disk_backoff_;
}

void Node::finish_dismissals() {
    for (const Role role : held_roles) {
        if (!mesh_.self().leaving.has(role)) continue;
        if (role == Role::scheduler && mesh_.self().leads) {
            take(RoleSet::of({role})); // the others are gone
        } else if (has_handed_over(role)) {
            mesh_.ambient().info("no longer a {}: others hold all that this peer held",
                                 to_string(role));
            drop(role);
            if (StoreManager::has_store(role)) stores_.delete_store(role);
        }
    }
}

bool Node::has_handed_over(Role role) const {
    if (role == Role::scheduler) return scheduler_->has_handed_over();
    if (role == Role::cache) return cache_->has_handed_over();
    if (role == Role::worker) return worker_->has_handed_over();
    return released_.has(role);
}

void Node::watch_lifetime() {
    if (!expires_ || stop_deadline_) return;
    if (*expires_ - mesh_.now() < limits::near_expiry) promotable_ = false;
    if (mesh_.now() < *expires_) return;
    mesh_.ambient().info("stopping: its lifetime is over");
    stop();
}

void Node::watch_idleness() {
    if (!terms_.idle || stop_deadline_ || worker_ == nullptr || !worker_->is_idle() ||
        mesh_.now() - last_busy_ < *terms_.idle)
        return;
    mesh_.ambient().info("stopping: it has had no task for {}", format_time(*terms_.idle));
    stop();
}

void Node::drain() {
    mesh_.update([](Member& self) { self.draining = true; });
}

bool Node::has_drained() const {
    return mesh_.self().draining && (worker_ == nullptr || worker_->has_handed_over());
}

void Node::stop() {
    if (stop_deadline_) return;
    stop_deadline_ = mesh_.now() + limits::handover_time;
    mesh_.update([](Member& self) {
        self.leaving = self.roles;
        self.promotable = false;
    });
}

bool Node::has_stopped() const {
    return stop_deadline_ &&
           (mesh_.now() > *stop_deadline_ ||
            (is_exiting_ && pending_state_write_count_ == 0 && is_ready_to_exit()));
}

bool Node::is_ready_to_exit() const {
    return std::ranges::all_of(roles_, [&](const auto& entry) {
        const Role role = entry.first;
        if (has_handed_over(role)) return true;
        if (role == Role::scheduler) return scheduler_->has_no_heir();
        if (role == Role::cache) return !mesh_.expects_lead() || cache_->has_no_heir();
        return role != Role::worker &&
               (!mesh_.expects_lead() || Quorum::possible(mesh_, role).copies == 0);
    });
}

void Node::save_persistent_state() {
    remembered_.reset();
    remember();
}

void Node::remember() {
    log_is_complete_ = log_is_complete_ || mesh_.self().complete;
    const std::pair state(mesh_.holders_revision(), mesh_.self().complete);
    if (std::exchange(remembered_, state) == state) return;

    PeerMemory memory{mesh_.self(), mesh_.sightings(true), mesh_.neighbours()};
    memory.self.roles.bits |= resigned_.bits;
    for (const Role role : held_roles)
        if (stores_.is_opening(role)) memory.self.roles.set(role, true);
    // Peers that stop together exit in any order, and a restart must not wait for the later ones.
    if (is_exiting_ && (scheduler_ == nullptr || scheduler_->has_no_heir()))
        for (Sighting& holder : memory.holders)
            if (holder.member.has_said_goodbye()) holder.health = Health::lost;
    // Completeness was judged against the schedulers then known, so it must be judged again first.
    if (!mesh_.self().complete && mesh_.has_heard_of_holders())
        memory.self.complete = false;
    else
        memory.self.complete = log_is_complete_;
    ++pending_state_write_count_;
    disk_.remember(memory, [this, alive = std::weak_ptr(alive_)](const std::string& error) {
        if (alive.expired()) return;
        --pending_state_write_count_;
        if (error.empty()) return;
        for (const Role role : {Role::scheduler, Role::cache})
            if (roles_.contains(role)) resign(role, DiskError(error, false));
    });
}

} // namespace peergrid
