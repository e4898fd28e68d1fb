// What peergrid's calls throw.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace peergrid {

/// A call failed. `what()` names the cause and, where there is one, the next step.
class Error : public std::runtime_error {
public:
    enum class Kind : std::uint8_t {
        bad_input,   ///< Bad usage or input, or no such job. Repeating the call will not help.
        unavailable, ///< The grid is unreachable, or refused the ticket or this version.
        interrupted, ///< The caller's interrupt flag was set.
        task,        ///< See TaskError.
    };

    Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
    [[nodiscard]] Kind kind() const noexcept { return kind_; }

private:
    Kind kind_;
};

/// The value of a task that failed or was cancelled was asked for.
class TaskError : public Error {
public:
    TaskError(std::uint64_t task, const std::string& cause)
        : Error(Kind::task, "task " + std::to_string(task) + ": " + cause), task_(task) {}

    /// The task's number, from 1.
    [[nodiscard]] std::uint64_t task() const noexcept { return task_; }

private:
    std::uint64_t task_;
};

} // namespace peergrid
