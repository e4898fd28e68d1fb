// Runs batches in runners: long-lived child processes, kept for the next batch of the same kind.
#pragma once

#include <list>

#include "exec/input_folder.hpp"
#include "machine/gpus.hpp"

namespace peergrid {

class RunnerProcess;

class ProcessLauncher final : public Launcher {
public:
    struct Options {
        fs::path scratch; ///< Emptied at the start.
        std::uint32_t cpus = 1;
        std::size_t most_runners = 1;
        Gpus gpus;
        fs::path cgroup; ///< In which each runner gets one, if it is not empty.
        /// Tasks get this process's whole environment, not just the few variables that they need.
        bool inherit_environment = false;
    };

    ProcessLauncher(EventLoop& loop, Options options);
    /// Returns once no task, and nothing that one started, is left.
    ~ProcessLauncher() override;

    [[nodiscard]] std::unique_ptr<Run> start(const JobSpec& spec, const Batch& batch,
                                             const Grant& grant) override;
    [[nodiscard]] std::unique_ptr<Intake> unpack(const Input& input) override {
        return inputs_.unpack(input);
    }
    [[nodiscard]] std::uint64_t free_bytes() override { return inputs_.free_bytes(); }

private:
    struct Runner {
        std::string key; ///< Jobs with the same one can share it, on the same GPUs.
        std::vector<std::uint32_t> gpus;
        bool has_memory_request = false;
        std::vector<Input> inputs;
        std::unique_ptr<RunnerProcess> process;
    };
    class RunnerRun;

    [[nodiscard]] Runner runner_for(const JobSpec& spec, const Grant& grant);
    void end_users_of(const std::string& input);
    [[nodiscard]] std::vector<std::string>
    environment_for(const JobSpec& spec, const std::vector<std::uint32_t>& gpus) const;
    void take_back(Runner runner);
    void end(Runner runner);

    EventLoop& loop_;
    Options options_;
    Background background_{loop_};
    InputFolder inputs_;
    std::size_t busy_ = 0;
    std::uint64_t runners_started_ = 0;
    std::list<Runner> idle_; // the latest first
    std::list<std::unique_ptr<RunnerProcess>> ending_;
};

} // namespace peergrid
