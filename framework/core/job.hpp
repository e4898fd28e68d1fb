// A job as the grid holds it, and the batches in which its tasks travel.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <peergrid/work.hpp>

#include "core/blob.hpp"
#include "core/ids.hpp"
#include "core/resources.hpp"
#include "core/task_set.hpp"

namespace peergrid {

/// Many short byte strings in one buffer.
struct Strings {
    std::vector<std::uint32_t> ends;
    std::string bytes;

    void add(std::string_view text) {
        bytes += text;
        ends.push_back(static_cast<std::uint32_t>(bytes.size()));
    }
    [[nodiscard]] std::size_t size() const { return ends.size(); }
    /// Throws std::out_of_range, since these come from other peers.
    [[nodiscard]] std::string_view at(std::size_t index) const {
        const std::size_t begin = index == 0 ? 0 : ends.at(index - 1);
        return std::string_view(bytes).substr(begin, ends.at(index) - begin);
    }
};

/// With the rows that were spilled into bundles, which `load` reads, back in their places.
[[nodiscard]] Strings unspilled(const Strings& rows,
                                const std::function<std::string(const Blob&)>& load);

struct Library {
    std::string name;
    std::string platform;
    Blob bundle;
};

/// Files that a worker must have before a task can start.
struct Input {
    std::string name; ///< Of its folder on the worker.
    Blob bundle;
    JobId job; ///< In place of `bundle`: all the files of this job.
    bool is_shared = false;

    [[nodiscard]] static Input own(const Blob& bundle) { return {bundle.key() + "-own", bundle}; }
    /// Whether it is large enough that tasks may get hard links to its files instead of copies.
    [[nodiscard]] bool may_be_linked() const;
};

/// One factor of a job's rows.
struct Source {
    enum class Format : std::uint8_t { range, lines, json, cbor, cells };

    Format format = Format::range;
    std::uint64_t count = 0;
    std::int64_t first = 0;           ///< Of a range.
    std::uint8_t width = 0;           ///< Of a range.
    std::vector<std::string> columns; ///< Of cells, or of a range that has a name.

    [[nodiscard]] bool has_fixed_columns() const {
        return format != Format::json && format != Format::cbor;
    }
    [[nodiscard]] bool is_stored() const { return format != Format::range; }
};

/// What a command would inherit from the submitter's shell. The limits are soft limits.
struct ProcessAttributes {
    std::uint32_t umask = 0;
    std::int32_t niceness = 0;
    std::uint64_t max_stack_bytes = 0;
    std::uint64_t max_core_bytes = 0;
    std::uint64_t max_descriptor_count = 0;
};

struct JobSpec {
    enum class Kind : std::uint8_t { program, shell, function, bash };

    Kind kind = Kind::program;
    std::vector<std::string> words; ///< The argv, the script, or the function's name.
    std::vector<Library> libraries;
    std::vector<Source> sources;
    std::vector<std::string> env;
    std::string cwd;
    std::string owner;
    std::int64_t submitted_at_micros = 0;
    std::string name;
    Resources needs{.cpus = 1};
    std::string where;
    Policy policy; ///< With IDs, not names.

    /// Pins the libraries. A client's jobs share it, so that a small job need not visit the caches.
    JobId library_holder;
    std::vector<Blob> inputs;
    std::vector<JobId> input_jobs;
    std::vector<std::string> outputs;
    /// Each task's own inputs are stored like rows, as one more source that multiplies nothing.
    bool has_task_inputs = false;
    /// The mean of what a task's own inputs and row have in chunks. 0 only if none has any.
    std::uint64_t stored_bytes_per_task = 0;
    bool is_pinned = false; ///< By `--group`: no borrowed worker runs it.
    /// Each job of `policy.after` gets a `cleared` entry once it has succeeded. Without this flag,
    /// the log cannot tell whether a forgotten one had.
    bool logs_dependencies = false;
    /// A `--cwd` with placeholders, relative to `cwd` unless it expands to an absolute path.
    std::string task_cwd;
    std::optional<ProcessAttributes> process_attributes; ///< By default, the worker's.

    [[nodiscard]] bool is_script() const { return kind == Kind::shell || kind == Kind::bash; }
    [[nodiscard]] bool runs_on(const std::string& platform) const;
    /// What all of its tasks need on a worker of that platform.
    [[nodiscard]] std::vector<Input> common_inputs(const std::string& platform) const;

    /// Numbered from 1. Throws Error past the limit.
    [[nodiscard]] TaskRange tasks() const;
    /// Which row of a source a task gets, from 0.
    [[nodiscard]] std::uint64_t row_index(std::size_t source, std::uint64_t task) const;
    [[nodiscard]] std::size_t stored_sources() const;
};

/// How much a reader has had of what one attempt at a task printed.
struct LogCursor {
    std::uint64_t task = 0;
    PeerId peer = PeerId::none;
    std::uint32_t attempt = 0;
    std::uint64_t output = 0;
    std::uint64_t error_output = 0;

    /// Starts over unless it is at this attempt.
    void move_to(PeerId worker, std::uint32_t number) {
        if (worker != peer || number != attempt) *this = {task, worker, number};
    }
};

/// Consecutive tasks of one job.
struct Batch {
    JobId job;
    std::string packed_spec; ///< Only on the wire, in the first batch of a job on a connection.
    std::uint32_t generation = 0;
    std::uint32_t attempt = 1;
    TaskRange tasks;
    Strings rows;   ///< For each task, a row from each stored source.
    Strings inputs; ///< For each task, if the job has such, the packed bundles of its own inputs.

    [[nodiscard]] std::size_t bytes() const { return rows.bytes.size() + inputs.bytes.size(); }
    /// Those of its tasks' own inputs and rows that are in chunks.
    [[nodiscard]] std::vector<Input> stored_inputs() const;
    /// A copy with only `part` of the tasks.
    [[nodiscard]] Batch slice(TaskRange part) const;
};

} // namespace peergrid
