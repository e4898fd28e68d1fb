// Pieces of the JSON that reports print.
#pragma once

#include <map>
#include <vector>

#include "rows/json_text.hpp"

namespace peergrid {

inline std::string text_or_null(const std::string& text) {
    return text.empty() ? "null" : json_string(text);
}

template <class Item, class Format>
std::string json_array(const std::vector<Item>& items, Format format) {
    std::string text = "[";
    for (const Item& item : items) text.append(text.size() > 1 ? "," : "").append(format(item));
    return std::move(text) + ']';
}

template <class Value, class Format>
std::string json_object(const std::map<std::string, Value>& fields, Format format) {
    std::string text = "{";
    for (const auto& [name, value] : fields)
        text += (text.size() > 1 ? "," : "") + json_string(name) + ':' + format(value);
    return text + '}';
}

} // namespace peergrid
