// What a client has seen of each job, so that the leader sends a job's spec once, and so that the
// job's progress never decreases when the client changes to a leader that lacks some results.
#pragma once

#include <deque>
#include <map>

#include <peergrid/status.hpp>

#include "core/wire.hpp"

namespace peergrid {

class JobStatusCache {
public:
    struct Entry {
        std::optional<JobSpec> spec;
        std::uint64_t succeeded_count = 0;

        std::uint64_t raise_succeeded_count(wire::Status::Reader status);
    };
    using Handle = std::shared_ptr<Entry>;

    /// Sets `hasSpec` in a request about `job`. Pass the result to `read_reply`.
    [[nodiscard]] Handle prepare_request(wire::Request::Builder request, const JobId& job);
    [[nodiscard]] JobStatus read_reply(wire::Status::Reader status, Entry& entry);
    /// For a status that always has its spec, as in a listing.
    [[nodiscard]] JobStatus read_reply(wire::Status::Reader status);

private:
    [[nodiscard]] Handle get_entry(const JobId& job);

    std::map<JobId, Handle> entries_;
    std::deque<JobId> insertion_order_;
    std::size_t spec_bytes_ = 0;
};

} // namespace peergrid
