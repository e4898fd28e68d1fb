// Writing JSON.
#pragma once

#include <string>
#include <string_view>

namespace peergrid {

/// In quotes. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view bytes);

/// One line. What JSON cannot say is spelled out: "NaN", "Infinity" and "-Infinity" as strings,
/// and raw bytes, or text that is not UTF-8, as {"base64": "..."}.
[[nodiscard]] std::string cbor_to_json(std::string_view cbor);

} // namespace peergrid
