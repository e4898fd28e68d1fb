// The ticket: all that it takes to enter a grid.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "os/file.hpp"

namespace peergrid {

struct Ticket {
    static constexpr std::size_t key_bytes = 32;

    std::string grid; ///< Its id, in hex.
    std::string key;
    std::vector<Address> addresses;
    /// When its key was drawn, in seconds since 1970; 0 for a grid's first. It only rises.
    std::int64_t rekeyed = 0;

    /// For a new grid.
    [[nodiscard]] static Ticket draw();
    /// These throw Error, naming the file but never quoting it.
    [[nodiscard]] static Ticket load(const fs::path& file);
    [[nodiscard]] static std::optional<Ticket> load_if_there(const fs::path& file);
    [[nodiscard]] static Ticket parse(std::string_view text, const std::string& origin);
    [[nodiscard]] std::string text() const;

    [[nodiscard]] Ticket with_new_key() const;
    /// It is of the same grid, and has a later key.
    [[nodiscard]] bool supersedes(const Ticket& other) const {
        return grid == other.grid && rekeyed > other.rekeyed;
    }
};

} // namespace peergrid
