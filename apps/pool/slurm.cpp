// All that is particular to Slurm. A pool's allocations are the user's jobs of one name.
#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/ranges.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "pool/batch_system.hpp"

namespace peergrid::pool {
namespace {

// The workers stop a little before the time limit, so that they can hand back their tasks. For
// several nodes, srun is told to give each worker its whole node, and to let each end by itself.
// It would read the job's requests for each task from the variables that are unset; and without
// a request for GPUs of its own, the controller applies the job's to each of its tasks.
constexpr std::string_view script = R"sh(#!/bin/sh
seconds=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%L | awk -F '[-:]' '/^[0-9]/ {{
    split("1 60 3600 86400", unit, " ")
    for (i = 1; i <= NF; i++) left += $i * unit[NF - i + 1]
    print int(left > 300 ? left - 30 : left * 0.9) }}')
set -- {worker} --label {allocation}="$SLURM_JOB_ID" --label {nodes}="$SLURM_JOB_NUM_NODES"
[ "${{seconds:-0}}" -gt 0 ] && set -- "$@" --lifetime "${{seconds}}s" --label {seconds}="$seconds"
[ "$SLURM_JOB_NUM_NODES" -gt 1 ] || exec "$@"
gpus=
case ${{SLURM_GPUS_PER_TASK:+gpu}}${{SLURM_NTASKS_PER_GPU:+gpu}}$SLURM_TRES_PER_TASK in *gpu*)
    gpus=$(scontrol --details show job "$SLURM_JOB_ID" | sed -n 's/^ *JOB_GRES=//p' | tr , '\n' |
        awk -F : '/gpu:/ {{ sum += $NF }} END {{ if (sum) print "--gpus=" sum }}')
esac
unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK \
    SLURM_NTASKS_PER_GPU SLURM_NTASKS_PER_TRES SLURM_GPU_BIND SLURM_TRES_BIND SLURM_CPUS_PER_GPU \
    SLURM_GPUS SLURM_GPUS_PER_NODE SLURM_GPUS_PER_SOCKET SLURM_DISTRIBUTION
exec srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    --whole --cpu-bind=none --export=ALL --wait=0 --kill-on-bad-exit=0 --no-kill $gpus \
    env -u SLURM_CPUS_PER_TASK "$@"
)sh";

void check_options(const Words& options) {
    constexpr std::array refused{"--array", "-a", "--clusters",  "-M",     "--job-name", "-J",
                                 "--wait",  "-W", "--test-only", "--wrap", ":"};
    bool may_be_value = false;
    for (const std::string& word : options) {
        const bool is_long = word.starts_with("--");
        const std::string option = is_long ? split(word, '=').front() : word.substr(0, 2);
        // A long one may be abbreviated.
        if (option.size() > (is_long ? 3 : 0) &&
            std::ranges::any_of(refused, [&](std::string_view name) {
                return is_long ? name.starts_with(option) : name == option;
            }))
            bad_input("leave out sbatch's {}: the pool submits, names and counts its allocations "
                      "itself{}",
                      option,
                      option == "-M" || option.starts_with("--cl")
                          ? "; for another cluster, set SLURM_CLUSTERS"
                          : "");
        if (!word.starts_with('-') && !may_be_value)
            bad_input("'{}' is no option of sbatch; the pool brings its own script", word);
        may_be_value = word.starts_with('-') && word == option;
    }
}

// sbatch passes its environment on, and Slurm overwrites only what it sets for the new job. So
// the variables of an allocation that the pool itself runs in would pass for the new one's.
bool describes_outer_job(std::string_view name) {
    constexpr std::array<std::string_view, 5> settings{
        "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK_SOCKET"};
    return name.ends_with("_VISIBLE_DEVICES") || name.starts_with("SRUN_") ||
           (name.starts_with("SLURM_") && !std::ranges::contains(settings, name));
}

// Also without the variables that would narrow a listing, or stand in for a refused option.
Words plain_environment() {
    Words variables = environment();
    std::erase_if(variables, [](const std::string& variable) {
        return describes_outer_job(std::string_view(variable).substr(0, variable.find('='))) ||
               std::ranges::any_of(
                   std::array{"SQUEUE_", "SCANCEL_",
                              "SBATCH_ARRAY_INX=", "SBATCH_CLUSTERS=", "SBATCH_WAIT="},
                   [&](const char* prefix) { return variable.starts_with(prefix); });
    });
    return variables;
}

class Slurm final : public BatchSystem {
public:
    explicit Slurm(BatchTerms terms) : terms_(std::move(terms)) { check_options(terms_.options); }

    std::string check() override {
        try {
            for (const char* program : {"squeue", "scancel"})
                std::ignore = run({{program, "--version"}, limits::batch_command_time});
            const Outcome trial = run({sbatch("--test-only"), limits::batch_command_time,
                                       "#!/bin/sh\n", plain_environment()});
            return trial.status == 0 ? ""
                                     : "sbatch would refuse an allocation now: " + trial.cause();
        } catch (const Error& error) {
            bad_input("{}; run `peergrid pool slurm` where Slurm's sbatch, squeue and scancel work",
                      error.what());
        }
    }

    std::vector<Allocation> list() override {
        const bool takes_whole_nodes =
            std::ranges::any_of(terms_.options, [](const std::string& word) {
                return word.starts_with("--exclusive");
            });
        std::istringstream lines(call(
            {"squeue", "--noheader", "--all", own_user(), own_name(), "--format=%i %t %C %r"}));
        std::vector<Allocation> allocations;
        for (std::string line; std::getline(lines, line);) {
            std::istringstream fields(line);
            Allocation allocation;
            std::string state;
            if (!(fields >> allocation.id >> state >> allocation.cpus)) continue;
            allocation.is_queued = state == "PD";
            std::getline(fields >> std::ws, allocation.reason);
            if (!allocation.is_queued || allocation.reason == "None") allocation.reason.clear();
            if (takes_whole_nodes) allocation.cpus = 0;
            allocations.push_back(allocation);
        }
        return allocations;
    }

    std::string submit(const Words& worker) override {
        const std::string printed =
            call(sbatch("--parsable"),
                 fmt::format(script, fmt::arg("worker", shell_words(worker)),
                             fmt::arg("allocation", label::allocation),
                             fmt::arg("nodes", label::nodes), fmt::arg("seconds", label::seconds)));
        // "ID" or "ID;CLUSTER", after whatever a site's plugins have said.
        return split(split(trim(printed), '\n').back(), ';').front();
    }

    void withdraw(const std::string& id) override {
        call({"scancel", "--quiet", "--state=PENDING", id});
    }
    void cancel_all() override { call({"scancel", "--quiet", own_user(), own_name()}); }
    [[nodiscard]] fs::path log_of(const std::string& id) const override {
        return terms_.folder / (id + ".log");
    }

private:
    [[nodiscard]] Words sbatch(const std::string& mode) const {
        const std::string folder =
            fmt::format("{}", fmt::join(split(terms_.folder.native(), '%'), "%%"));
        Words argv{"sbatch",       mode,        "--job-name=" + terms_.name,
                   "--no-requeue", "--no-kill", "--output=" + folder + "/%j.log"};
        argv.append_range(terms_.options);
        return argv;
    }

    [[nodiscard]] static std::string own_user() { return fmt::format("--user={}", getuid()); }
    [[nodiscard]] std::string own_name() const { return "--name=" + terms_.name; }

    static std::string call(const Words& argv, std::string_view input = {}) {
        const Outcome outcome = run({argv, limits::batch_command_time, input, plain_environment()});
        if (outcome.status != 0) unavailable("{} failed: {}", argv.front(), outcome.cause());
        return outcome.output;
    }

    BatchTerms terms_;
};

} // namespace

std::unique_ptr<BatchSystem> slurm(BatchTerms terms) {
    return std::make_unique<Slurm>(std::move(terms));
}

} // namespace peergrid::pool
