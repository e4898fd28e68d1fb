// Running another program, such as ssh or sbatch, to its end.
#pragma once

#include <atomic>

#include "core/ids.hpp"
#include "os/process.hpp"

namespace peergrid::pool {

using Words = std::vector<std::string>;

struct Command {
    Words argv;
    Duration time; ///< Then it is killed.
    std::string_view input;
    std::optional<Words> env;
    bool keeps_terminal = false;
    const std::atomic<bool>* interrupt = nullptr; ///< Ends it too.
};

struct Outcome {
    int status = 0; ///< As `wait` gives it.
    std::string output;
    std::string errors;

    /// Its last words on one line; or without any, how it ended.
    [[nodiscard]] std::string cause() const;
};

/// Throws Error if there is no such program.
[[nodiscard]] Outcome run(const Command& command);

/// The last few lines that are not empty, as one.
[[nodiscard]] std::string last_words(std::string_view text);
/// As a shell reads them back, whatever they hold.
[[nodiscard]] std::string shell_words(const Words& words);

} // namespace peergrid::pool
