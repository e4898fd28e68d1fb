// What a job is made of: what to run, for which rows, and with what.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace peergrid {

/// A program and its arguments, run without a shell. Each word may hold placeholders. A program
/// named by a relative path, such as "./train.py", is shipped with the job unless `cwd` is set.
/// Placeholders in the script of `sh -c` or `bash -c` work as in Shell.
struct Program {
    std::vector<std::string> words;
};

/// A script for /bin/sh. A placeholder in it is one literal word, and never becomes code.
struct Shell {
    std::string script;
    bool uses_bash = false; ///< It is for `bash -o pipefail` instead.
};

/// A function of a library built with <peergrid/task.hpp>. The library is shipped with the job.
struct Function {
    std::string library;
    std::string name;
};

using Work = std::variant<Program, Shell, Function>;

/// One source of rows. A job's sources multiply, the last fastest; with none it has one task.
/// Files are read during the submission, and "-" is stdin.
namespace rows {

/// Integers from `first` to `last` inclusive, padded with zeros to `width`. Never expanded.
struct Range {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::uint8_t width = 0;
    std::string name; ///< Of its column, if it has one.

    /// Reads "1..1000" or "001..300". Throws Error.
    static Range parse(const std::string& text);
};

/// Each line of a file that is not blank, whatever its bytes. A NUL byte is an error.
struct Lines {
    std::string path;
    bool is_null_separated = false; ///< Each item ends at a NUL byte, and may hold line breaks.
};

/// One column with these values. A function gets one that is a JSON number, true or false as that.
struct Sweep {
    std::string name;
    std::vector<std::string> values;
};

/// CSV, TSV or JSON Lines, by the extension or by a prefix as in "csv:-". Cells are typed as in
/// Sweep.
struct Table {
    std::string path;
};

/// Values made as they are needed. `next` appends one as CBOR, or returns false at the end.
struct Values {
    std::function<bool(std::string& cbor)> next;
};

} // namespace rows

using Rows = std::variant<rows::Range, rows::Lines, rows::Table, rows::Sweep, rows::Values>;

namespace rows {
/// Reads "NAME=a,b,c", "NAME=1..50" or "NAME=1..22,X,Y". Throws Error.
Rows parse_sweep(const std::string& text);
} // namespace rows

/// What each task needs. Tasks wait until a worker has that much free, or joins.
struct Needs {
    std::uint32_t cpus = 1;
    /// Bytes. A task that uses more fails. With 0, nothing is reserved or enforced.
    std::uint64_t memory = 0;
    std::uint32_t gpus = 0;
    /// Of those that workers offer with `--resource`.
    std::map<std::string, std::uint64_t> resources;
    /// Conditions on the worker, such as "gpu=a100|h100, memory>=64G".
    std::string where;
    /// The work group that stores the job, and whose own workers alone run it.
    std::string group;
};

struct Policy {
    /// An attempt that takes longer fails. With 0 there is no limit.
    std::chrono::microseconds timeout{};
    /// How often a failed task is tried again, on another worker if there is one.
    std::uint32_t retries = 0;
    /// Once this many tasks have failed, the rest are cancelled. With 0 they never are.
    std::uint64_t max_failures = 0;
    /// Higher first. No running task is stopped for it.
    std::int32_t priority = 0;
    /// Jobs that must succeed first, as for `Grid::job`. If one does not, this one is cancelled.
    std::vector<std::string> after;
    /// Gives a straggler a second attempt on another worker. Not with `cwd`.
    bool speculate = false;
};

/// Paths are relative, without "..", and may hold placeholders. Not with `cwd`.
struct Files {
    /// Files and folders, read during the submission, that tasks find at the same paths. One with
    /// placeholders is its task's own, writable copy; the others are shared, and read-only.
    std::vector<std::string> inputs;
    /// Jobs that must succeed first, and whose files tasks find under "ID/TASK/".
    std::vector<std::string> input_jobs;
    /// Globs. Without any, all that a task creates or changes is part of its result.
    std::vector<std::string> outputs;
    /// The function library again, built for other platforms.
    std::vector<std::string> libraries;
    /// Where the files will be fetched to, if known, so that a wrong placeholder is found at once.
    std::string into;
};

/// Called on the calling thread while bytes travel to or from the grid. It may throw.
using TransferProgress =
    std::function<void(std::string_view what, std::uint64_t done, std::uint64_t total)>;

struct JobOptions {
    /// "NAME=VALUE", or "NAME" for the submitter's value. Stored with the job.
    std::vector<std::string> env;
    /// An existing folder on the workers to run in, instead of an empty scratch folder. It may hold
    /// placeholders.
    std::string cwd;
    /// Serves as the job's ID for as long as no other job has it.
    std::string name;
    Needs needs;
    Policy policy;
    Files files;
    TransferProgress on_upload;
    /// Told, a line at a time, how the job's group was chosen.
    std::function<void(std::string_view line)> explain;
};

} // namespace peergrid
