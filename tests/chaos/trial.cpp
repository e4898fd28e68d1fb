#include "chaos/trial.hpp"

#include <peergrid/grid.hpp>

#include "chaos/faults.hpp"
#include "chaos/layout.hpp"
#include "chaos/liveness.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "rows/row.hpp"

namespace peergrid::sim {
namespace {

class Trial {
public:
    Trial(std::uint64_t seed, const std::function<void(std::string_view)>& log) : cluster_(seed) {
        world_.on_log = log;
        cluster_.behaviour = [this](Peer& peer, const Start& start) { return behave(peer, start); };
    }

    TrialReport run() {
        std::string violation;
        try {
            // A grid must form without multicast. It needs that only once its addresses are stale.
            cluster_.wires.has_multicast = world_.one_in(3);
            layout_.build();
            if (world_.one_in(4))
                cluster_.wires.backlog_scale = std::size_t{1} << world_.between(10, 15);
            if (!layout_.named_groups.empty()) check_new_job_runs();
            cluster_.wires.has_multicast = true;
            run_with_faults();
            check_the_end();
        } catch (const Violation& found) {
            violation = found.what;
        } catch (const std::exception& error) {
            violation = fmt::format("an unexpected error: {}", error.what());
        }
        if (cluster_.wires.congestion_count > 0) ++referee_.probes["congestion"];
        return {violation, referee_.probes, referee_.excuses, world_.now()};
    }

private:
    struct Submitted {
        std::string id;
        std::uint64_t tasks = 0;
        bool may_be_forgotten = false;
    };

    // In half of the runs the last faults persist for a liveness check.
    void run_with_faults() {
        faults_.emplace(cluster_, referee_);
        const bool checks_liveness = world_.one_in(2);
        const auto stop_faults = [this] {
            faults_->stop();
            world_.after(3 * healing_timeout, [this] {
                throw Violation{"promise 4: a job does not end: " + awaited_job_};
            });
        };
        world_.after(world_.between(5s, 40s), [=, this] {
            checks_liveness ? faults_->freeze() : stop_faults();
            is_workload_over_ = true;
            is_interrupted_ = checks_liveness;
        });
        for (Grid grid = connect(); !is_workload_over_;) act(grid);
        if (!checks_liveness) return;
        world_.log("FAULT", "the present ones persist");
        if (check_liveness(cluster_, [this](const Grid& grid, const std::string& group) {
                const std::string program = world_.one_in(2) ? shipped_program() : "/task";
                std::ignore = read(submit(grid, {{program, "40000", "0", "spills"}}, 12,
                                          {.needs = {.group = group}, .policy = {.priority = 2}}),
                                   true);
            }))
            ++referee_.probes["liveness"];
        stop_faults();
    }

    Grid connect() {
        succeeded_counts_.clear();
        return Grid(cluster_.connect("laptop", "user", {}, &is_interrupted_));
    }

    // A job's words say how long its tasks take and how often they fail. Its rows name the task.
    TaskResult behave(Peer& peer, const Start& start) {
        const std::string row =
            Row(start.spec, start.task, start.batch.rows, start.task - start.batch.tasks.begin)
                .cells()
                .at(0)
                .text;
        if (row != std::to_string(start.task))
            throw Violation{fmt::format("task {} got the row {}", start.task, row)};
        for (const Input& input : start.spec.common_inputs({}))
            if (!peer.launcher().inputs.contains(input.name) ||
                (input.job.empty() && !peer.launcher().inputs.at(input.name).ends_with("code")))
                throw Violation{"a task started without its inputs"};
        const Duration usual(std::stoul(start.spec.words.at(1)));
        const bool fails = world_.random() % 100 < std::stoul(start.spec.words.at(2));
        const bool spills = start.spec.words.at(3) == "spills" && world_.one_in(2);
        const std::string output = fmt::format("{}#{}", start.task, ++executions_);
        TaskResult result{.state = fails ? State::failed : State::succeeded,
                          .time = world_.between(usual / 2, world_.one_in(30) ? usual * 10 : usual),
                          .output = output,
                          .error = fails ? "it failed" : "",
                          .attachments = spills ? "log of " + output : ""};
        referee_.on_task_start(peer, start, result);
        return result;
    }

    void act(Grid& grid) {
        world_.run_for(world_.between(0ms, world_.one_in(2) ? 20ms : 2s));
        try {
            if (world_.one_in(12)) grid = connect();
            if (world_.one_in(100)) remove_lost_peer(grid);
            if (world_.one_in(layout_.named_groups.empty() ? 2 : 25))
                for (const JobStatus& job : grid.jobs()) check_progress(job);
            if (jobs_.empty() || (jobs_.size() < 12 && world_.one_in(3))) {
                submit_any(grid);
                return;
            }
            const std::size_t index =
                jobs_.size() - 1 - (world_.one_in(2) ? 0 : world_.random() % jobs_.size());
            use(grid.job(jobs_[index].id), jobs_[index]);
        } catch (const Error& error) {
            world_.log("client", error.what());
            check_error(error.what());
        }
    }

    void check_error(std::string_view text) {
        if (!text.starts_with("no such job") || text.ends_with("forgotten")) return;
        require(!text.contains("has no group"), "promise 1: {}", text);
        for (const Submitted& job : jobs_)
            if (text.contains(job.id)) referee_.results().on_unknown_job(job.id);
    }

    // The peer returns later, so this also tests that it can.
    void remove_lost_peer(const Grid& grid) {
        for (const PeerStatus& peer : grid.peers()) {
            if (peer.state != "lost") continue;
            world_.log("client", "removes " + peer.id);
            referee_.results().on_peer_removed(peer.id);
            grid.remove_peer(peer.id);
            ++referee_.probes["removed peer"];
            return;
        }
    }

    void submit_any(const Grid& grid) {
        const Duration usual =
            std::array<Duration, 4>{30us, 4ms, 150ms, 2s}.at(world_.random() % 4);
        const std::uint64_t tasks = world_.between(1, usual < 1ms ? 300 : usual < 1s ? 30 : 6);
        const Program program{{world_.one_in(3) ? shipped_program() : "/task",
                               std::to_string(usual.count()), world_.one_in(3) ? "20" : "0",
                               tasks < 40 && world_.one_in(3) ? "spills" : "-"}};
        std::ignore = submit(grid, program, tasks, draw_options());
    }

    JobHandle submit(const Grid& grid, const Program& program, std::uint64_t tasks,
                     const JobOptions& options) {
        std::uint64_t made = 0;
        const Rows stored = rows::Values{[&](std::string& cbor) {
            if (made == 0 && !options.policy.after.empty() && world_.one_in(2)) delete_last_job();
            if (made < tasks) encode(made + 1, cbor);
            return made++ < tasks;
        }};
        const Rows range = rows::Range{1, static_cast<std::int64_t>(tasks)};
        JobHandle job = grid.submit(program, {world_.one_in(2) ? stored : range}, options);
        world_.log("client", fmt::format("submitted {}: {} tasks, {} retries{}", job.id(), tasks,
                                         options.policy.retries,
                                         options.policy.speculate ? ", speculative" : ""));
        referee_.on_acknowledged(job.id());
        jobs_.push_back({job.id(), tasks});
        return job;
    }

    // By another client, while a job that follows it is still reading its rows.
    void delete_last_job() {
        const JobHandle job =
            Grid(cluster_.connect("laptop", "user", {}, &is_interrupted_)).job(jobs_.back().id);
        job.cancel();
        forget(job, jobs_.back());
    }

    void forget(const JobHandle& job, Submitted& submitted) {
        submitted.may_be_forgotten = true;
        job.forget();
        forgotten_.insert(job.id());
    }

    // Every worker has enough for one task of any job.
    JobOptions draw_options() {
        JobOptions options;
        if (world_.one_in(3)) options.needs.memory = world_.between(1, 2) * limits::MiB;
        if (world_.one_in(4)) options.needs.gpus = 1;
        if (world_.one_in(3))
            options.policy.retries = static_cast<std::uint32_t>(world_.between(1, 2));
        if (world_.one_in(4)) options.policy.priority = 1;
        if (!layout_.named_groups.empty() && world_.one_in(4))
            options.needs.group = draw_named_group();
        if (world_.one_in(25)) {
            options.env = {"LARGE=" + std::string(world_.between(8, 64) * limits::KiB, 'x')};
            ++referee_.probes["large spec"];
        }
        if (world_.one_in(12)) options.policy.max_failures = 2;
        if (world_.one_in(12)) options.policy.speculate = true;
        if (world_.one_in(12) && !jobs_.empty()) options.policy.after = {jobs_.back().id};
        if (world_.one_in(12) && !jobs_.empty()) options.files.input_jobs = {jobs_.back().id};
        return options;
    }

    std::string draw_named_group() {
        return layout_.named_groups[world_.random() % layout_.named_groups.size()];
    }

    // An input is named by a path below the current folder.
    static std::string shipped_program() {
        static const TempFolder folder;
        fs::current_path(folder.path());
        if (!fs::exists("task")) write_file("task", "code");
        return "./task";
    }

    void use(const JobHandle& job, Submitted& submitted) {
        const std::uint64_t choice = world_.random() % 16;
        if (choice == 0) {
            world_.log("client", "cancels " + job.id());
            job.cancel();
        } else if (choice == 1) {
            world_.log("client", "retries " + job.id());
            job.retry();
        } else if (choice == 2) {
            forget(job, submitted);
        } else if (choice < 6) {
            check_progress(job.status());
        } else {
            std::ignore = read(job, choice < 10);
        }
    }

    void check_progress(const JobStatus& job) {
        require(std::exchange(succeeded_counts_[job.id], job.tasks.succeeded) <=
                    job.tasks.succeeded,
                "the succeeded count of {} decreased for one client", job.id);
    }

    std::vector<TaskResult> read(const JobHandle& job, bool follow) {
        std::vector<TaskResult> results;
        referee_.results().on_read(job.id());
        ResultReader reader = job.read({.follow = follow});
        while (const TaskResult* result = reader.next()) {
            referee_.on_shown(job.id(), *result);
            if (reader.is_large(Stream::error_output) &&
                result->error_output != "log of " + result->output)
                throw Violation{"promise 1: a large output is not what its task printed"};
            results.push_back(*result);
        }
        return results;
    }

    void check_new_job_runs() {
        const Duration began = world_.now();
        std::ignore =
            read(submit(Grid(cluster_.connect()), {{"/task", "30", "0", "-"}}, 10, {}), true);
        require(world_.now() - began < 30s, "a job on a healthy grid took over 30 s");
    }

    void check_the_end() {
        layout_.wait_until_healed();
        const Grid grid(cluster_.connect());
        std::set<std::string> listed;
        std::vector<JobStatus> all = grid.jobs();
        // Groups may be merging, or the monitors may have yet to hear that one is back.
        for (const Duration until = world_.now() + healing_timeout;
             grid.may_lack_jobs() && world_.now() < until &&
             (layout_.reshapes || !layout_.named_groups.empty());
             all = grid.jobs())
            world_.run_for(1s);
        for (const JobStatus& job : all) {
            awaited_job_ =
                fmt::format("{}, with {} running ({})", job.id, job.tasks.running, job.reason);
            listed.insert(grid.job(job.id).wait().id);
        }
        layout_.wait_until_healed();
        std::vector<std::pair<JobId, std::vector<TaskResult>>> all_results;
        for (const Submitted& job : jobs_) {
            if (listed.contains(job.id) ? forgotten_.contains(job.id) : !job.may_be_forgotten)
                throw Violation{
                    fmt::format("promise 1: {} is {}", job.id,
                                listed.contains(job.id) ? "back from its tombstone" : "lost")};
            if (!listed.contains(job.id)) continue;
            std::vector<TaskResult> results = read(grid.job(job.id), true);
            if (results.size() != job.tasks)
                throw Violation{"promise 2: " + job.id + " has too few results"};
            all_results.emplace_back(job.id, std::move(results));
        }
        layout_.wait_until_healed();
        for (const auto& [id, results] : all_results) referee_.check_final(id, results);
        if (layout_.named_groups.empty()) return;
        check_no_match_is_missed(grid);
        if (!layout_.reshapes) check_job_gets_two_copies();
    }

    void check_job_gets_two_copies() {
        const auto can_keep_two_copies = [&](const std::string& group) {
            return std::ranges::all_of(std::array{Role::scheduler, Role::cache}, [&](Role role) {
                return referee_.availability()
                           .count_usable_peers({.group = group}, role, world_.now())
                           .copies > 1;
            });
        };
        if (std::ranges::none_of(cluster_.groups(), can_keep_two_copies)) return;
        world_.run_for(2 * limits::report_every); // until other groups have heard of that
        const JobStatus job = Grid(cluster_.connect())
                                  .submit(Program{{"/task", "30", "0", "-"}}, {rows::Range{1, 1}})
                                  .at_submission();
        require(job.copies > 1, "promise 1: {} has one copy, although another group could keep two",
                job.id);
    }

    void check_no_match_is_missed(const Grid& grid) {
        PeerPlan plan;
        plan.group = draw_named_group();
        plan.labels["rare"] = "yes";
        layout_.add_peer(plan, 8);
        layout_.wait_until_healed();
        world_.run_for(3s);
        layout_.wait_until_healed();
        const JobHandle job =
            grid.submit(Program{{"/task", "30", "0", "-"}}, {rows::Range{1, 1}},
                        {.needs = {.where = "rare"},
                         .explain = [this](std::string_view line) { world_.log("client", line); }});
        require(layout_.reshapes || job.at_submission().group == plan.group,
                "a lookup missed the match in {}", plan.group);
        job.wait();
    }

    Cluster cluster_;
    World& world_ = cluster_.world;
    Referee referee_{cluster_};
    Layout layout_{cluster_, referee_};
    std::optional<Faults> faults_;
    bool is_workload_over_ = false;
    std::atomic<bool> is_interrupted_ = false;
    std::map<JobId, std::uint64_t> succeeded_counts_; // as the present client has seen them
    std::uint64_t executions_ = 0;
    std::vector<Submitted> jobs_;
    std::set<std::string> forgotten_;
    std::string awaited_job_; // for the message
};

} // namespace

TrialReport run_trial(std::uint64_t seed, const std::function<void(std::string_view)>& log) {
    return Trial(seed, log).run();
}

} // namespace peergrid::sim
