// A directory of the worker's that holds files until they are used: an input that was fetched, or
// a task's outputs that wait for their upload. A manifest describes them, and all other entries.
#pragma once

#include <stdexcept>

#include "files/bundle_reader.hpp"
#include "files/listing.hpp"

namespace peergrid {

/// Files of an unpacked input have been deleted.
struct MissingInput : std::runtime_error {
    explicit MissingInput(const fs::path& directory)
        : std::runtime_error("files of the input in " + directory.native() + " were deleted") {}
};

/// Stores the regular files, each under its own path in `get_files_directory(directory)`.
void unpack_input(ByteSource& bundle, const fs::path& directory, bool is_read_only);
[[nodiscard]] inline fs::path get_files_directory(const fs::path& directory) {
    return directory / "files";
}
/// Gives an input the attributes that a task sees. Its owner may read it, and write to it unless it
/// is a file that `is_read_only`.
void adjust_input_entry(Entry& entry, bool is_read_only);
/// Throws MissingInput unless all its regular files exist.
void check_unpacked_input(const fs::path& directory);

/// Stores each entry with its `target` and `source`.
void write_manifest(const fs::path& directory, const Listing& listing);
/// Throws MissingInput if there is none.
[[nodiscard]] Listing read_manifest(const fs::path& directory);

/// Copies the bytes of `entry` but for its holes, into an empty file.
void copy_content(int from, int to, const Entry& entry);

} // namespace peergrid
