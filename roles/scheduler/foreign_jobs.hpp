// Finds out when jobs of other groups end, for the jobs here that follow them. It asks as any
// client would, so it hears only what is safe.
#pragma once

#include "group/visit.hpp"

namespace peergrid {

class ForeignJobs : Pinned {
public:
    enum class Outcome : std::uint8_t { succeeded, failed, forgotten };
    using OnEnded = std::function<void(const JobId& job, Outcome outcome)>;

    ForeignJobs(Mesh& mesh, OnEnded on_ended) : mesh_(mesh), on_ended_(std::move(on_ended)) {}

    void watch(const JobId& job) { watched_.insert(job); }
    [[nodiscard]] bool is_out_of_reach(const JobId& job) const;
    /// Stops watching those that are no longer `wanted`.
    void on_tick(const std::function<bool(const JobId&)>& wanted);
    void settle();

private:
    void on_reply(wire::Reply::Reader reply);

    Mesh& mesh_;
    OnEnded on_ended_;
    std::set<JobId> watched_;
    std::map<std::string, Visit> visits_; // by group
    Time next_round_;
};

} // namespace peergrid
