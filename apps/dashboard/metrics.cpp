#include "dashboard/metrics.hpp"

#include <fmt/format.h>

namespace peergrid::dashboard {
namespace {

// Labels are only groups' names, which need no escaping, and fixed words: so their number does not
// grow with the jobs or with peers that come and go.
class Exposition {
public:
    struct Family {
        std::string help;
        std::map<std::string, double> samples; ///< By their labels.

        void add(const std::string& group, auto value, std::string_view label = {},
                 std::string_view word = {}) {
            samples[fmt::format(R"({{group="{}"{}}})", group,
                                label.empty() ? "" : fmt::format(R"(,{}="{}")", label, word))] +=
                static_cast<double>(value);
        }
    };

    Family& family(const std::string& name, const std::string& help) {
        return families_.try_emplace("peergrid_" + name, Family{help}).first->second;
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        for (const auto& [name, family] : families_) {
            text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help,
                                name.ends_with("_total") ? "counter" : "gauge");
            for (const auto& [labels, value] : family.samples)
                text += fmt::format("{}{} {}\n", name, labels, value);
        }
        return text;
    }

private:
    std::map<std::string, Family> families_;
};

void add_group(Exposition& all, const GroupStatus& group) {
    const std::string& name = group.name;
    all.family("group_up", "Whether the group has a lead that answers.").add(name, !group.is_down);
    if (group.is_down) return;
    auto& jobs = all.family("jobs", "Stored jobs.");
    jobs.add(name, group.unfinished_jobs, "state", "unfinished");
    jobs.add(name, group.jobs - group.unfinished_jobs, "state", "ended");
    for (const auto& [state, count] : {std::pair(State::waiting, group.tasks.waiting),
                                       {State::running, group.tasks.running},
                                       {State::succeeded, group.tasks.succeeded},
                                       {State::failed, group.tasks.failed},
                                       {State::cancelled, group.tasks.cancelled}})
        all.family("tasks", "The tasks of stored jobs.")
            .add(name, count, "state", to_string(state));
    all.family("lead_changes_total", "Times that a scheduler took the lead, after the first.")
        .add(name, std::max<std::uint64_t>(group.leads, 1) - 1);
    all.family("promotions_total", "Roles that workers were promoted to.")
        .add(name, group.promotions);
}

void add_peer(Exposition& all, const PeerStatus& peer) {
    const bool lives = peer.state != "lost";
    const auto plays = [&](const char* role) {
        return lives && std::ranges::contains(peer.roles, role);
    };
    for (const char* state : {"alive", "suspect", "lost"})
        all.family("peers", "Peers.").add(peer.group, peer.state == state, "state", state);
    for (const char* role : {"monitor", "scheduler", "worker", "cache"})
        all.family("roles", "Live peers that play a role.")
            .add(peer.group, plays(role), "role", role);
    const bool works = plays("worker");
    all.family("cpus", "Cpus that live workers offer.").add(peer.group, works ? peer.cpus : 0);
    all.family("free_cpus", "Those of them without a task.")
        .add(peer.group, works ? peer.free_cpus : 0);
    all.family("gpus", "GPUs that live workers offer.").add(peer.group, works ? peer.gpus : 0);
    all.family("memory_bytes", "Memory that live workers offer.")
        .add(peer.group, works ? peer.memory : 0);
    if (!plays("scheduler") && !plays("cache")) return;
    auto& least =
        all.family("least_free_disk_bytes", "Room on the fullest disk of a scheduler or cache.");
    const auto free = static_cast<double>(peer.free_disk);
    double& sample =
        least.samples.try_emplace(fmt::format(R"({{group="{}"}})", peer.group), free).first->second;
    sample = std::min(sample, free);
}

} // namespace

std::string metrics(Lookout& lookout) {
    Exposition all;
    double& is_up = all.family("up", "Whether the grid answers.").samples[""];
    try {
        lookout.ask([&](const Grid& grid) {
            const std::vector<GroupStatus> groups = grid.groups();
            for (const PeerStatus& peer : grid.peers())
                if (!peer.left) add_peer(all, peer);
            for (const GroupStatus& group : groups) add_group(all, group);
        });
        is_up = 1;
    } catch (const Error&) {
        is_up = 0;
    }
    return all.text();
}

} // namespace peergrid::dashboard
