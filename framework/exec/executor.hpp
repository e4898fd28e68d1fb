// The two ways in which a runner runs a task.
#pragma once

#include <memory>
#include <stdexcept>

#include <peergrid/status.hpp>

#include "core/ambient.hpp"
#include "os/file.hpp"
#include "rows/row.hpp"

namespace peergrid {

/// This worker will never be able to start the job's tasks. Any other exception means "not now".
class Refused : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class Executor : public Pinned {
public:
    /// Sets the error if the task failed. Leaves no process behind. Throws only if the task did not
    /// start.
    virtual void run(const Row& row, TaskResult& result) = 0;
    /// Given the task's time, completes its outputs and its usage. Returns whether an output is too
    /// large, and is left in its spool. Throws if the task turns out not to have started.
    [[nodiscard]] virtual bool finish(TaskResult& result) = 0;
};

/// Moves what a spool holds to `text`, and returns true; or, if that is too much, copies its end.
[[nodiscard]] bool drain_spool(int spool, std::string& text);
/// Makes the kernel forget this process's peak memory, which its next child would inherit too.
void reset_peak_memory();

[[nodiscard]] std::unique_ptr<Executor> command_executor(const JobSpec& spec);
/// `inputs` is where the worker has unpacked the libraries. Throws Refused.
[[nodiscard]] std::unique_ptr<Executor> function_executor(const JobSpec& spec,
                                                          const fs::path& inputs);

} // namespace peergrid
