// Keeps a hard-linked input from being written. It is a read lease (see fcntl(2)): the kernel
// suspends any process that opens the file for writing, even root, and sends SIGIO to each
// executor with a lease. That passes it on to its keeper, which kills the task, the writer among
// them, before the lease ends.
#pragma once

#include <memory>

namespace peergrid {

class WriteGuard {
public:
    /// `file` is open for reading only, and may be closed afterwards. If that fails, errno tells
    /// why: EAGAIN means that the file is open for writing.
    explicit WriteGuard(int file);

    explicit operator bool() const { return mapping_ != nullptr; }
    /// How many a process can have.
    [[nodiscard]] static std::size_t get_max_count();

private:
    struct Unmap {
        void operator()(void* address) const;
    };
    // A mapping keeps the lease without a descriptor, which each new command would have to close.
    std::unique_ptr<void, Unmap> mapping_;
};

} // namespace peergrid
