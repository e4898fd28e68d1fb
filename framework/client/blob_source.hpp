// A blob's bytes, fetched while the calling thread waits. Throws Error if the caches stay without
// them.
#pragma once

#include <peergrid/work.hpp>

#include "client/connection.hpp"
#include "files/bundle_reader.hpp"

namespace peergrid {

class BlobSource final : public ByteSource {
public:
    /// `what` names it in messages.
    BlobSource(Connection& connection, const Blob& blob, std::string what,
               const TransferProgress& progress);

    [[nodiscard]] std::string next() override;
    [[nodiscard]] bool skip(std::optional<std::string_view> own) override;

private:
    void wait(const std::function<bool()>& done);

    Connection& connection_;
    std::string what_;
    const TransferProgress& progress_;
    std::string inline_;
    std::shared_ptr<Download> download_;
    std::uint64_t size_;
    std::uint64_t done_ = 0;
    bool has_warned_ = false;
};

} // namespace peergrid
