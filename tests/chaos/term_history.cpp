#include "chaos/term_history.hpp"

#include "chaos/violation.hpp"
#include "scheduler/fact_log.hpp"

namespace peergrid::sim {

const Term* TermHistory::update(const Peer& peer) {
    Leadership& leadership = leaderships_[&peer];
    const Member* self =
        peer.is_running() && peer.node().get_log() != nullptr ? &peer.member() : nullptr;
    const std::uint64_t epoch = self != nullptr && self->leads ? self->epoch : 0;
    if (std::exchange(leadership.claimed_epoch, epoch) != epoch) {
        if (leadership.term != nullptr)
            std::exchange(leadership.term, nullptr)->ended_at = cluster_.world.now();
        leadership.disks_at_claim.clear();
        if (epoch != 0)
            for (const Peer& other : cluster_.peers)
                if (other.plays(Role::scheduler))
                    leadership.disks_at_claim.emplace_back(&other, other.platter.marks());
    }
    if (epoch == 0 || !self->serves) return nullptr;
    if (leadership.term == nullptr) begin_term(peer, leadership);
    Term& term = *leadership.term;
    if (term.member.aliases.size() != self->aliases.size()) term.member = *self;
    if (const StreamId stream = peer.node().get_log()->own_stream();
        std::exchange(leadership.stream, stream) != stream)
        writers_[stream] = &term;
    return &term;
}

void TermHistory::begin_term(const Peer& peer, Leadership& leadership) {
    const Duration now = cluster_.world.now();
    const Member& self = peer.member();
    Term term{&peer, self.epoch, self, now};
    for (const auto& [other, marks] : leadership.disks_at_claim) {
        if (!other->plays(Role::scheduler) || !other->platter.marks().covers(marks)) continue;
        const Member* linked = peer.mesh().linked(other->member().id);
        // The leader's failure detector is believed only about peers that a fault has touched.
        const bool is_healthy_replica = self.group == other->member().group &&
                                        availability_.is_fault_free(*other, now, 30s) &&
                                        availability_.is_fault_free(peer, now, 30s) && now > 30s;
        if (is_healthy_replica || (linked != nullptr && linked->boot == other->member().boot &&
                                   linked->roles.has(Role::scheduler)))
            term.reachable.raise(marks);
    }
    require(peer.node().get_log()->have().covers(term.reachable),
            "promise 2: {} serves without the entries of a scheduler that it can reach",
            peer.address);
    for (const Term& earlier : terms_) {
        if (!self.is_in(earlier.member.group)) continue;
        ++probes_["failover"];
        if (earlier.overlaps(term)) ++probes_["two leads"];
    }
    leadership.term = &terms_.emplace_back(std::move(term));
}

const Term* TermHistory::find_writer(StreamId stream) const {
    const auto writer = writers_.find(stream);
    return writer == writers_.end() ? nullptr : writer->second;
}

bool TermHistory::may_lack_entry(const Term& term, const FactId& fact) const {
    return find_writer(fact.first) != &term && !contains(term.reachable, fact);
}

bool TermHistory::are_concurrent(const FactId& a, const FactId& b) const {
    const Term* writer_a = find_writer(a.first);
    const Term* writer_b = find_writer(b.first);
    return writer_a != nullptr && writer_b != nullptr && may_lack_entry(*writer_a, b) &&
           may_lack_entry(*writer_b, a);
}

} // namespace peergrid::sim
