// An advisory lock that ends with its process, and tells others who holds it.
#pragma once

#include <optional>

#include "os/file.hpp"

namespace peergrid {

class FileLock {
public:
    /// Nothing if another process holds it.
    [[nodiscard]] static std::optional<FileLock> try_lock(const fs::path& file);
    [[nodiscard]] static std::optional<pid_t> holder(const fs::path& file);

private:
    explicit FileLock(Fd file) : file_(std::move(file)) {}
    Fd file_;
};

} // namespace peergrid
