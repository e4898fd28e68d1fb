// A worker's side of the talk with its lead. It keeps each result until the lead says it is safe,
// and starts over with each new lead or link.
#pragma once

#include <map>
#include <vector>

#include "core/launcher.hpp"
#include "group/mesh.hpp"

namespace peergrid {

/// The tasks that occupy a worker's slots.
struct WorkerActivity {
    JobTasks running;
    JobTasks uploading; ///< Those of `running` that have exited.
    JobTasks blocked;   ///< Those of `uploading` that have no cache to upload to.
    std::vector<PeerId> unreachable_caches;

    bool operator==(const WorkerActivity&) const = default;
};

/// What a worker tells a leader that it joins.
struct HeldTasks {
    JobTasks tasks;
    std::map<JobId, std::uint32_t> generations; ///< The latest of each job, unless it is 0.

    void add(const JobId& job, std::uint32_t generation, const TaskSet& more);
};

class Reporter {
public:
    Reporter(Mesh& mesh, std::optional<Time> expires) : mesh_(mesh), expires_(expires) {}

    /// Notices a new lead, epoch or link. If so, `send` must next be given all that is held.
    void follow_lead();
    [[nodiscard]] bool must_join() const { return must_join_; }
    [[nodiscard]] bool has_lead() const { return lead_ != PeerId::none; }
    [[nodiscard]] bool obeys(PeerId from, std::uint64_t tenure) const {
        return from == lead_ && tenure == tenure_;
    }

    void finish(const JobSpec& spec, const Batch& batch, std::span<const TaskResult> results);
    void give_back(const JobId& job, TaskRange tasks);
    void refuse(const JobId& job, Refusal refusal);
    void answer_recall() { recalled_ = true; }
    /// When orders were sent, by the lead's clock. The next report echoes it.
    void hear(Duration sent) { heard_ = {std::min(sent, Duration::max() / 2), mesh_.now()}; }
    void acknowledge(std::uint64_t serial);
    [[nodiscard]] std::size_t unacknowledged_bytes() const { return unacknowledged_bytes_; }
    [[nodiscard]] bool all_acknowledged() const { return results_.empty(); }

    [[nodiscard]] bool has_news() const;
    /// `unfinished` is read only when joining. Sends nothing if there is nothing new to say.
    void send(const WorkerActivity& activity, HeldTasks unfinished);

private:
    struct Finished {
        JobId job;
        std::uint32_t generation = 0;
        std::uint32_t attempt = 0;
        std::uint32_t retries = 0;
        TaskSet succeeded;
        TaskSet failed;
        TaskSet cancelled;
        std::vector<Cause> causes;
        Duration time{};
        std::string body;
    };

    void write_join(wire::Report::Join::Builder join, HeldTasks held) const;
    void write_results(wire::Report::Builder report);

    Mesh& mesh_;
    std::optional<Time> expires_;
    PeerId lead_ = PeerId::none;
    PeerId last_lead_ = PeerId::none;
    std::uint64_t epoch_ = 0;
    LinkId session_ = LinkId::none;
    std::optional<std::pair<Duration, Time>> heard_;
    std::uint64_t tenure_ = 0;
    bool must_join_ = false;

    std::map<std::uint64_t, Finished> results_; // by serial
    std::size_t unacknowledged_bytes_ = 0;
    std::uint64_t last_serial_ = 0;
    std::uint64_t sent_serial_ = 0;
    JobTasks returned_;
    std::map<JobId, Refusal> refusals_;
    bool recalled_ = false;
    WorkerActivity reported_activity_;
};

} // namespace peergrid
