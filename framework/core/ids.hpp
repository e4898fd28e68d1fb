// The small types that every layer speaks in.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace peergrid {

/// Lasts as long as the peer's state folder. A client draws one for each connection.
enum class PeerId : std::uint64_t { none = 0 };
/// A run of facts written by one lead.
enum class StreamId : std::uint64_t { none = 0 };
/// Never reused within a process.
enum class LinkId : std::uint64_t { none = 0 };

/// "<group>-<8 random characters>".
using JobId = std::string;
/// The 32 bytes of a SHA-256.
using ChunkHash = std::string;
/// "host:port", with an IPv6 host in brackets.
using Address = std::string;

using Duration = std::chrono::microseconds;
/// Monotonic, and meaningless on another peer.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

template <class Id>
[[nodiscard]] constexpr std::uint64_t raw(Id id) {
    return static_cast<std::uint64_t>(id);
}

/// The finalizer of SplitMix64. It must never change, or every chunk and group would move.
[[nodiscard]] constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

[[nodiscard]] std::string to_string(PeerId id);
[[nodiscard]] JobId make_job_id(const std::string& group, std::uint64_t random);
[[nodiscard]] bool could_be_job_id(const std::string& text);
[[nodiscard]] std::string group_of(const JobId& job);

} // namespace peergrid
