// A piece of a blob. On the wire and on a cache it is *sealed*: its bytes, or a zstd frame of them,
// and then one byte that says which.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/ids.hpp"

namespace peergrid {

struct Chunk {
    ChunkHash hash;
    std::size_t size = 0;
    std::string bytes;
    /// In place of `bytes`, where the hash is known without them. Throws if they have changed.
    std::function<std::string()> read;
};

/// A chunk is kept for as long as it has a pin. The holder is a job, or the ID of a library.
struct Pin {
    JobId holder;
    ChunkHash hash;

    auto operator<=>(const Pin&) const = default;
};

/// Compresses only what shrinks well.
[[nodiscard]] std::string seal(std::string bytes);
/// Nothing unless it is the chunk with this hash.
[[nodiscard]] std::optional<std::string> unseal(std::string_view sealed, const ChunkHash& hash);
/// The same check, without the copy.
[[nodiscard]] bool is_sealed(std::string_view sealed, const ChunkHash& hash);

} // namespace peergrid
