#include "worker/shipment.hpp"

namespace peergrid {

std::optional<TaskResult> Shipment::advance() {
    has_begun_ = true;
    while (upload_.has_room()) {
        auto chunk = parcel_->next();
        if (!chunk) break;
        upload_.add(std::move(*chunk));
    }
    upload_.settle();
    if (!upload_.error().empty()) return failed(upload_.error());
    const auto outcome = parcel_->outcome();
    if (outcome && !outcome->error.empty()) return failed(outcome->error);
    if (!outcome || !upload_.is_safe()) return std::nullopt;

    Attachments attachments = outcome->attachments;
    if (attachments.files.size == 0) attachments.files = Attachments::of(result_).files;
    if (attachments.output.size > 0) result_.output.clear();
    result_.attachments = attachments.packed();
    return std::move(result_);
}

TaskResult Shipment::abandon() {
    result_.attachments.clear();
    return std::move(result_);
}

TaskResult Shipment::failed(const std::string& why) {
    result_.state = State::failed;
    result_.error = "its output cannot be stored: " + why;
    result_.output = result_.attachments = {}; // a part must not pass for the whole
    return std::move(result_);
}

} // namespace peergrid
