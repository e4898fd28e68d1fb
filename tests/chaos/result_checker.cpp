#include "chaos/result_checker.hpp"

#include <algorithm>

#include "scheduler/fact_log.hpp"

namespace peergrid::sim {

void ResultChecker::on_event(const Peer& peer) {
    if (!peer.is_running()) return;
    Restart& restart = restarts_[&peer];
    if (std::exchange(restart.boot, peer.member().boot) != peer.member().boot) {
        restart.remembered_disks.clear();
        if (!peer.platter.memory) return;
        for (const Sighting& holder : peer.platter.memory->holders)
            for (const Peer& other : cluster_.peers)
                if (holder.member.id != peer.member().id && holder.health != Health::lost &&
                    holder.member.roles.has(Role::scheduler) && other.platter.memory &&
                    other.platter.memory->self.id == holder.member.id)
                    restart.remembered_disks.emplace_back(&other, holder.member.id,
                                                          other.platter.marks());
    }
    if (!restart.remembered_disks.empty() &&
        std::ranges::any_of(peer.mesh().contacts(), [](const auto& entry) {
            return entry.second.linked() && entry.second.member.roles.has(Role::scheduler);
        }))
        restart.remembered_disks.clear();
}

void ResultChecker::on_reply(const Term& term, wire::Reply::Reader reply) {
    const auto describe_reply = [&] { return Reply{&term, term.leader->node().get_log()->have()}; };
    if (reply.isProblem() && reply.getProblem().getKind() == wire::Reply::Problem::Kind::UNKNOWN)
        last_unknown_ = describe_reply();
    if (!reply.isPage()) return;
    // A page is written when it is requested and held until it is safe, so it may lack the entries
    // that arrive during the read.
    Reply page = describe_reply();
    if (const auto known = known_at_read_.find(term.member.boot); known != known_at_read_.end())
        page.known = known->second;
    pages_[read(reply.getPage().getStatus().getJob())].push_back(std::move(page));
}

void ResultChecker::on_read(const JobId& job) {
    pages_[job].clear();
    known_at_read_.clear();
    for (const Peer& peer : cluster_.peers)
        if (peer.is_running() && peer.node().get_log() != nullptr)
            known_at_read_[peer.member().boot] = peer.node().get_log()->have();
}

bool ResultChecker::has_missed(const Reply& reply, const FactId& fact) const {
    return !contains(reply.known, fact) && terms_.may_lack_entry(*reply.term, fact);
}

void ResultChecker::on_unknown_job(const JobId& job) {
    const std::vector<FactId>& submissions = jobs_[job].submissions;
    require(
        last_unknown_.term != nullptr &&
            std::ranges::any_of(
                submissions, [&](const FactId& fact) { return has_missed(last_unknown_, fact); }),
        "promise 1: a leader that could know the job {} said that there is no such job", job);
    for (const auto& [other, id, marks] : restarts_[last_unknown_.term->leader].remembered_disks)
        require(removed_peers_.contains(to_string(id)) || !contains(marks, submissions.front()) ||
                    !contains(other->platter.marks(), submissions.front()),
                "promise 1: {} said that there is no job {} before it heard from {}, which it "
                "remembers",
                last_unknown_.term->leader->address, job, other->address);
    ++excuses_["no such job: the leader could not reach a scheduler that has it"];
}

std::string_view ResultChecker::find_excuse(const JobId& job, const Shown& before,
                                            const TaskResult& result) const {
    const JobHistory& history = jobs_[job];
    const std::vector<const Decision*> decisions = history.list_decisions(result.task);
    for (const Decision* earlier : decisions) {
        if (earlier->outcome != before.outcome) continue;
        if (before.state != State::succeeded && earlier->generation < history.latest_generation)
            return "changed result: a user retried it";
        for (const Decision* later : decisions)
            if (later->outcome == get_outcome(result) &&
                terms_.are_concurrent(earlier->fact, later->fact))
                return "changed result: two leaders decided it";
        if (std::ranges::none_of(
                pages_.at(job), [&](const Reply& page) { return has_missed(page, earlier->fact); }))
            continue;
        // The other side of a partition has no result yet, or the one from before a retry.
        if (!has_ended(result.state))
            return "result not shown again: the leader could not reach a scheduler that has it";
        for (const Decision* other : decisions)
            if (other->outcome == get_outcome(result) && other->state != State::succeeded &&
                other->generation < earlier->generation)
                return "changed result: a user retried it, which this leader could not learn";
    }
    return {};
}

void ResultChecker::on_shown(const JobId& job, const TaskResult& result) {
    std::string outcome = get_outcome(result);
    auto& shown = shown_[job];
    if (const auto before = shown.find(result.task);
        before != shown.end() && before->second.outcome != outcome) {
        const std::string_view excuse = find_excuse(job, before->second, result);
        require(!excuse.empty(), "promise 2: task {} of {} changed from {} to {}", result.task, job,
                before->second.outcome, outcome);
        ++excuses_[std::string(excuse)];
        // A success must be back in the end.
        if (before->second.state == State::succeeded && result.state != State::succeeded) return;
    }
    if (has_ended(result.state)) shown[result.task] = {result.state, std::move(outcome)};
}

bool ResultChecker::was_shown_to_succeed(const JobId& job, std::uint64_t task) const {
    const auto shown = shown_.find(job);
    return shown != shown_.end() && shown->second.contains(task) &&
           shown->second.at(task).state == State::succeeded;
}

} // namespace peergrid::sim
