// Values as the bytes that rest on disk, or ride inside a message. Unpacking throws on bad bytes.
// Unlike wire.hpp, this does not bring Cap'n Proto's headers along.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <peergrid/status.hpp>

#include "core/fact.hpp"
#include "core/job.hpp"
#include "core/member.hpp"

namespace peergrid {

[[nodiscard]] std::string pack(const JobSpec& spec);
[[nodiscard]] std::string pack(const Strings& strings);
[[nodiscard]] std::string pack(const Batch& batch);
[[nodiscard]] std::string pack(const PeerMemory& memory);
[[nodiscard]] std::string pack(const std::vector<Blob>& blobs);
[[nodiscard]] std::string pack(const Entry& entry);
/// Of consecutive tasks.
[[nodiscard]] std::string pack(std::span<const TaskResult> results);
/// All but the stream, the number and the body.
[[nodiscard]] std::string pack_head(const Fact& fact);

/// Runs of zeros pack to almost nothing, so a limit on memory has to go by this.
[[nodiscard]] std::size_t unpacked_size(std::string_view bytes);
[[nodiscard]] JobSpec unpack_spec(std::string_view bytes);
[[nodiscard]] Strings unpack_strings(std::string_view bytes);
[[nodiscard]] Batch unpack_batch(std::string_view bytes);
[[nodiscard]] PeerMemory unpack_memory(std::string_view bytes);
[[nodiscard]] std::vector<TaskResult> unpack_results(std::string_view bytes);
[[nodiscard]] std::vector<Blob> unpack_blobs(std::string_view bytes);
[[nodiscard]] Entry unpack_entry(std::string_view bytes);
[[nodiscard]] Fact unpack_head(std::string_view bytes);

} // namespace peergrid
