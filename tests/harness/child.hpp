// A process that a test or a benchmark started. It is ended, by its id, when this goes.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/file.hpp"

namespace peergrid::harness {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

struct Ended {
    int exit = 0; ///< 128 plus the signal, if one ended it.
    std::string out;
    std::string err;
};

class Child {
public:
    /// `env` is added to a small fixed environment.
    explicit Child(const Words& argv, const Words& env = {}, const std::string& input = {});
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    [[nodiscard]] pid_t pid() const { return pid_; }
    void signal(int number) const;
    [[nodiscard]] bool has_ended() const;
    /// Throws if it takes longer.
    Ended wait(std::chrono::seconds limit = 60s);
    /// So far.
    [[nodiscard]] std::string out() const;
    [[nodiscard]] std::string err() const;

private:
    Fd out_;
    Fd err_;
    pid_t pid_ = 0;
    Fd handle_;
    std::optional<int> status_;
};

/// Throws unless it holds.
void require(bool holds, const std::string& otherwise);
/// Polls until `holds`. Returns false if the limit passes first.
[[nodiscard]] bool eventually(const std::function<bool()>& holds, std::chrono::seconds limit = 60s);
/// A zombie does not count.
[[nodiscard]] bool is_running(pid_t pid);
/// A field of /proc/PID/status that is a size, such as "VmHWM", in megabytes.
[[nodiscard]] double megabytes(pid_t pid, const std::string& field);
/// Of all files below it, but for those that a peer is deleting.
[[nodiscard]] std::uint64_t bytes_in(const fs::path& folder);
[[nodiscard]] Words lines_of(const std::string& text);
[[nodiscard]] inline bool contains(const std::string& text, const std::string& part) {
    return text.contains(part);
}
[[nodiscard]] Words operator+(Words first, const Words& second);

} // namespace peergrid::harness
