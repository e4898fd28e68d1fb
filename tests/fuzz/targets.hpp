// What the fuzzer feeds. A target takes any bytes; it returns if they are used or cleanly refused,
// and throws or crashes if it has found a fault.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace peergrid::fuzz {

struct Target {
    void (*feed)(std::string_view bytes);
    std::vector<std::string> (*seeds)();
};

[[nodiscard]] const std::map<std::string, Target>& targets();

extern const Target messages;

inline void require(bool holds, const char* promise) {
    if (!holds) throw std::logic_error(promise);
}

} // namespace peergrid::fuzz
