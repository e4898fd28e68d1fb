#include "rows/json_text.hpp"

#include <algorithm>
#include <cmath>

#include <kj/encoding.h>
#include <nlohmann/json.hpp>

#include "core/hash.hpp"

namespace peergrid {
namespace {

using Json = nlohmann::ordered_json;

// Writes as the CBOR is read, with no document between: this runs once for each function task.
class JsonWriter {
public:
    std::string text;

    bool null() { return token("null"); }
    bool boolean(bool value) { return token(value ? "true" : "false"); }
    bool number_integer(std::int64_t value) { return token(std::to_string(value)); }
    bool number_unsigned(std::uint64_t value) { return token(std::to_string(value)); }
    bool number_float(double value, const std::string& /*typed*/) {
        if (std::isnan(value)) return token(R"("NaN")");
        if (std::isinf(value)) return token(value > 0 ? R"("Infinity")" : R"("-Infinity")");
        return token(Json(value).dump());
    }
    bool string(std::string& value) {
        return is_utf8(value) ? token(json_string(value)) : bytes(value);
    }
    bool binary(Json::binary_t& value) {
        return bytes({reinterpret_cast<const char*>(value.data()), value.size()});
    }
    bool start_object(std::size_t /*size*/) { return token("{"); }
    bool key(std::string& name) { return token(json_string(name) + ':'); }
    bool end_object() { return close('}'); }
    bool start_array(std::size_t /*size*/) { return token("["); }
    bool end_array() { return close(']'); }
    static bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                            const Json::exception& error) {
        throw std::invalid_argument(error.what());
    }

private:
    bool token(std::string_view next) {
        if (!text.empty() && text.back() != '[' && text.back() != '{' && text.back() != ':')
            text += ',';
        text += next;
        return true;
    }
    bool close(char bracket) {
        text += bracket;
        return true;
    }
    bool bytes(std::string_view value) {
        return token(R"({"base64":")" + to_base64(value) + R"("})");
    }
};

} // namespace

std::string json_string(std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, is_plain)) return '"' + std::string(text) + '"';
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool is_utf8(std::string_view bytes) {
    return std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; }) ||
           !kj::encodeUtf32(kj::arrayPtr(bytes.data(), bytes.size())).hadErrors;
}

std::string cbor_to_json(std::string_view cbor) {
    JsonWriter writer;
    Json::sax_parse(cbor.begin(), cbor.end(), &writer, Json::input_format_t::cbor);
    return std::move(writer.text);
}

} // namespace peergrid
