#include "scheduler/election.hpp"

#include <algorithm>
#include <tuple>

#include "core/limits.hpp"

namespace peergrid {
namespace {

bool is_scheduler(const Contact& contact) {
    return contact.member.roles.has(Role::scheduler);
}

// What keeps a scheduler from serving clients. Lower is better.
auto get_impairments(const Member& member) {
    return std::tuple(member.leaving.has(Role::scheduler), member.is_unreachable,
                      member.disk_is_full);
}

// Lower is better.
auto rank(const Member& member) {
    return std::tuple(get_impairments(member), !member.complete, member.id);
}

} // namespace

Election::Election(Mesh& mesh, FactLog& log, const Replicator& replicator, bool was_complete)
    : mesh_(mesh), log_(log), replicator_(replicator), was_complete_(was_complete) {
    note_live_schedulers();
}

void Election::note_live_schedulers() {
    for (const auto& [id, contact] : mesh_.contacts())
        if (is_scheduler(contact) && !contact.lost()) live_at_start_.insert(id);
}

void Election::step() {
    const Member& self = mesh_.self();
    yield();
    if (mesh_.now() < merged_until_)
        note_live_schedulers();
    else if (!self.complete)
        review_completeness();
    if (!self.leads) stand();
    if (self.leads && !self.serves && mesh_.hears_all_schedulers() &&
        replicator_.caught_up_as_lead()) {
        mesh_.ambient().info("leading group {}, in epoch {}", self.group, self.epoch);
        mesh_.update([](Member& member) { member.serves = true; });
    }
    if (self.leads && get_impairments(self) != std::tuple(false, false, false))
        hand_over();
    else
        to_hand_over_.reset();
}

void Election::yield() {
    if (mesh_.self().aliases.size() != aliases_) on_merge();
    group_ = mesh_.self().group;
    if (!mesh_.self().leads || mesh_.lead() == &mesh_.self()) return;
    mesh_.ambient().info("yielding the lead to {}", describe(*mesh_.lead()));
    step_down();
}

// The other group's jobs have yet to be copied. If it is the one that keeps its name, its lead
// stays.
void Election::on_merge() {
    const Member& self = mesh_.self();
    const bool keeps_name = group_.empty() || group_ == self.group;
    aliases_ = self.aliases.size();
    merged_until_ = mesh_.now() + limits::merge_time;
    was_complete_ = was_complete_ || self.complete;
    heard_out_.clear();
    live_at_start_.clear();
    mesh_.update([](Member& member) { member.complete = false; });
    if (keeps_name) return;
    stands_from_ = mesh_.now() + limits::lost_after;
    step_down();
}

void Election::step_down() {
    to_hand_over_.reset();
    mesh_.update([](Member& self) {
        self.leads = self.serves = false;
        self.chunk_rule = {};
    });
}

void Election::review_completeness() {
    bool from_all = was_complete_ || mesh_.knows_the_holders();
    bool from_complete = false;
    // Peers that have all lost their disks know of no scheduler, and that proves nothing until
    // one that remembers them has had time to come back.
    bool has_roots = was_complete_ || mesh_.self().founder || log_.ledger().has_roots() ||
                     mesh_.now() - since_ > limits::rootless_time;
    for (const auto& [id, contact] : mesh_.contacts()) {
        has_roots = has_roots || (contact.linked() && contact.member.founder);
        if (!is_scheduler(contact) && !contact.member.has_offline_log) continue;
        if (replicator_.caught_up_with(id)) {
            heard_out_.insert(id);
            from_complete = from_complete || contact.member.complete;
        }
        // One that was lost while we were complete took nothing with it that we lack.
        const bool excused = was_complete_ && (contact.lost() || !is_scheduler(contact)) &&
                             !live_at_start_.contains(id);
        from_all = from_all && (excused || heard_out_.contains(id));
    }
    if ((from_all && has_roots) || from_complete)
        mesh_.update([](Member& self) { self.complete = true; });
}

void Election::stand() {
    const Member& self = mesh_.self();
    // A newcomer that has talked to nobody yet cannot know whether there is a lead.
    const bool informed = was_complete_ || mesh_.knows_the_holders() || log_.have().size() > 0;
    if (mesh_.lead() != nullptr || !informed || !mesh_.hears_all_schedulers() ||
        self.group.empty() || mesh_.now() < stands_from_) {
        claimed_epoch_ = 0;
        return;
    }
    // Another candidate's claim does not void ours. Two that reach each other only through a third
    // scheduler would outbid each other for ever.
    std::uint64_t highest = std::max(self.epoch, log_.ledger().get_served_epoch());
    for (const auto& [id, contact] : mesh_.contacts()) {
        highest = std::max(highest, contact.member.epoch);
        if (contact.linked() && is_scheduler(contact) && rank(contact.member) < rank(self)) return;
    }
    if (claimed_epoch_ == 0 || claimed_epoch_ < highest) {
        claimed_epoch_ = std::max(highest, log_.ledger().epoch()) + 1;
        log_.begin_epoch(claimed_epoch_, self);
        claim_ = {};
        claim_.raise(log_.own_stream(), 1);
    }
    if (!log_.synced().covers(claim_)) return;
    mesh_.update([epoch = std::exchange(claimed_epoch_, 0)](Member& member) {
        member.leads = true;
        member.epoch = epoch;
    });
}

// A lead that is leaving, unreachable or full serves on until a successor is nearly up to date.
void Election::hand_over() {
    if (!to_hand_over_) to_hand_over_ = log_.have();
    for (const Member* successor : replicator_.partners_with(*to_hand_over_))
        if (successor->keeps(Role::scheduler) &&
            get_impairments(*successor) < get_impairments(mesh_.self())) {
            mesh_.ambient().info("handing over the lead");
            step_down();
            return;
        }
}

} // namespace peergrid
