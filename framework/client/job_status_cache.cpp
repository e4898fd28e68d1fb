#include "client/job_status_cache.hpp"

#include "client/status_reply.hpp"
#include "core/pack.hpp"

namespace peergrid {
namespace {
constexpr std::size_t max_entry_count = 10'000;
constexpr std::size_t max_spec_bytes = 16 * limits::MiB;
} // namespace

std::uint64_t JobStatusCache::Entry::raise_succeeded_count(wire::Status::Reader status) {
    return succeeded_count = std::max(succeeded_count, status.getSucceeded());
}

JobStatusCache::Handle JobStatusCache::prepare_request(wire::Request::Builder request,
                                                       const JobId& job) {
    if (spec_bytes_ > max_spec_bytes) {
        // A request in flight holds its entry, and relies on its spec.
        for (const auto& [id, entry] : entries_)
            if (entry.use_count() == 1) entry->spec.reset();
        spec_bytes_ = 0;
    }
    Handle entry = get_entry(job);
    request.setHasSpec(entry->spec.has_value());
    return entry;
}

JobStatusCache::Handle JobStatusCache::get_entry(const JobId& job) {
    Handle& slot = entries_[job];
    if (!slot) {
        slot = std::make_shared<Entry>();
        insertion_order_.push_back(job);
    }
    Handle entry = slot;
    if (insertion_order_.size() > max_entry_count) {
        entries_.erase(insertion_order_.front());
        insertion_order_.pop_front();
    }
    return entry;
}

JobStatus JobStatusCache::read_reply(wire::Status::Reader status, Entry& entry) {
    if (!entry.spec) {
        entry.spec = unpack_spec(view(status.getSpec()));
        spec_bytes_ += status.getSpec().size();
    }
    return read_status(status, *entry.spec, entry.raise_succeeded_count(status));
}

JobStatus JobStatusCache::read_reply(wire::Status::Reader status) {
    return read_status(status, unpack_spec(view(status.getSpec())),
                       get_entry(read(status.getJob()))->raise_succeeded_count(status));
}

} // namespace peergrid
