#include "scheduler/delivery_monitor.hpp"

#include <algorithm>

namespace peergrid {
namespace {
// Longer than the worker needs to redial a cache that has just returned.
constexpr Duration delivery_timeout = limits::dial_time + limits::redial_settled;
} // namespace

void DeliveryMonitor::record_report(wire::Report::Reader report) {
    blocked_ = read(report.getBlocked());
    unreachable_caches_.clear();
    for (const std::uint64_t cache : report.getUnreachableCaches())
        unreachable_caches_.push_back(PeerId{cache});
}

void DeliveryMonitor::on_tick(const Mesh& mesh, const Member& worker) {
    const auto alive = std::ranges::find_if(unreachable_caches_, [&](PeerId id) {
        const Member* cache = mesh.linked(id);
        return cache != nullptr && cache->keeps(Role::cache) &&
               (cache == &mesh.self() || mesh.contact(id)->health == Health::alive);
    });
    const PeerId cache = alive != unreachable_caches_.end() ? *alive : PeerId::none;
    if (std::exchange(cache_, cache) != cache) {
        blocked_for_ = {};
        failed_jobs_.clear();
        reason_ =
            cache == PeerId::none
                ? ""
                : fmt::format(
                      "the worker {} cannot upload outputs: it has no connection to the cache {}",
                      describe(worker), describe_with_address(*mesh.linked(cache)));
    }
    blocked_for_ = blocked_.empty() ? Duration{} : blocked_for_ + limits::tick;
    if (cache == PeerId::none || blocked_for_ < delivery_timeout) return;
    for (const auto& [job, tasks] : blocked_)
        if (failed_jobs_.insert(job).second)
            mesh.ambient().warn("{}; its tasks of job {} run again on other workers", reason_, job);
}

const JobTasks& DeliveryMonitor::get_undeliverable() const {
    static const JobTasks none;
    return failed_jobs_.empty() ? none : blocked_;
}

std::string DeliveryMonitor::get_reason(const JobId& job) const {
    return blocked_.contains(job) || has_failed(job) ? reason_ : "";
}

} // namespace peergrid
