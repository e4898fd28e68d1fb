// SHA-256, and bytes as text.
#pragma once

#include <string>
#include <string_view>

#include "core/ids.hpp"

namespace peergrid {

[[nodiscard]] ChunkHash sha256(std::string_view bytes);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view bytes);
/// From the system's cryptographic generator. Roles use Ambient::random instead.
[[nodiscard]] std::string random_bytes(std::size_t count);

[[nodiscard]] std::string to_hex(std::string_view bytes);
/// Empty if `hex` is not hexadecimal.
[[nodiscard]] std::string from_hex(const std::string& hex);
[[nodiscard]] std::string to_base64(std::string_view bytes);

} // namespace peergrid
