// A client that watches a grid for days. It does not wait long for a lead, and it starts afresh
// after a failure or a rest, or when the ticket has a new key.
#pragma once

#include <optional>

#include <peergrid/grid.hpp>

#include "core/limits.hpp"
#include "home/home.hpp"

namespace peergrid {

class Lookout {
public:
    Lookout(const std::string& ticket, const std::atomic<bool>& interrupt)
        : options_{
              .ticket = ticket, .interrupt = &interrupt, .patience = limits::watcher_patience} {}

    /// Returns what `use` makes of the grid. Throws Error.
    template <class Use>
    auto ask(Use use) {
        const auto now = std::chrono::steady_clock::now();
        if (now - std::exchange(asked_at_, now) > limits::lost_after) grid_.reset();
        // Requests that have piled up behind one that failed do not each wait again.
        if (failure_ && now < failed_at_ + limits::ask_again) throw Error(*failure_);
        try {
            const std::string key = Ticket::load(Home::ticket_path(options_.ticket)).key;
            if (std::exchange(key_, key) != key || !grid_) grid_ = Grid::connect(options_);
            return use(std::as_const(*grid_));
        } catch (const Error& error) {
            grid_.reset(); // or it would go on looking for each group that a wrong ID has named
            if (error.kind() != Error::Kind::unavailable) throw;
            failure_ = error;
            failed_at_ = std::chrono::steady_clock::now();
            throw;
        }
    }

private:
    ConnectOptions options_;
    std::string key_;
    std::optional<Grid> grid_;
    std::optional<Error> failure_;
    std::chrono::steady_clock::time_point failed_at_;
    std::chrono::steady_clock::time_point asked_at_;
};

} // namespace peergrid
