// Puts files on the caches for one holder, while the calling thread waits. All throw Error.
#pragma once

#include "client/client.hpp"

namespace peergrid {

class Sender {
public:
    Sender(Connection& connection, JobId holder, TransferProgress progress)
        : connection_(connection), holder_(std::move(holder)), progress_(std::move(progress)) {}

    /// Returns before the bundle is safe. One of up to `most_inline` bytes is not sent at all.
    [[nodiscard]] Blob send(const fs::path& root, Listing listing, std::size_t most_inline = 0);
    /// As a bundle of one file.
    [[nodiscard]] Blob send_row(std::string_view row);
    /// Returns once all is safe.
    void finish();
    [[nodiscard]] bool has_sent() const { return upload_ != nullptr; }
    /// Stops sending, and tells the grid to free what this holder has, unless it is a job by now.
    void abandon() noexcept;

private:
    void add(Chunk chunk);
    void wait(const std::function<bool()>& done);

    Connection& connection_;
    JobId holder_;
    TransferProgress progress_;
    std::shared_ptr<Call> knock_;
    std::shared_ptr<Upload> upload_;
    std::uint64_t total_ = 0;
};

} // namespace peergrid
