// One worker, as its lead sees it: what it holds, and the orders that are gathering for it.
#pragma once

#include <set>

#include "core/limits.hpp"
#include "group/mesh.hpp"
#include "scheduler/delivery_monitor.hpp"

namespace peergrid {

class WorkerDesk {
public:
    WorkerDesk(Mesh& mesh, PeerId id) : mesh_(mesh), id_(id) {}

    [[nodiscard]] PeerId id() const { return id_; }
    /// It has told this lead what it holds. Until then it may hold anything.
    [[nodiscard]] bool has_reported() const { return tenure_ != 0; }
    [[nodiscard]] std::uint64_t tenure() const { return tenure_; }
    /// Its link has not been reset since it reported.
    [[nodiscard]] bool is_present() const {
        return has_reported() && mesh_.session(id_) == session_;
    }
    /// Call at each tick. Counting ticks keeps a pause of the lead from being held against it.
    bool check_presence();
    [[nodiscard]] Duration absent_for() const { return absent_for_; }
    [[nodiscard]] std::uint64_t boot() const { return member_.boot; }
    [[nodiscard]] bool has_restarted() const;
    /// It is present, and is not about to leave.
    [[nodiscard]] bool takes_tasks() const;
    /// It has been told to serve another group, and has a moment to say that it will.
    void promise_elsewhere() { promised_until_ = mesh_.now() + limits::suspect_after; }
    [[nodiscard]] bool is_promised_elsewhere() const { return mesh_.now() < promised_until_; }
    /// As it was when it last reported for work.
    [[nodiscard]] const Member& member() const { return member_; }
    [[nodiscard]] std::string name() const { return describe(member_); }
    /// Nothing if it has no lifetime.
    [[nodiscard]] std::optional<Duration> time_to_live() const;
    /// It has had no result for a while, so whatever it holds is long, or waits behind what is.
    [[nodiscard]] bool is_stalled() const { return quiet_for_ > limits::stall; }

    void join(std::uint64_t tenure, wire::Report::Join::Reader report);
    [[nodiscard]] const TaskSet& held(const JobId& job) const;
    [[nodiscard]] const JobTasks& held() const { return held_; }
    /// Returns those of `tasks` that it did hold.
    TaskSet let_go(const JobId& job, const TaskSet& tasks);

    void record_activity(wire::Report::Reader report);
    JobTasks running; ///< As of its last report.
    /// Those of `tasks` whose processes had not exited at its last report.
    [[nodiscard]] TaskSet exclude_uploading(const JobId& job, const TaskSet& tasks) const;
    DeliveryMonitor delivery;
    /// Those of them that it still holds.
    [[nodiscard]] TaskSet running_in(const JobId& job) const;
    /// To within a tick.
    [[nodiscard]] Duration running_for(const JobId& job, std::uint64_t task) const;
    /// Those that have run for so long.
    [[nodiscard]] TaskSet running_in(const JobId& job, Duration least) const;
    std::set<JobId> logged; ///< The jobs of which the log says that it runs tasks.
    /// The shortest since it joined.
    [[nodiscard]] Duration round_trip() const { return round_trip_.value_or(Duration{}); }
    void note_echo(Duration echo);
    bool is_enrolled = false; ///< By this leader.
    bool recalling = false;
    Time next_recall;
    JobId last_recalled;

    /// Which inputs it has lately been given tasks for, and so probably still has.
    void note_inputs(const std::vector<std::string>& names);
    [[nodiscard]] std::size_t count_inputs(const std::vector<std::string>& names) const;

    void note_result() { quiet_for_ = {}; }
    /// `packed_spec` is sent only with the first batch of a job on a connection.
    void assign(Batch batch, const std::string& packed_spec);
    void release_spec(const JobId& job);
    /// Before `drop`: the worker then reports what its running tasks of `job` have printed.
    void cancel_running_tasks(const JobId& job);
    void drop(const JobId& job, const TaskSet& tasks);
    void recall(const JobId& job);
    /// Rides with the next orders, unless the worker is holding much in memory for it.
    void acknowledge(std::uint64_t serial, std::size_t bytes);
    void send_orders(bool even_if_only_acknowledgements);

private:
    void note_starts();

    Mesh& mesh_;
    PeerId id_;
    Duration absent_for_{};
    Duration quiet_for_{};
    Time promised_until_;
    Member member_;
    std::optional<Time> expires_;
    std::uint64_t tenure_ = 0;
    LinkId session_ = LinkId::none;
    JobTasks held_;
    JobTasks running_at_tick_;
    JobTasks uploading_;
    std::set<JobId> sent_specs_;
    std::map<std::pair<JobId, std::uint64_t>, Time> starts_; // of those
    std::optional<Duration> round_trip_;
    std::set<std::string> inputs_;
    std::set<std::string> older_inputs_;

    struct Orders {
        std::vector<std::uint64_t> safe;
        JobTasks drop;
        std::vector<Batch> batches;
        std::vector<JobId> released_specs;
        std::vector<JobId> cancelled_jobs;
        JobId recall;
        std::size_t bytes = 0; // of the batches, and of the results that `safe` frees
    } orders_;
};

} // namespace peergrid
