// What runs a mesh: the real network and clock, or simulated ones.
#pragma once

#include <functional>

#include "core/network.hpp"

namespace peergrid {

class Host : public Pinned {
public:
    [[nodiscard]] virtual Ambient& ambient() = 0;
    [[nodiscard]] virtual Network& network() = 0;
    virtual void on_tick(std::function<void()> tick) = 0;
    /// Starts sending what has been queued.
    virtual void flush() = 0;
    /// Waits for an event, and delivers it with any others that are ready.
    virtual void turn() = 0;
};

} // namespace peergrid
