#pragma once

#include <csignal>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "harness/test_grid.hpp"

namespace peergrid::harness {

/// Sanitizers take much memory of their own, so figures of memory then say nothing.
#ifdef PEERGRID_SANITIZED
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// The command failed with this code, said this, and printed no data.
inline void check_refused(const Ended& ended, int exit, const std::string& cause) {
    INFO(ended.err);
    INFO(cause);
    CHECK(ended.exit == exit);
    CHECK(contains(ended.err, cause));
    CHECK(ended.out.empty());
}

inline void check_prints(const Ended& ended, const std::string& out) {
    INFO(ended.err);
    CHECK(ended.exit == 0);
    CHECK(ended.out == out);
}

/// Waits until tasks have written that many lines to a file.
inline Words await_lines(const std::string& file, std::size_t count) {
    Words lines;
    REQUIRE(
        eventually([&] { return (lines = lines_of(read_file(file, 1 << 20))).size() >= count; }));
    return lines;
}

inline bool all_end(const Words& pids) {
    return eventually(
        [&] {
            return std::ranges::none_of(
                pids, [](const std::string& pid) { return is_running(std::stoi(pid)); });
        },
        5s);
}

/// Those of a Markdown file that are marked with that language.
inline Words code_blocks(const fs::path& file, const std::string& language) {
    Words blocks;
    bool is_inside = false;
    for (const std::string& line : lines_of(read_file(file, 1 << 20))) {
        if (is_inside && line != "```") blocks.back() += line + '\n';
        if (!line.starts_with("```")) continue;
        is_inside = line == "```" + language;
        if (is_inside) blocks.emplace_back();
    }
    return blocks;
}

/// For `env`: see faulty_file_system.cpp.
inline Words make_fault_variables(const std::string& call, const fs::path& directory) {
    return {"LD_PRELOAD=" BUILD_DIR "/lib/libfaulty_file_system.so",
            "ASAN_OPTIONS=verify_asan_link_order=0", "FAULTY_CALL=" + call,
            "FAULTY_DIRECTORY=" + directory.native()};
}

/// A script that waits until a file exists.
inline std::string until_exists(const fs::path& file) {
    return fmt::format("until [ -e {} ]; do sleep 0.02; done", file.native());
}

} // namespace peergrid::harness
