// How arguments and values cross between processes: as CBOR, through nlohmann/json's conversions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <nlohmann/json.hpp>

namespace peergrid {

/// Raw bytes. As a whole argument or value they travel as they are, not as an array of numbers.
using Bytes = std::vector<std::uint8_t>;

namespace detail {

inline bool same_number(const nlohmann::json& a, const nlohmann::json& b) {
    return a == b && (a.get<double>() < 0) == (b.get<double>() < 0);
}

// nlohmann/json turns 2.5 into the int 2, and -1 into a huge unsigned, without a word.
inline void require_same_integers(const nlohmann::json& given, const nlohmann::json& kept) {
    if (kept.is_number_integer() && given.is_number()) {
        if (!same_number(given, kept))
            throw std::range_error(given.dump() + " does not fit the integer type that takes it");
    } else if (kept.is_object() && given.is_object()) {
        for (auto field = kept.begin(); field != kept.end(); ++field)
            if (auto same = given.find(field.key()); same != given.end())
                require_same_integers(*same, *field);
    } else if (kept.is_array() && given.is_array() && kept.size() == given.size()) {
        try {
            for (std::size_t i = 0; i < kept.size(); ++i) require_same_integers(given[i], kept[i]);
        } catch (const std::range_error&) {
            // A set or a map holds the same elements in another order.
            auto before = given;
            auto after = kept;
            std::sort(before.begin(), before.end());
            std::sort(after.begin(), after.end());
            for (std::size_t i = 0; i < after.size(); ++i)
                require_same_integers(before[i], after[i]);
        }
    }
}

} // namespace detail

/// Appends `value` to `cbor`.
template <class T>
void encode(const T& value, std::string& cbor) {
    if constexpr (std::is_same_v<T, Bytes>)
        nlohmann::json::to_cbor(nlohmann::json::binary(value), cbor);
    else
        nlohmann::json::to_cbor(nlohmann::json(value), cbor);
}

/// Throws a `std::exception` if `cbor` does not hold a `T`, or an integer in `T` cannot hold its
/// number.
template <class T>
[[nodiscard]] T decode(std::string_view cbor) {
    auto json = nlohmann::json::from_cbor(cbor.begin(), cbor.end());
    if constexpr (std::is_same_v<T, nlohmann::json>) {
        return json;
    } else {
        if constexpr (std::is_same_v<T, Bytes>) {
            if (json.is_binary()) return std::move(static_cast<Bytes&>(json.get_binary()));
            if (json.is_string()) {
                const auto& text = json.get_ref<const std::string&>();
                return Bytes(text.begin(), text.end());
            }
        }
        if constexpr (std::is_arithmetic_v<T>) {
            // A line of a list is text, even when it is meant as a number.
            if (json.is_string() && nlohmann::json::accept(json.get_ref<const std::string&>()))
                json = nlohmann::json::parse(json.get<std::string>());
        }
        auto value = json.get<T>();
        if constexpr (std::is_constructible_v<nlohmann::json, const T&> &&
                      !std::is_same_v<T, std::string>)
            detail::require_same_integers(json, nlohmann::json(value));
        return value;
    }
}

} // namespace peergrid
