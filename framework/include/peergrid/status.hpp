// Plain values that describe tasks, jobs and peers at one moment.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <peergrid/work.hpp>

namespace peergrid {

/// Of a task or of a whole job.
enum class State : std::uint8_t { succeeded, failed, cancelled, waiting, running };

[[nodiscard]] constexpr bool has_ended(State state) {
    return state != State::waiting && state != State::running;
}

[[nodiscard]] constexpr std::string_view to_string(State state) {
    switch (state) {
    case State::succeeded: return "succeeded";
    case State::failed: return "failed";
    case State::cancelled: return "cancelled";
    case State::waiting: return "waiting";
    case State::running: return "running";
    }
    return "unknown";
}

/// One value of a task's row.
struct Cell {
    std::string name; ///< Empty for a row's only value, if it has no name.
    std::string text; ///< Exactly as it was typed.
};

struct TaskResult {
    std::uint64_t task = 0; ///< From 1.
    State state = State::waiting;
    std::uint32_t attempts = 0;
    std::uint64_t peer = 0; ///< The worker that ran it, or 0; see `peer_name`.
    std::chrono::microseconds time{};
    std::chrono::microseconds cpu_time{}; ///< Of all its processes.
    std::uint64_t peak_memory = 0;        ///< Resident bytes of its largest process.
    std::optional<int> exit;              ///< Of a command; 128 plus the signal if one ended it.
    std::string output;                   ///< A command's stdout, or a function's value as CBOR.
    std::string error_output;             ///< A command's stderr, or all that a function printed.
    std::string error;                    ///< Why it failed.
    std::string attachments; ///< Opaque: where its files, and outputs too large for a result, are.
};

/// A peer's id as `PeerStatus` and the command line show it.
[[nodiscard]] std::string peer_name(std::uint64_t peer);

struct TaskCounts {
    std::uint64_t total = 0, waiting = 0, running = 0, succeeded = 0, failed = 0, cancelled = 0;
};

/// Tasks that failed in the same way.
struct Failures {
    std::uint64_t count = 0;
    std::uint64_t task = 0; ///< The first of them.
    std::string error;      ///< That task's.
    std::string last_words; ///< The last line of its stderr.
    std::uint64_t peer = 0; ///< Set if all were on one worker, and only others have had a success.
    std::string host;       ///< That worker's, while it is known.
};

struct JobStatus {
    std::string id;
    std::string name;
    State state = State::waiting;
    std::string group;
    std::string owner;
    std::string what; ///< The command or function, for people to read.
    bool is_function = false;
    bool collects_files = false;                     ///< Its tasks run in scratch folders.
    std::chrono::system_clock::time_point submitted; ///< By the submitter's clock.
    /// The live schedulers that have synced all that was acknowledged of this job.
    std::uint32_t copies = 0;
    /// Why tasks wait; or, once it has ended, why it was stopped or most tasks failed.
    std::string reason;
    /// No worker that is there now could ever run its tasks; `reason` has the numbers.
    bool fits_nowhere = false;
    /// By its `max_failures` or its `after`, and not by a user; `reason` says how.
    bool was_stopped = false;
    /// Its tasks wait for another job to succeed.
    bool follows_another = false;
    Needs needs;
    Policy policy;
    TaskCounts tasks;
    /// The first 16 causes, the most frequent first.
    std::vector<Failures> failures;
};

struct PeerStatus {
    std::string id;
    std::string host;
    std::uint32_t pid = 0;
    std::string version;
    std::string platform; ///< Such as "x86_64".
    std::string group;
    std::vector<std::string> roles;
    std::vector<std::string> addresses;
    bool lead = false;
    std::string state; ///< "alive", "suspect" or "lost".
    std::uint32_t cpus = 0;
    std::uint64_t memory = 0; ///< Bytes.
    std::uint32_t gpus = 0;
    std::map<std::string, std::uint64_t> resources;
    std::map<std::string, std::string> labels;
    bool draining = false;
    bool left = false; ///< It is lost because it was stopped.
    std::string site;
    std::string lent_to; ///< The group that its worker serves for now, if not its own.
    std::string processor;
    std::string os;
    std::uint32_t speed = 0; ///< Of one cpu, in millions of simple operations a second.

    // What its sensors last said.
    float load = 0;
    std::uint32_t free_cpus = 0;
    std::uint64_t free_memory = 0;
    std::uint64_t free_disk = 0;
    float retransmissions = 0; ///< TCP segments a second.

    /// Equal for the peers of one host, even if other hosts have its name. Changes at a reboot.
    std::string host_id;
};

} // namespace peergrid
