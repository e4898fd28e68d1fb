// The clock, the dice and the log. Roles have no others, so that a simulation can repeat a run.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "core/ids.hpp"

namespace peergrid {

/// Base of the interfaces, and of whatever else must stay where it is.
class Pinned {
public:
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    virtual ~Pinned() = default;
};

class Ambient : public Pinned {
public:
    enum class Level : std::uint8_t { info, warning, error };

    [[nodiscard]] virtual Time now() const = 0;
    /// Since 1970. For display; no protocol may depend on it.
    [[nodiscard]] virtual Duration wall_clock() const = 0;
    [[nodiscard]] virtual std::uint64_t random() = 0;
    virtual void log(Level level, std::string_view text) = 0;

    template <class... Args>
    void info(fmt::format_string<Args...> format, Args&&... args) {
        log(Level::info, fmt::format(format, std::forward<Args>(args)...));
    }
    template <class... Args>
    void warn(fmt::format_string<Args...> format, Args&&... args) {
        log(Level::warning, fmt::format(format, std::forward<Args>(args)...));
    }

    /// Twelve hex digits: short enough to read, and long enough not to collide in one grid.
    [[nodiscard]] PeerId new_peer_id() { return PeerId{(random() >> 16) | 1}; }
};

} // namespace peergrid
