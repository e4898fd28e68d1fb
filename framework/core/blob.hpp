// Bytes of any length, and the files that they may hold. schema/job.capnp has the formats.
#pragma once

#include <optional>
#include <vector>

#include <peergrid/status.hpp>

#include "core/chunk.hpp"
#include "core/task_set.hpp"

namespace peergrid {

inline constexpr std::size_t hash_bytes = 32;

struct Blob {
    std::uint64_t size = 0;
    std::string bytes; ///< If it has no chunks.
    std::vector<ChunkHash> chunks;
    bool is_indexed = false;

    [[nodiscard]] static Blob of(std::string bytes) { return {bytes.size(), std::move(bytes)}; }
    [[nodiscard]] bool is_stored() const { return !chunks.empty(); }
    /// Of a stored one: the same for the same bytes, and fit to name a file.
    [[nodiscard]] std::string key() const;
};

/// Cuts bytes into chunks as they come.
class BlobWriter {
public:
    using Emit = std::function<void(Chunk)>;

    /// A blob of up to `most_inline` bytes gets no chunks.
    BlobWriter(Emit emit, std::size_t most_inline)
        : emit_(std::move(emit)), most_inline_(most_inline) {}

    void write(std::string_view bytes);
    /// Ends the present chunk, so that what follows has the same chunks wherever it stands.
    void cut();
    /// Cuts, and adds a whole chunk.
    void add(Chunk chunk);
    [[nodiscard]] std::size_t uncut() const { return pending_.size(); }
    [[nodiscard]] Blob finish();

private:
    void cut_index();

    Emit emit_;
    std::size_t most_inline_;
    Blob blob_;
    std::string pending_;
    std::string hashes_; // of the chunks that are in no index yet
};

[[nodiscard]] Chunk make_chunk(std::string bytes);

/// What a result has outside itself.
struct Attachments {
    Blob output;
    Blob error_output;
    Blob files;

    [[nodiscard]] static Attachments of(const TaskResult& result);
    [[nodiscard]] std::string packed() const;
};

struct Entry {
    enum class Kind : std::uint8_t { file, folder, link, base, hard_link, fifo };

    Kind kind = Kind::file;
    std::uint16_t mode = 0;
    std::uint64_t size = 0;
    std::string path;
    std::optional<std::int64_t> modification_nanos; ///< Since the epoch.
    bool is_sparse = false;                         ///< Its blocks of zeros are written as holes.
    /// The byte ranges of a sparse file that the bundle omits. They consist of whole chunks.
    TaskSet holes;
    std::vector<std::string> extended_attributes; ///< Each is a name, a NUL and a value.

    /// What stands before its bytes in a bundle.
    [[nodiscard]] std::string header() const;
};

/// Such as "007", for a job of 300 tasks.
[[nodiscard]] std::string task_folder(std::uint64_t task, std::uint64_t total);

/// A row that is too large for the log stands there as a mark and a bundle of one file.
inline constexpr const char* spilled_row_file = "row";
[[nodiscard]] bool must_spill(std::string_view row);
[[nodiscard]] std::string spilled_row(const Blob& bundle);
[[nodiscard]] std::optional<Blob> bundle_of_row(std::string_view row);

} // namespace peergrid
