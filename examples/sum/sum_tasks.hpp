#pragma once

#include <cstdint>

#include <peergrid/task.hpp>

struct Range {
    std::int64_t first, last;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, first, last)

std::int64_t add(Range range);
