// Data to stdout, messages and progress to stderr.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include <peergrid/status.hpp>
#include <peergrid/work.hpp>

#include "core/units.hpp"

namespace peergrid::cli {

/// Whoever read stdout has gone.
struct ClosedOutput {};

class Terminal {
public:
    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    /// Buffered. These two throw ClosedOutput, or std::system_error if the disk is full.
    void print(std::string_view data);
    void flush();
    /// Flushes, and throws the errors that a network file system reports only at `close`.
    void finish();
    /// Flushes, and throws ClosedOutput if the reader has gone, even with nothing to print.
    void check_reader();

    /// To stderr, as it is, after the data printed so far.
    void print_error(std::string_view text);
    /// One line on stderr, from peergrid itself.
    void say(std::string_view message);
    /// As `say`, but it cannot fail.
    void say_last(std::string_view message) noexcept;

    /// How wide a line of data may be: without limit, unless stdout is a terminal.
    [[nodiscard]] std::size_t columns() const;

    /// Flushes, and draws a bar if stderr is a terminal.
    void show_progress(const JobStatus& status);
    /// The same for bytes.
    [[nodiscard]] TransferProgress transfer_progress();
    /// The same for steps, such as "lookups".
    void show_steps(std::string_view what, std::uint64_t done, std::uint64_t total);
    [[nodiscard]] bool draws_bars() const { return is_terminal_; }
    void clear_progress();

private:
    [[nodiscard]] bool may_draw() const;
    void draw(std::string text, std::uint64_t done, std::uint64_t total);

    std::string data_;
    bool is_terminal_;
    bool shares_screen_;
    bool is_mid_line_ = false;
    bool has_bar_ = false;
    bool has_told_reason_ = false;
    std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
    std::chrono::steady_clock::time_point drawn_ = began_;
    std::optional<std::uint64_t> done_at_first_;
    std::chrono::steady_clock::time_point transfer_began_;
    std::uint64_t transferred_ = UINT64_MAX;
};

} // namespace peergrid::cli
