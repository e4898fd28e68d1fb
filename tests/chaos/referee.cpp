#include "chaos/referee.hpp"

#include <algorithm>

#include "core/pack.hpp"
#include "group/staffing.hpp"
#include "scheduler/job_reader.hpp"
#include "sim/lab/index_check.hpp"

namespace peergrid::sim {
namespace {

bool could_hold(const Contact& contact, Role role, std::size_t redundancy) {
    if (contact.lost()) return false;
    return contact.member.keeps(role) ||
           (redundancy > 1 && contact.member.promotable && !contact.member.disk_is_full &&
            contact.dial_back != Contact::DialBack::failed && contact.passed_over_until == Time{});
}

// One that is taken down leaves all its roles, and deletes nothing.
bool is_dismissed(const Peer& peer, Role role) {
    return peer.is_running() && peer.member().leaving.has(role) &&
           peer.member().leaving != peer.member().roles;
}

} // namespace

Referee::Referee(Cluster& cluster) : cluster_(cluster) {
    cluster.on_event = [this](Peer& peer) { on_event(peer); };
    // No simulated peer sends a malformed message, so that is a fault too.
    cluster.world.on_error = [](std::string_view who, std::string_view text) {
        throw Violation{fmt::format("{} {}", who, text)};
    };
}

Referee::~Referee() {
    cluster_.on_event = nullptr;
}

void Referee::watch(Peer& peer) {
    watched_[&peer] = {.roles = peer.member().roles, .last = peer.member()};
    // A clone begins with copies.
    watched_[&peer].ever_synced = peer.platter.marks();
    for (const auto& [stream, number] : peer.platter.marks()) promise(peer, stream);
    for (const auto& [hash, holder] : peer.platter.pins) chunks_.on_pinned(peer, {holder, hash});
    peer.platter.on_commit = [this, &peer](const std::vector<FactPtr>& facts) {
        on_commit(peer, facts);
    };
    peer.on_send = [this, &peer](wire::Message::Reader message) { on_send(peer, message); };
    peer.platter.on_pinned = [this, &peer](const Pin& pin) { chunks_.on_pinned(peer, pin); };
    peer.platter.on_unpinned = [this, &peer](const Pin& pin) { chunks_.on_unpinned(peer, pin); };
    peer.platter.before_delete = [this, &peer] {
        ++probes["dismissal"];
        require(marks_without(peer).covers(peer.platter.marks()),
                "promise 1: {} deleted facts that no other disk has", peer.address);
    };
}

void Referee::on_send(const Peer& peer, wire::Message::Reader message) {
    if (message.isReport()) {
        if (message.getReport().hasJoin()) terms_.update(peer); // it may join itself as leader
        executions_.on_report(peer, message.getReport());
        chunks_.on_report(message.getReport());
    }
    if (message.isDuplicateId()) ++probes["duplicate ID"];
    if (!message.isOrders() && !message.isReply()) return;
    const Term* term = terms_.update(peer);
    if (term != nullptr && message.isReply()) results_.on_reply(*term, message.getReply());
    if (cluster_.world.on_log && message.isReply() && message.getReply().isPage())
        if (const auto status = message.getReply().getPage().getStatus();
            status.getReason().size() > 0)
            cluster_.world.log(peer.address, fmt::format("{} waits: {}", read(status.getJob()),
                                                         view(status.getReason())));
    if (!message.isOrders()) return;
    require(term != nullptr || message.getOrders().getBatches().size() == 0,
            "{} assigned tasks without serving as leader", peer.address);
    if (term != nullptr) executions_.on_orders(*term, message.getOrders());
}

void Referee::on_event(Peer& peer) {
    Watched& watched = watched_[&peer];
    availability_.on_event(peer);
    executions_.on_event(peer, terms_.update(peer));
    results_.on_event(peer);
    check_deleted_state(peer, watched);
    watched.is_log_lost = watched.is_log_lost && peer.platter.is_log_damaged;
    if (!peer.is_running()) {
        watched.second = Second::other_host;
        return;
    }
    const Member& self = peer.member();
    require(!self.is_holder() || (peer.plan.promote && !peer.plan.behind_nat),
            "promise 5: {} cannot be dialled, and was promoted", peer.address);
    require(peer.plan.key == 0 || !peer.mesh().ever_linked(),
            "promise 6: {} got in with another key", peer.address);
    if ((self.roles.bits & ~std::exchange(watched.roles, self.roles).bits) != 0)
        ++probes["promotion"];
    watch_moves(peer);
    if (!self.roles.has(Role::scheduler)) return;
    if (const Second second = get_required_second(peer);
        std::exchange(watched.second, second) != second)
        for (const auto& [stream, number] : watched.ever_synced) promise(peer, stream);
}

void Referee::check_deleted_state(const Peer& peer, Watched& watched) const {
    const Duration now = cluster_.world.now();
    const Duration elapsed =
        std::min(now - std::exchange(watched.last_event_at, now), limits::tick);
    const Platter& disk = peer.platter;
    const bool counts_as_copy = (disk.is_log_unlinked && peer.plays(Role::scheduler)) ||
                                (disk.are_pins_unlinked && peer.plays(Role::cache));
    watched.deleted_for = counts_as_copy && disk.health == Platter::Health::sound
                              ? watched.deleted_for + elapsed
                              : Duration{};
    require(watched.deleted_for < 5s, "promise 1: the deleted state of {} still counts as a copy",
            peer.address);
}

// The stricter of the scheduler's own view and the simulated world.
Referee::Second Referee::get_required_second(const Peer& peer) const {
    const Member& self = peer.member();
    Second second = self.serves ? Second::nobody : Second::same_host;
    const std::size_t wanted = redundancy(peer.mesh());
    for (const auto& [id, contact] : peer.mesh().contacts()) {
        if (!could_hold(contact, Role::scheduler, wanted)) continue;
        if (contact.member.host_id != self.host_id) return Second::other_host;
        second = Second::same_host;
    }
    const Quorum required =
        availability_.get_required_copies(self, Role::scheduler, cluster_.world.now());
    return std::max(second, required.hosts > 1    ? Second::other_host
                            : required.copies > 1 ? Second::same_host
                                                  : Second::nobody);
}

void Referee::watch_moves(Peer& peer) {
    Member& last = watched_[&peer].last;
    const Member& self = peer.member();
    if (self.lent_to == last.lent_to && self.group == last.group && self.aliases == last.aliases)
        return;
    // One that restarts may have forgotten a merge, and hears of it again.
    const bool has_moved =
        !last.group.empty() && !self.is_in(last.group) && !last.is_in(self.group);
    if (has_moved || self.lent_to != last.lent_to)
        require(peer.launcher().in_use().empty(), "{} changed groups while it ran a task",
                peer.address);
    require(!has_moved || (peer.platter.facts.empty() && peer.platter.pins.empty()),
            "{} left its group with some of that group's data", peer.address);
    if (has_moved) ++probes["move"];
    if (!self.lent_to.empty()) ++probes["loan"];
    if (!last.group.empty() && !has_moved && self.group != last.group) ++probes["group merge"];
    last = self;
}

void Referee::on_commit(Peer& peer, const std::vector<FactPtr>& facts) {
    Watched& watched = watched_[&peer];
    Marks raised;
    for (const FactPtr& fact : facts) {
        raised.raise(fact->stream, fact->number);
        if (synced_.raise(fact->stream, fact->number)) on_new_fact(*fact, watched.last);
    }
    watched.ever_synced.raise(raised);
    for (const auto& [stream, number] : raised)
        for (const auto& [other, its] : watched_) promise(*other, stream);
}

void Referee::on_new_fact(const Fact& fact, const Member& member) {
    // Far more than the faults of one run cause.
    constexpr std::uint64_t max_epoch = 1000;
    require(fact.epoch <= max_epoch, "promise 4: the elections in group {} do not end",
            member.group);
    stream_groups_.try_emplace(fact.stream, member.group);
    if (fact.kind == Fact::Kind::enrolled)
        executions_.on_enrolled(fact.peer, {fact.stream, fact.number});
    if (fact.job.empty()) return;
    std::vector<TaskResult> results;
    if (fact.shelf() == Fact::results_shelf && !fact.body.empty())
        results = unpack_results(fact.body);
    jobs_[fact.job].add(fact, results);
    if (fact.kind == Fact::Kind::submitted)
        for (const Blob& input : unpack_spec(fact.body).inputs)
            chunks_.on_named(fact, input, member);
    for (const TaskResult& result : results)
        if (!result.attachments.empty() &&
            (fact.tasks.contains(result.task) || fact.failed.contains(result.task)))
            chunks_.on_named(fact, Attachments::of(result).error_output, member);
}

void Referee::promise(const Peer& peer, StreamId stream) {
    const Watched& watched = watched_[&peer];
    const std::uint64_t here = watched.ever_synced.at(stream);
    if (promised_.at(stream) >= here) return;
    for (const auto& [other, its] : watched_)
        if (other != &peer &&
            (other->plan.host != peer.plan.host || watched.second != Second::other_host))
            promised_.raise(stream, std::min(here, its.ever_synced.at(stream)));
    if (watched.second == Second::nobody &&
        promised_.raise(stream, std::min(here, peer.platter.marks().at(stream))))
        ++excuses["one copy of a log entry: no second peer was healthy"];
}

// Also while one of them has yet to hear of a merge.
bool Referee::are_grouped(const Peer& a, const Peer& b) const {
    const Member& one = watched_.at(&a).last;
    const Member& other = watched_.at(&b).last;
    return one.group == other.group || one.is_in(other.group) || other.is_in(one.group);
}

Marks Referee::promised_in_group(const Peer& peer) const {
    Marks marks;
    for (const auto& [stream, number] : promised_)
        if (const auto group = stream_groups_.find(stream);
            group != stream_groups_.end() && watched_.at(&peer).last.is_in(group->second))
            marks.raise(stream, number);
    return marks;
}

Marks Referee::marks_without(const Peer& peer) const {
    Marks marks;
    for (const auto& [other, its] : watched_)
        if (other != &peer && are_grouped(*other, peer)) marks.raise(other->platter.marks());
    return marks;
}

bool Referee::may_lose_log(const Peer& peer) const {
    // Also what is not promised yet: a lead may count a copy whose disk is lost a moment later.
    Marks promised = promised_in_group(peer);
    promised.raise(peer.platter.marks());
    // A copy that is being handed over is none: its holder may go by an answer from this disk.
    Marks staying;
    for (const auto& [other, its] : watched_)
        if (other != &peer && are_grouped(*other, peer) && !is_dismissed(*other, Role::scheduler) &&
            (!other->is_running() || other->plays(Role::scheduler)) &&
            !other->platter.is_log_unlinked && !its.is_log_lost)
            staying.raise(other->platter.marks());
    return staying.covers(promised);
}

bool Referee::may_lose_disk(const Peer& peer) const {
    return may_lose_log(peer) && std::ranges::all_of(peer.platter.pins, [&](const auto& pin) {
               return std::ranges::any_of(cluster_.peers, [&](const Peer& other) {
                   return &other != &peer && has_durable_copy(other, {pin.second, pin.first});
               });
           });
}

void Referee::on_acknowledged(const JobId& job) {
    require(std::ranges::any_of(jobs_[job].submissions,
                                [&](const FactId& fact) { return contains(promised_, fact); }),
            "promise 1: the ID {} was given out before the job was synced twice", job);
}

void Referee::check_packing(Peer& peer) {
    Room room(peer.member().offer);
    std::set<std::uint32_t> taken;
    for (const auto& [needs, gpus] : peer.launcher().in_use()) {
        room.take(needs);
        require(gpus.size() == needs.gpus, "a task on {} got the wrong number of GPUs",
                peer.address);
        for (const std::uint32_t gpu : gpus)
            require(gpu < peer.member().offer.gpus && taken.insert(gpu).second,
                    "{} gave out GPU {}, which is not free", peer.address, gpu);
    }
    const std::uint32_t max_tasks = peer.plan.extras.max_tasks;
    require(!room.is_overbooked() &&
                (max_tasks == 0 || peer.launcher().in_use().size() <= max_tasks),
            "{} is overbooked", peer.address);
}

void Referee::on_task_start(Peer& peer, const Start& start, const TaskResult& result) {
    check_packing(peer);
    executions_.on_task_start(peer, start,
                              result.state != State::succeeded || !result.attachments.empty());
}

void Referee::on_shown(const JobId& job, const TaskResult& result) {
    if (has_ended(result.state))
        require(std::ranges::any_of(jobs_[job].list_decisions(result.task),
                                    [&, outcome = get_outcome(result)](const Decision* decision) {
                                        return decision->outcome == outcome &&
                                               contains(promised_, decision->fact);
                                    }),
                "promise 1: task {} of {} was shown before it was synced twice", result.task, job);
    if (result.state == State::cancelled && !result.output.empty()) {
        const auto [first, last] =
            jobs_[job].cancelled_outputs.equal_range({result.task, result.output});
        require(std::any_of(first, last,
                            [&](const auto& entry) { return contains(promised_, entry.second); }),
                "promise 1: cancelled task {} of {} was shown with an output that is not its own, "
                "or not synced twice",
                result.task, job);
        ++probes["cancelled output"];
    }
    results_.on_shown(job, result);
}

// A group of monitors alone has none.
bool Referee::can_have_leader(const std::string& group) const {
    return group.empty() || std::ranges::any_of(cluster_.peers, [&](const Peer& peer) {
               return watched_.at(&peer).last.is_in(group) && peer.plan.role != Role::monitor;
           });
}

std::string Referee::get_convergence_error() const {
    std::vector<const RnTree*> index;
    std::set<PeerId> ids;
    for (const Peer& peer : cluster_.peers) {
        if (!peer.is_running() || peer.plan.key != 0) continue;
        if (!ids.insert(peer.member().id).second) return peer.address + " has another peer's ID";
        if (peer.mesh().serving_lead() == nullptr && can_have_leader(peer.member().group))
            return peer.address + " has no lead";
    }
    for (const std::string& group : cluster_.groups()) {
        if (!can_have_leader(group)) continue;
        if (std::string trouble = get_convergence_error(group); !trouble.empty())
            return fmt::format("in group {}, {}", group, trouble);
        index.push_back(cluster_.lead(group)->node().index());
        if (index.back() == nullptr) return "a lead has yet to serve";
    }
    return what_is_broken(index);
}

std::string Referee::get_convergence_error(const std::string& group) const {
    const auto schedulers = cluster_.playing(Role::scheduler, group);
    const auto leads =
        std::ranges::count_if(schedulers, [](const Peer* peer) { return peer->member().leads; });
    if (leads != 1 || cluster_.lead(group) == nullptr)
        return fmt::format("there are {} leads", leads);
    for (const Peer* peer : schedulers)
        if (!peer->platter.marks().covers(marks_without(*peer)))
            return peer->address + " lacks facts";

    const std::size_t wanted = redundancy(cluster_.lead(group)->mesh());
    for (const Role role : held_roles) {
        std::size_t holders = 0;
        std::size_t able = 0;
        std::set<std::string> hosts;
        std::set<std::string> able_hosts;
        for (const Peer& peer : cluster_.peers) {
            if (!watched_.at(&peer).last.is_in(group)) continue;
            if (is_capable_of(peer, role)) {
                ++able;
                able_hosts.insert(peer.plan.host);
            }
            if (!peer.plays(role) || !peer.member().keeps(role)) continue;
            ++holders;
            hosts.insert(peer.plan.host);
        }
        if (holders < std::min(wanted, able) ||
            hosts.size() < std::min({wanted, able_hosts.size(), std::size_t{2}}))
            return fmt::format("there are {} of the role {}, on {} hosts", holders, to_string(role),
                               hosts.size());
    }
    return chunks_.get_convergence_error(group);
}

void Referee::check_final(const JobId& job, const std::vector<TaskResult>& results) {
    for (const TaskResult& result : results) {
        require(has_ended(result.state), "promise 2: task {} of {} has no result", result.task,
                job);
        require(!results_.was_shown_to_succeed(job, result.task) ||
                    result.state == State::succeeded,
                "promise 2: task {} of {} was shown to succeed, and in the end did not",
                result.task, job);
        on_shown(job, result);
    }
    for (const Peer* peer : cluster_.playing(Role::scheduler, group_of(job))) {
        Platter copy;
        for (const auto& entry : peer->platter.facts)
            if (entry.second->job == job) copy.facts.insert(copy.facts.end(), entry);
        Process process(cluster_.world, "referee", 0);
        SimDisk disk(cluster_.world, process, copy);
        const FactLog log(disk.open_facts(), process);
        const JobRecord* record = log.ledger().find(job);
        require(record != nullptr && record->whole, "promise 1: {} lacks the job {}", peer->address,
                job);
        const auto own =
            record->tasks.empty() ? results : read_results(log, job, *record, record->tasks);
        require(std::ranges::equal(own, results, {}, get_outcome, get_outcome),
                "promise 2: {} has other results for {}", peer->address, job);
    }
}

} // namespace peergrid::sim
