#include "exec/process_launcher.hpp"

#include <algorithm>
#include <map>
#include <random>

#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/pack.hpp"
#include "exec/change_watcher.hpp"
#include "exec/runner_process.hpp"

namespace peergrid {
namespace {

constexpr std::uint64_t max_copied_bytes_per_worker = 2048 * limits::MiB;
constexpr const char* short_link_prefix = "/tmp/pg-";

std::string runner_key(const JobSpec& spec, const Grant& grant) {
    JobSpec shared;
    if (spec.kind == JobSpec::Kind::function) shared.kind = spec.kind;
    shared.libraries = spec.libraries;
    shared.env = spec.env;
    shared.cwd = spec.cwd;
    shared.process_attributes = spec.process_attributes;
    shared.needs.cpus = spec.needs.cpus;
    shared.needs.memory = spec.needs.memory;
    shared.policy.timeout = spec.policy.timeout;
    shared.inputs = spec.inputs;
    shared.input_jobs = spec.input_jobs;
    return (grant.copies_inputs ? "c" : "l") + sha256(pack(shared)); // `env` may be large
}

fs::path choose_short_link() {
    static std::mt19937_64 random(std::random_device{}());
    return fmt::format("{}{:012x}", short_link_prefix, random() >> 16);
}

// Those that outlived a runner which was killed together with its worker.
void remove_dangling_short_links() {
    glob_t found{};
    if (glob((short_link_prefix + std::string(12, '?')).c_str(), GLOB_NOSORT, nullptr, &found) == 0)
        for (const char* path : std::span(found.gl_pathv, found.gl_pathc))
            if (struct stat info{}; lstat(path, &info) == 0 && S_ISLNK(info.st_mode) &&
                                    info.st_uid == geteuid() && access(path, F_OK) != 0 &&
                                    errno == ENOENT)
                unlink(path);
    globfree(&found);
}

class RefusedRun final : public Run {
public:
    RefusedRun(TaskRange tasks, std::string reason, EventLoop& loop)
        : tasks_(tasks), reason_(std::move(reason)) {
        loop.post([] {}); // so that the worker looks
    }
    [[nodiscard]] bool has_news() const override { return true; }
    [[nodiscard]] News collect() override { return {{}, true, Refusal{reason_}}; }
    [[nodiscard]] TaskRange queued() const override { return tasks_; }
    [[nodiscard]] TaskRange withdraw(std::uint64_t /*most*/) override { return {}; }
    void cancel() override {}

private:
    TaskRange tasks_;
    std::string reason_;
};

} // namespace

class ProcessLauncher::RunnerRun final : public Run {
public:
    RunnerRun(ProcessLauncher& launcher, Runner runner, const JobSpec& spec, const Batch& batch)
        : launcher_(launcher), runner_(std::move(runner)), process_(*runner_.process), spec_(spec) {
        process_.start(spec, batch);
        ++launcher_.busy_;
    }
    ~RunnerRun() override { launcher_.take_back(std::move(runner_)); }

    [[nodiscard]] bool has_news() const override { return process_.has_news(); }
    [[nodiscard]] News collect() override { return process_.collect(spec_); }
    [[nodiscard]] TaskRange queued() const override { return process_.queued(); }
    [[nodiscard]] TaskRange withdraw(std::uint64_t most) override {
        return process_.withdraw(most);
    }
    void cancel() override { process_.cancel(); }
    [[nodiscard]] TaskResult peek(const LogCursor& from) const override {
        return process_.peek(from);
    }

private:
    ProcessLauncher& launcher_;
    Runner runner_;
    RunnerProcess& process_;
    const JobSpec& spec_;
};

ProcessLauncher::ProcessLauncher(EventLoop& loop, Options options)
    : loop_(loop), options_(std::move(options)),
      inputs_(options_.scratch / "inputs", background_,
              [this](const std::string& input) { end_users_of(input); }) {
    const bool had_runners = fs::exists(options_.scratch);
    empty_folder(options_.scratch);
    if (had_runners) remove_dangling_short_links();
    make_folders(inputs_.path());
}

ProcessLauncher::~ProcessLauncher() {
    for (const Runner& runner : idle_) runner.process->end();
}

std::unique_ptr<Run> ProcessLauncher::start(const JobSpec& spec, const Batch& batch,
                                            const Grant& grant) {
    ending_.remove_if([](const auto& process) { return process->has_exited(); });
    try {
        return std::make_unique<RunnerRun>(*this, runner_for(spec, grant), spec, batch);
    } catch (const std::runtime_error& error) {
        return std::make_unique<RefusedRun>(batch.tasks, error.what(), loop_);
    }
}

ProcessLauncher::Runner ProcessLauncher::runner_for(const JobSpec& spec, const Grant& grant) {
    const std::vector<std::uint32_t>& gpus = grant.gpus;
    Runner runner{runner_key(spec, grant), gpus, spec.needs.memory > 0};
    // An idle runner still has what its functions took of a GPU, or of memory that is now promised.
    for (auto kept = idle_.begin(); kept != idle_.end();) {
        if (kept->process->has_exited() ||
            (kept->key != runner.key && kept->has_memory_request && runner.has_memory_request) ||
            ((kept->key != runner.key || kept->gpus != gpus) &&
             std::ranges::find_first_of(kept->gpus, gpus) != kept->gpus.end()))
            end(std::move(*kept));
        else if (!runner.process && kept->key == runner.key && kept->gpus == gpus)
            runner = std::move(*kept);
        kept = kept->process ? std::next(kept) : idle_.erase(kept);
    }
    if (runner.process) return runner;

    for (; !idle_.empty() && busy_ + idle_.size() >= options_.most_runners; idle_.pop_back())
        end(std::move(idle_.back()));
    make_folders(options_.scratch);
    // A runner of an earlier process may still be clearing its folder.
    const std::string name = fmt::format("{}-{}", getpid(), ++runners_started_);
    // Root writes without a chmod, and a function's mapping may never end: inotify reports neither.
    const bool may_watch = spec.kind != JobSpec::Kind::function || geteuid() != 0;
    RunnerSetup setup{options_.scratch / name,
                      inputs_.path(),
                      options_.cgroup.empty() ? "" : options_.cgroup / name,
                      spec.policy.timeout,
                      spec.needs.memory,
                      grant.copies_inputs,
                      may_watch ? get_max_watch_count(busy_ + idle_.size()) : 0,
                      max_copied_bytes_per_worker / std::max(options_.cpus - 1, 1U),
                      choose_short_link()};
    runner.inputs = spec.common_inputs(platform_name());
    for (const std::uint32_t gpu : gpus)
        setup.locks.push_back(options_.scratch / fmt::format("gpu-{}", gpu));
    runner.process =
        std::make_unique<RunnerProcess>(loop_, background_, setup, environment_for(spec, gpus));
    return runner;
}

// An idle runner's links would keep the files on the disk.
void ProcessLauncher::end_users_of(const std::string& input) {
    for (Runner& runner : idle_)
        if (std::ranges::contains(runner.inputs, input, &Input::name)) end(std::move(runner));
    idle_.remove_if([](const Runner& runner) { return !runner.process; });
}

std::vector<std::string>
ProcessLauncher::environment_for(const JobSpec& spec,
                                 const std::vector<std::uint32_t>& gpus) const {
    std::map<std::string, std::string> entries; // by name
    const auto set = [&](const std::string& entry) {
        entries[entry.substr(0, entry.find('='))] = entry;
    };
    for (const std::string& entry : environment())
        for (const char* name :
             {"PATH=", "HOME=", "USER=", "LANG=", "LD_LIBRARY_PATH=", "CUDA_DEVICE_ORDER="})
            if (options_.inherit_environment || entry.starts_with(name)) set(entry);
    entries.erase("TMPDIR"); // the runner makes a private one
    for (const char* library :
         {"OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR", "BLIS", "RAYON", "JULIA"})
        set(fmt::format("{}_NUM_THREADS={}", library, spec.needs.cpus));
    for (const std::string& entry : spec.env) set(entry);
    // Under `run`, a task that asks for no GPU sees those of the caller.
    if (!options_.inherit_environment || !gpus.empty())
        for (const std::string& entry : options_.gpus.variables(gpus)) set(entry);

    std::vector<std::string> result;
    result.reserve(entries.size());
    for (auto& [name, entry] : entries) result.push_back(std::move(entry));
    return result;
}

void ProcessLauncher::take_back(Runner runner) {
    --busy_;
    if (runner.process->is_idle()) {
        idle_.push_front(std::move(runner));
        if (idle_.size() <= options_.cpus + limits::spare_runners) return;
        runner = std::move(idle_.back());
        idle_.pop_back();
    }
    end(std::move(runner));
}

void ProcessLauncher::end(Runner runner) {
    if (runner.process->has_exited()) return;
    runner.process->end();
    ending_.push_back(std::move(runner.process));
}

} // namespace peergrid
