// Frees space. Tells the caches which holders of pins are forgotten, and forgets what a client
// began to upload and never submitted.
#pragma once

#include "scheduler/gate.hpp"

namespace peergrid {

class PinKeeper {
public:
    PinKeeper(Mesh& mesh, FactLog& log, const Replicator& replicator, Gate& gate);

    void on_pinned_by(PeerId cache, wire::PinnedBy::Reader message);
    void on_fact(const Fact& fact);
    /// An upload for `holder` is kept while `client` stays connected.
    void on_upload(const JobId& holder, PeerId client);
    void on_tick();

private:
    [[nodiscard]] bool is_unclaimed(const JobId& holder) const;
    void release(const std::vector<PeerId>& caches, std::vector<JobId> holders);

    Mesh& mesh_;
    FactLog& log_;
    const Replicator& replicator_;
    Gate& gate_;
    std::map<JobId, Time> unclaimed_; // and when each is to be forgotten
    std::map<JobId, PeerId> uploaders_;
    std::vector<JobId> forgotten_;
};

} // namespace peergrid
