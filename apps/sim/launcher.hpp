// Tasks that only take time.
#pragma once

#include <set>

#include "core/launcher.hpp"
#include "sim/world.hpp"

namespace peergrid::sim {

struct Start {
    const JobSpec& spec;
    const Batch& batch;
    std::uint64_t task;
};

/// Decides, as a task starts, how it will end. `TaskResult::time` is how long that takes. Its
/// `attachments` are the bytes of a stderr that is too large for a result.
using Behaviour = std::function<TaskResult(const Start&)>;

class SimLauncher final : public Launcher {
public:
    SimLauncher(Process& process, Behaviour behaviour)
        : process_(process), behaviour_(std::move(behaviour)) {}
    [[nodiscard]] std::unique_ptr<Run> start(const JobSpec& spec, const Batch& batch,
                                             const Grant& grant) override;
    [[nodiscard]] std::unique_ptr<Intake> unpack(const Input& input) override;
    [[nodiscard]] std::uint64_t free_bytes() override { return free; }

    /// The bytes of the inputs that are unpacked now, by name; and how many ever began to be.
    std::map<std::string, std::string> inputs;
    std::uint64_t intakes = 0;
    std::uint64_t free = UINT32_MAX;
    /// While set, no task starts.
    std::optional<Refusal> refusal;
    /// What the runs that exist now need, and the GPUs that each has.
    [[nodiscard]] std::vector<std::pair<Resources, std::vector<std::uint32_t>>> in_use() const;

private:
    class SimRun;
    class SimIntake;
    Process& process_;
    Behaviour behaviour_;
    std::set<const SimRun*> runs_;
};

} // namespace peergrid::sim
