// A file's metadata, between the disk and an Entry. Failures throw std::system_error.
#pragma once

#include "files/listing.hpp"
#include "files/tree.hpp"

namespace peergrid {

/// Adds what `list_tree` leaves out: the extended attributes of the `user` namespace, and which
/// files are hard links to earlier ones.
void add_extended_metadata(const fs::path& root, Listing& listing);

/// The mode, the modification time and the extended attributes. A file system that cannot store one
/// of them is no error.
void set_attributes(int file, const Entry& entry);
/// Does not follow a symbolic link.
void set_modification_time(const Tree::Place& at, const Entry& entry);
/// As `write_at`, but the blocks of zeros of a sparse file are skipped.
void write_content(int file, const Entry& entry, std::string_view bytes, std::uint64_t offset);

} // namespace peergrid
