#include "terminal.hpp"

#include <algorithm>
#include <cmath>
#include <system_error>

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/file.hpp"
#include "os/process.hpp"
#include "text_layout.hpp"

namespace peergrid::cli {
namespace {

using namespace std::chrono_literals;

void write_error(std::string_view text) {
    try {
        write_all(STDERR_FILENO, text);
    } catch (const std::system_error&) {
        return; // there is nowhere left to say so
    }
}

std::size_t screen_width(int fd) {
    winsize size{};
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string time_left(std::uint64_t amount, double rate) {
    return format_time(std::chrono::duration<double>(
        std::max(1.0, std::ceil(static_cast<double>(amount) / rate))));
}

} // namespace

Terminal::Terminal()
    : is_terminal_(isatty(STDERR_FILENO) == 1 && environment_variable("TERM") != "dumb"),
      shares_screen_(isatty(STDOUT_FILENO) == 1) {}

Terminal::~Terminal() {
    clear_progress();
}

void Terminal::print(std::string_view data) {
    constexpr std::size_t buffer_bytes = 65536;
    data_ += data;
    if (data_.size() >= buffer_bytes) flush();
}

void Terminal::flush() {
    if (data_.empty()) return;
    if (shares_screen_) {
        clear_progress();
        is_mid_line_ = data_.back() != '\n';
    }
    try {
        write_all(STDOUT_FILENO, data_);
        data_.clear();
    } catch (const std::system_error& error) {
        data_.clear();
        if (error.code() == std::errc::broken_pipe || error.code() == std::errc::connection_reset)
            throw ClosedOutput{};
        throw std::system_error(error.code(), "writing to stdout");
    }
}

void Terminal::finish() {
    flush();
    check_close(STDOUT_FILENO, "writing to stdout");
}

void Terminal::print_error(std::string_view text) {
    if (text.empty()) return;
    flush();
    clear_progress();
    write_error(text);
    is_mid_line_ = text.back() != '\n';
}

void Terminal::say(std::string_view message) {
    flush();
    print_error(fmt::format("{}peergrid: {}\n", is_mid_line_ ? "\n" : "", printable(message)));
}

void Terminal::say_last(std::string_view message) noexcept {
    try {
        flush();
    } catch (...) {
        data_.clear();
    }
    say(message);
}

std::size_t Terminal::columns() const {
    return shares_screen_ ? screen_width(STDOUT_FILENO) : std::string::npos;
}

void Terminal::check_reader() {
    flush();
    if (pollfd output{STDOUT_FILENO, 0, 0};
        poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0)
        throw ClosedOutput{};
}

void Terminal::show_progress(const JobStatus& status) {
    flush();
    if (!has_ended(status.state)) check_reader();

    const TaskCounts& tasks = status.tasks;
    const std::uint64_t done = tasks.succeeded + tasks.failed + tasks.cancelled;
    const std::uint64_t done_at_first = done_at_first_.value_or(done);
    done_at_first_ = std::min(done, done_at_first);
    const auto now = std::chrono::steady_clock::now();
    if (!is_terminal_ && status.state == State::waiting && now - began_ > 2s &&
        !status.fits_nowhere && !std::exchange(has_told_reason_, true))
        say("the tasks wait: " + status.reason);
    if (tasks.total == 0 || !may_draw()) return;

    std::string text = fmt::format("{}/{}", done, tasks.total);
    if (tasks.failed > 0) text += fmt::format(", {} failed", tasks.failed);
    if (done > done_at_first) {
        const double rate = static_cast<double>(done - done_at_first) / seconds(now - began_);
        text += fmt::format(", {:.{}f}/s, {} left", rate, rate < 10 ? 2 : 0,
                            time_left(tasks.total - done, rate));
    } else if (tasks.running > 0) {
        text += fmt::format(", {} running", tasks.running);
    } else if (!status.reason.empty()) {
        text += ", waiting: " + status.reason;
    }
    draw(std::move(text), done, tasks.total);
}

TransferProgress Terminal::transfer_progress() {
    if (!is_terminal_) return {};
    return [this](std::string_view what, std::uint64_t done, std::uint64_t total) {
        const auto now = std::chrono::steady_clock::now();
        if (done < std::exchange(transferred_, done) || done == 0) transfer_began_ = now;
        const double so_far = seconds(now - transfer_began_);
        if (so_far < 0.2 || total == 0 || !may_draw()) return;
        const double rate = static_cast<double>(done) / so_far;
        draw(fmt::format("{} {}/{}, {}/s, {} left", what, format_bytes(done), format_bytes(total),
                         format_bytes(static_cast<std::uint64_t>(rate)),
                         time_left(total - done, rate)),
             done, total);
    };
}

// A bar would overwrite a line that a task has begun. A quick job needs none.
bool Terminal::may_draw() const {
    const auto now = std::chrono::steady_clock::now();
    return is_terminal_ && !is_mid_line_ && now - began_ >= 300ms &&
           (!has_bar_ || now - drawn_ >= 100ms);
}

void Terminal::draw(std::string text, std::uint64_t done, std::uint64_t total) {
    const std::size_t width = screen_width(STDERR_FILENO) - 1;
    if (const std::size_t cells =
            std::min<std::size_t>(30, width - std::min(width, text.size() + 3));
        cells >= 8) {
        const auto full = static_cast<std::size_t>(static_cast<double>(cells * done) /
                                                   static_cast<double>(total));
        text = fmt::format("[{:#<{}}{:-<{}}] {}", "", full, "", cells - full, text);
    }
    write_error("\r" + printable(text, width) + "\x1b[K");
    has_bar_ = true;
    drawn_ = std::chrono::steady_clock::now();
}

void Terminal::show_steps(std::string_view what, std::uint64_t done, std::uint64_t total) {
    if (may_draw()) draw(fmt::format("{}/{} {}", done, total, what), done, total);
}

void Terminal::clear_progress() {
    if (std::exchange(has_bar_, false)) write_error("\r\x1b[K");
}

} // namespace peergrid::cli
