#include "sim/study/grid_run.hpp"

#include <algorithm>
#include <cmath>

#include <peergrid/grid.hpp>

#include "core/fail.hpp"
#include "core/units.hpp"
#include "sim/cluster.hpp"

namespace peergrid::sim {
namespace {

constexpr std::uint64_t group_size = 100;
constexpr Duration outage = 30s;

void check(const GridPlan& plan) {
    if (plan.latency > limits::sim_latency)
        bad_input("--latency is over the limit of {}", format_time(limits::sim_latency));
    if (plan.churn > Duration{} && plan.churn < outage)
        bad_input("--churn is under {}, for which a machine stays off", format_time(outage));
    if (static_cast<double>(plan.workers) * plan.ideal_seconds() >
        seconds(limits::sim_machine_time))
        bad_input("{}, each busy for {}, are over the limit of {} for all together; ask for fewer "
                  "or shorter tasks",
                  count_of(plan.workers, "worker"),
                  format_time(std::chrono::duration<double>(plan.ideal_seconds())),
                  format_time(limits::sim_machine_time));
}

class GridRun {
public:
    explicit GridRun(const GridPlan& plan) : plan_(plan), cluster_(plan.seed) {
        cluster_.wires.least_delay = cluster_.wires.most_delay = plan.latency;
        cluster_.has_coarse_ticks = cluster_.wires.spares_beats =
            plan.workers > limits::sim_exact_workers;
        cluster_.behaviour = [this](Peer&, const Start&) {
            ++attempts_;
            return TaskResult{.state = State::succeeded, .time = plan_.task};
        };
    }

    GridFindings run(const Progress& progress) {
        build();
        const Duration began = world_.now();
        const JobHandle job =
            Grid(cluster_.connect())
                .submit(Program{{"/task"}},
                        {rows::Range{1, static_cast<std::int64_t>(plan_.task_count())}});
        watch_leads();
        if (plan_.churn > Duration{}) cut_power();
        const double patience = 10 * plan_.ideal_seconds() + 600;
        const auto watch = [&](const JobStatus& status) {
            progress(status);
            // A status looks at every worker, and the job cannot end while a task has yet to start.
            if (status.tasks.waiting > 0) world_.run_for(std::min<Duration>(plan_.task / 2, 10s));
            if (seconds(world_.now() - began) > patience)
                bad_input("the job has not ended in ten times its ideal time; try less churn");
        };
        for (JobStatus status; !has_ended(status.state); findings_.tasks = status.tasks) {
            try {
                status = job.wait(watch);
            } catch (const Error& error) { // its whole group may be off
                if (error.kind() != Error::Kind::unavailable) throw;
                watch(status);
            }
        }

        findings_.seconds = seconds(world_.now() - began);
        findings_.busy_share = static_cast<double>(findings_.tasks.succeeded) *
                               seconds(plan_.task) /
                               (static_cast<double>(plan_.workers) * findings_.seconds);
        findings_.run_twice = attempts_ - std::min(attempts_, plan_.task_count());
        count_messages();
        for (const auto& [group, messages] : lead_messages_) {
            const double load = static_cast<double>(messages) / findings_.seconds;
            findings_.mean_lead_load += load / static_cast<double>(findings_.groups);
            findings_.busiest_lead_load = std::max(findings_.busiest_lead_load, load);
        }
        return findings_;
    }

private:
    void build() {
        findings_.groups = (plan_.workers + group_size - 1) / group_size;
        for (std::uint64_t number = 0; number < plan_.workers; ++number) {
            PeerPlan machine;
            machine.host = fmt::format("h{}", number);
            machine.cpus = 1;
            machine.group = fmt::format("g{}", number % findings_.groups);
            const Peer& peer = *machines_.emplace_back(&cluster_.add(machine));
            if (number < findings_.groups &&
                !world_.run_until([&] { return peer.member().serves; }, 1min))
                throw std::logic_error("a simulated group does not start");
            if (number >= findings_.groups) world_.run_for(100us);
            if (number > 0 && number < limits::ticket_addresses) addresses_.push_back(peer.address);
        }
        world_.run_for(3s + 50 * plan_.latency);
        cluster_.ticket.append_range(addresses_);
        count_messages();
        lead_messages_.clear();
    }

    // Both ways, on each link with a peer.
    [[nodiscard]] std::uint64_t spared_beats(const Mesh& mesh, Duration time) const {
        const auto is_beating = [](const auto& entry) {
            return entry.second.linked() && !entry.second.member.client;
        };
        const auto links = std::ranges::count_if(mesh.contacts(), is_beating) +
                           std::ranges::count_if(mesh.visitors(), is_beating);
        return cluster_.wires.spares_beats
                   ? static_cast<std::uint64_t>(2 * links * time / limits::beat)
                   : 0;
    }

    void count_messages() {
        const Duration since = world_.now() - std::exchange(counted_at_, world_.now());
        for (Peer* machine : machines_) {
            const std::uint64_t messages = std::exchange(machine->messages, 0);
            if (machine->is_running() && machine->member().serves)
                lead_messages_[machine->plan.group] +=
                    messages + spared_beats(machine->mesh(), since);
        }
    }

    void watch_leads() {
        count_messages();
        world_.after(1s, [this] { watch_leads(); });
    }

    // Any machine, whatever its roles. It comes back with its disk.
    void cut_power() {
        const auto gap = static_cast<std::uint64_t>(plan_.churn.count()) / plan_.workers;
        world_.after(Duration(world_.between(0, 2 * gap)), [this] {
            cut_power();
            Peer& victim = *machines_[world_.random() % machines_.size()];
            if (!victim.is_running()) return;
            ++findings_.power_cuts;
            cluster_.wires.set_powered(victim.plan.host, false);
            victim.kill();
            world_.after(outage, [this, &victim] {
                cluster_.wires.set_powered(victim.plan.host, true);
                victim.start();
            });
        });
    }

    const GridPlan& plan_;
    Cluster cluster_;
    World& world_ = cluster_.world;
    std::vector<Peer*> machines_;
    std::vector<Address> addresses_; // for the ticket, besides the founder's
    std::uint64_t attempts_ = 0;
    Duration counted_at_{};
    std::map<std::string, std::uint64_t> lead_messages_; // by group
    GridFindings findings_;
};

} // namespace

double GridPlan::ideal_seconds() const {
    return std::ceil(static_cast<double>(task_count()) / static_cast<double>(workers)) *
           seconds(task);
}

GridFindings run_grid(const GridPlan& plan, const Progress& progress) {
    check(plan);
    return GridRun(plan).run(progress);
}

} // namespace peergrid::sim
