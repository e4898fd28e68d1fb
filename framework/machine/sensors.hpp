// What this machine is, and how it is doing.
#pragma once

#include <chrono>
#include <optional>

#include "core/member.hpp"
#include "os/file.hpp"

namespace peergrid {

/// Fills in the processor, the operating system, and the speed, which takes 2 ms to measure.
void describe_machine(Member& self, const fs::path& root = "/");

/// Reads /proc. What it cannot read is 0.
class Sensors {
public:
    explicit Sensors(fs::path root = "/") : root_(std::move(root)) {}
    /// The load, the free memory, and the retransmissions since the last call.
    [[nodiscard]] Readings read(Time now);

private:
    fs::path root_;
    std::optional<std::pair<Time, double>> retransmitted_;
};

} // namespace peergrid
