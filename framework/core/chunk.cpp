#include "core/chunk.hpp"

#include <zstd.h>

#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {
namespace {

constexpr char plain = 'p';
constexpr char compressed = 'z';

// Empty unless it saves an eighth.
std::string compress(std::string_view bytes) {
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    const std::size_t size =
        ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1);
    frame.resize(ZSTD_isError(size) == 0 && size < bytes.size() - bytes.size() / 8 ? size : 0);
    return frame;
}

} // namespace

std::string seal(std::string bytes) {
    // A sample from the middle tells, at a hundredth of the cost.
    constexpr std::size_t sample = 8 * limits::KiB;
    if (bytes.size() < 4 * sample ||
        !compress(std::string_view(bytes).substr(bytes.size() / 2, sample)).empty())
        if (std::string frame = compress(bytes); !frame.empty())
            return std::move(frame) + compressed;
    return std::move(bytes) + plain;
}

std::optional<std::string> unseal(std::string_view sealed, const ChunkHash& hash) {
    const std::string_view body = sealed.substr(0, sealed.size() - 1);
    if (!sealed.ends_with(compressed))
        return is_sealed(sealed, hash) ? std::optional(std::string(body)) : std::nullopt;
    const std::uint64_t size = ZSTD_getFrameContentSize(body.data(), body.size());
    if (size > limits::chunk_bytes) return std::nullopt;
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), size, body.data(), body.size()) != size ||
        sha256(bytes) != hash)
        return std::nullopt;
    return bytes;
}

bool is_sealed(std::string_view sealed, const ChunkHash& hash) {
    if (sealed.ends_with(compressed)) return unseal(sealed, hash).has_value();
    return sealed.ends_with(plain) && sealed.size() <= limits::chunk_bytes + 1 &&
           sha256(sealed.substr(0, sealed.size() - 1)) == hash;
}

} // namespace peergrid
