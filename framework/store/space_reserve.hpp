// Disk space that a scheduler allocates in advance and releases when the disk is full, so that it
// can still commit the results in flight and a `forget`. The file has no name, and ends with the
// process.
#pragma once

#include <atomic>
#include <functional>

#include "os/file.hpp"

namespace peergrid {

class SpaceReserve {
public:
    explicit SpaceReserve(fs::path directory) : directory_(std::move(directory)) {}

    /// Allocates what is missing, if the disk has that much to spare.
    void refill();
    [[nodiscard]] std::uint64_t get_size_bytes() const { return size_bytes_; }
    /// Calls `write` again after each failure for lack of space, while there is space to release.
    void retry_while_full(const std::function<void()>& write);

private:
    [[nodiscard]] bool release_step();

    fs::path directory_;
    Fd file_;
    std::atomic<std::uint64_t> size_bytes_ = 0; // read by the event loop
};

} // namespace peergrid
