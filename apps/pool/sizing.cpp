#include "pool/sizing.hpp"

#include <cmath>

#include "core/units.hpp"
#include "core/where.hpp"
#include "pool/batch_system.hpp"

namespace peergrid::pool {
namespace {

Resources offer_of(const PeerStatus& worker) {
    return {worker.cpus, worker.memory, worker.gpus, worker.resources};
}

double number_in(const PeerStatus& worker, const char* label, double otherwise) {
    const auto found = worker.labels.find(label);
    return found == worker.labels.end() ? otherwise : std::strtod(found->second.c_str(), nullptr);
}

double slots_on(const PeerStatus& worker, const JobStatus& job) {
    const Needs& needs = job.needs;
    const Member member{.host = worker.host,
                        .group = worker.group,
                        .roles = RoleSet::of({Role::worker}),
                        .offer = offer_of(worker),
                        .labels = worker.labels,
                        .platform = worker.platform,
                        .site = worker.site,
                        .speed = worker.speed};
    if ((!needs.group.empty() && needs.group != worker.group) ||
        !Where(needs.where).matches(member) ||
        std::chrono::duration<double>(job.policy.timeout).count() >
            number_in(worker, label::seconds, INFINITY))
        return 0;
    return number_in(worker, label::nodes, 1) *
           std::floor(
               Room(member.offer).holds({needs.cpus, needs.memory, needs.gpus, needs.resources}));
}

std::uint64_t whole(double allocations) {
    constexpr double rounding = 1e-9;
    return static_cast<std::uint64_t>(std::ceil(std::max(0.0, allocations - rounding)));
}

} // namespace

void Sizing::learn(const PeerStatus& worker) {
    kinds_[worker.group + ' ' + worker.platform + ' ' + offer_of(worker).text()] = worker;
}

std::string Sizing::describe() const {
    std::string text;
    for (const auto& [kind, worker] : kinds_) {
        text += (text.empty() ? "" : "; or ") + offer_of(worker).text();
        if (const double seconds = number_in(worker, label::seconds, 0); seconds > 0)
            text += " for " + format_time(std::chrono::duration<double>(seconds));
    }
    return text;
}

std::optional<double> Sizing::slots_for(const JobStatus& job) const {
    if (kinds_.empty()) {
        const Needs& needs = job.needs;
        const bool needs_only_cpus = needs.memory == 0 && needs.gpus == 0 &&
                                     needs.resources.empty() && needs.where.empty() &&
                                     needs.group.empty() && job.policy.timeout == Duration{};
        if (!needs_only_cpus || needs.cpus == 0 || expected_cpus_ < needs.cpus) return std::nullopt;
        return expected_cpus_ / needs.cpus;
    }
    double most = 0;
    for (const auto& [kind, worker] : kinds_) most = std::max(most, slots_on(worker, job));
    return most;
}

Sizing::Demand Sizing::demand(const std::vector<JobStatus>& jobs) const {
    Demand demand;
    double waiting = 0;
    double running = 0;
    std::uint64_t least = 0;
    for (const JobStatus& job : jobs) {
        if (job.follows_another) continue;
        const std::optional<double> slots = slots_for(job);
        if (slots > 0) {
            waiting += static_cast<double>(job.tasks.waiting) / *slots;
            running += static_cast<double>(job.tasks.running) / *slots;
        }
        if (job.tasks.waiting == 0) continue;
        if (slots == 0)
            demand.unfit.push_back(job.id);
        else
            least = 1;
    }
    demand.waiting = std::max(least, whole(waiting));
    demand.all = std::max(least, whole(waiting + running));
    return demand;
}

} // namespace peergrid::pool
