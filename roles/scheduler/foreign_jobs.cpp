#include "scheduler/foreign_jobs.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

void ForeignJobs::on_tick(const std::function<bool(const JobId&)>& wanted) {
    for (auto& [group, visit] : visits_) visit.mesh().tick();
    if (mesh_.now() < next_round_) return;
    next_round_ = mesh_.now() + limits::report_gap;
    std::erase_if(watched_, std::not_fn(wanted));
    std::set<std::string> groups;
    for (const JobId& job : watched_) {
        const std::string& group = *groups.insert(group_of(job)).first;
        const auto listen = [this](PeerId /*from*/, wire::Message::Reader message) {
            if (message.isReply()) on_reply(message.getReply());
        };
        Mesh& theirs =
            visits_.try_emplace(group, mesh_, group, Visit::Listener{listen}).first->second.mesh();
        if (theirs.serving_lead() == nullptr) continue;
        Outgoing message;
        message->initRequest().setId(stable_hash(job));
        message->getRequest().setJob(job);
        message->getRequest().setHasSpec(true); // it is not needed
        message->getRequest().setStatus();
        theirs.send(theirs.serving_lead()->id, message);
    }
    std::erase_if(visits_, [&](const auto& visit) { return !groups.contains(visit.first); });
}

bool ForeignJobs::is_out_of_reach(const JobId& job) const {
    const auto visit = visits_.find(group_of(job));
    return visit != visits_.end() && visit->second.mesh().directions() &&
           visit->second.mesh().serving_lead() == nullptr;
}

void ForeignJobs::settle() {
    for (auto& [group, visit] : visits_) visit.mesh().settle();
}

void ForeignJobs::on_reply(wire::Reply::Reader reply) {
    Outcome outcome = Outcome::forgotten;
    if (reply.isStatus()) {
        const auto status = reply.getStatus();
        outcome = status.getSucceeded() >= status.getTotal() ? Outcome::succeeded : Outcome::failed;
        if (status.getSucceeded() + status.getFailed() + status.getCancelled() < status.getTotal())
            return;
    } else if (reply.getProblem().getKind() != wire::Reply::Problem::Kind::REFUSED) {
        return;
    }
    const auto job = std::ranges::find(watched_, reply.getId(), stable_hash);
    if (job != watched_.end()) on_ended_(watched_.extract(job).value(), outcome);
}

} // namespace peergrid
