// Detects a worker that cannot upload outputs, because it cannot reach a cache that the leader can.
#pragma once

#include <set>

#include "group/mesh.hpp"

namespace peergrid {

class DeliveryMonitor {
public:
    void record_report(wire::Report::Reader report);
    void on_tick(const Mesh& mesh, const Member& worker);

    /// Whether uploads of `job` have timed out. Stays true until the worker reaches the cache.
    [[nodiscard]] bool has_failed(const JobId& job) const { return failed_jobs_.contains(job); }
    /// The tasks whose uploads have timed out.
    [[nodiscard]] const JobTasks& get_undeliverable() const;
    /// Names the worker and the cache's address. Empty unless uploads of `job` are blocked.
    [[nodiscard]] std::string get_reason(const JobId& job) const;
    void erase_job(const JobId& job) { failed_jobs_.erase(job); }

private:
    JobTasks blocked_;
    std::vector<PeerId> unreachable_caches_;
    PeerId cache_ = PeerId::none; // the first of those that is alive
    Duration blocked_for_{};
    std::string reason_;
    std::set<JobId> failed_jobs_;
};

} // namespace peergrid
