#include "scheduler/pin_keeper.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

PinKeeper::PinKeeper(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate)
    : mesh_(mesh), log_(log), replicator_(replicator), gate_(gate) {
    for (const auto& [id, job] : log.ledger().jobs())
        if (is_unclaimed(id)) unclaimed_[id] = mesh.now() + limits::abandoned_upload;
}

// Neither a job, nor the library of one, nor forgotten.
bool PinKeeper::is_unclaimed(const JobId& holder) const {
    const JobRecord* job = log_.ledger().find(holder);
    return log_.ledger().users_of(holder).empty() &&
           (job == nullptr || (job->packed_spec.empty() && !job->forgotten));
}

void PinKeeper::on_pinned_by(PeerId cache, wire::PinnedBy::Reader message) {
    const std::vector<JobId> holders = read(message.getHolders());
    for (const JobId& holder : holders) {
        if (holder.empty() || !is_unclaimed(holder)) continue;
        // A library that had users needs no more time: its upload is long over.
        const Time due =
            mesh_.now() + (log_.ledger().was_used(holder) ? Duration{} : limits::abandoned_upload);
        if (message.getAreActive() || !unclaimed_.contains(holder)) unclaimed_[holder] = due;
    }
    release({cache}, holders);
}

void PinKeeper::on_fact(const Fact& fact) {
    if (fact.kind == Fact::Kind::rows && is_unclaimed(fact.job))
        unclaimed_[fact.job] = mesh_.now() + limits::abandoned_upload;
    if (fact.kind != Fact::Kind::forgotten) return;
    forgotten_.push_back(fact.job);
    if (const JobId& library = log_.ledger().find(fact.job)->library_holder; !library.empty()) {
        unclaimed_[library] = mesh_.now();
        forgotten_.push_back(library);
    }
}

void PinKeeper::on_upload(const JobId& holder, PeerId client) {
    if (!holder.empty() && is_unclaimed(holder)) uploaders_[holder] = client;
}

void PinKeeper::on_tick() {
    std::erase_if(uploaders_, [&](const auto& entry) {
        const auto& [holder, client] = entry;
        if (!is_unclaimed(holder) || log_.ledger().was_used(holder)) return true;
        if (const auto upload = unclaimed_.find(holder); upload != unclaimed_.end())
            upload->second = mesh_.now() + limits::abandoned_upload;
        return mesh_.linked(client) == nullptr;
    });
    std::erase_if(unclaimed_, [&](const auto& entry) { return !is_unclaimed(entry.first); });
    // A scheduler that is out of reach may have had a submission that claims it.
    const bool hears_all = !unclaimed_.empty() && mesh_.self().complete &&
                           std::ranges::all_of(mesh_.contacts(), [&](const auto& entry) {
                               return !entry.second.member.roles.has(Role::scheduler) ||
                                      replicator_.caught_up_with(entry.first);
                           });
    for (const auto& [holder, due] : unclaimed_)
        if (hears_all && mesh_.now() >= due)
            log_.append({.kind = Fact::Kind::forgotten, .job = holder});

    if (forgotten_.empty()) return;
    std::vector<PeerId> caches;
    for (const Member* cache : mesh_.linked(Role::cache)) caches.push_back(cache->id);
    release(caches, std::exchange(forgotten_, {}));
}

void PinKeeper::release(const std::vector<PeerId>& caches, std::vector<JobId> holders) {
    Marks marks;
    std::erase_if(holders, [&](const JobId& holder) {
        const JobRecord* job = log_.ledger().find(holder);
        if (job == nullptr || !job->forgotten) return true;
        marks.raise(job->marks);
        // Another lead may have accepted a job with this library meanwhile.
        return std::ranges::any_of(log_.ledger().users_of(holder), [&](const JobId& user) {
            return log_.ledger().find(user)->library_holder == holder;
        });
    });
    if (holders.empty()) return;
    gate_.when_safe(marks, [this, caches, holders = std::move(holders)] {
        Outgoing message;
        write(message->initUnpin(length(holders)), holders);
        for (const PeerId cache : caches) mesh_.send(cache, message);
    });
}

} // namespace peergrid
