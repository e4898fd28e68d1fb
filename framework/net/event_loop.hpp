// The one event loop of a process. It keeps Asio's headers out of the files that use it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/ambient.hpp"

namespace asio {
class io_context;
}

namespace peergrid {

class EventLoop : Pinned {
public:
    /// A callback stays registered for as long as this lives.
    using Registration = std::shared_ptr<void>;

    EventLoop();
    ~EventLoop() override;

    /// Waits for an event, and runs its callback with a bounded number of others that are ready.
    void turn();
    /// Runs callbacks that are ready, without waiting.
    void poll();
    /// Runs `callback` in the next turn. Only from the loop's own thread.
    void post(std::function<void()> callback);

    [[nodiscard]] Registration every(Duration period, std::function<void()> callback);
    /// The callback must read until the descriptor would block. The descriptor stays the caller's,
    /// and must outlive the registration.
    [[nodiscard]] Registration on_readable(int fd, std::function<void()> callback);
    [[nodiscard]] Registration on_signals(const std::vector<int>& signals,
                                          std::function<void()> callback);

    [[nodiscard]] asio::io_context& context() { return *context_; }

private:
    std::unique_ptr<asio::io_context> context_;
};

} // namespace peergrid
