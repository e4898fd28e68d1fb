// A result whose large outputs are on their way to the caches. It is reported only once they are
// safe.
#pragma once

#include "core/launcher.hpp"
#include "transfer/upload.hpp"

namespace peergrid {

class Shipment {
public:
    Shipment(Mesh& mesh, Pusher& pusher, const JobId& job, TaskResult result,
             std::unique_ptr<Parcel> parcel)
        : upload_(mesh, pusher, job), result_(std::move(result)), parcel_(std::move(parcel)) {}

    [[nodiscard]] bool is_large() const { return parcel_->is_large(); }
    [[nodiscard]] bool has_begun() const { return has_begun_; }
    [[nodiscard]] bool is_blocked() const { return upload_.is_blocked(); }
    /// Returns the result, once it is whole or has failed.
    [[nodiscard]] std::optional<TaskResult> advance();
    /// Ends the upload. The result keeps only the outputs that are small enough to lie in it.
    [[nodiscard]] TaskResult abandon();

private:
    [[nodiscard]] TaskResult failed(const std::string& why);

    Upload upload_;
    TaskResult result_;
    std::unique_ptr<Parcel> parcel_;
    bool has_begun_ = false;
};

} // namespace peergrid
