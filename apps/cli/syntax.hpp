// The commands and their options as plain data, and what is made from that.
#pragma once

#include <string>
#include <vector>

namespace peergrid::cli {

struct Syntax {
    struct Option {
        std::vector<std::string> names; ///< None if it is told by its position.
        std::string value;              ///< Such as "FILE" or "site|role"; empty for a flag.
        std::string help;
    };

    std::string name;
    std::string summary;
    std::string footer;
    std::vector<Option> options;
    std::vector<Syntax> commands;
};

[[nodiscard]] Syntax syntax();

[[nodiscard]] std::string manual_page();

/// Throws Error for a shell that it does not know.
[[nodiscard]] std::string completion_script(const std::string& shell);
/// What could stand in place of the last of `words`, which follow "peergrid": lines of a word, a
/// tab and what it means. The one line ":files" or ":hosts" leaves it to the shell.
[[nodiscard]] std::string completions(std::vector<std::string> words);

} // namespace peergrid::cli
