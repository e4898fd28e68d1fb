#include "pool/command.hpp"

#include <csignal>

#include <fmt/ranges.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace peergrid::pool {

Outcome run(const Command& command) {
    const Fd input = memory_file("input");
    const Fd output = memory_file("output");
    const Fd errors = memory_file("errors");
    write_at(input.get(), command.input, 0);
    const std::string& program = command.argv.front();
    pid_t pid = 0;
    try {
        pid = spawn({program,
                     command.argv,
                     command.env,
                     {input.get(), output.get(), errors.get()},
                     command.keeps_terminal});
    } catch (const std::system_error& error) {
        bad_input("cannot run {}: {}", program, error.code().message());
    }

    const Fd process = process_handle(pid);
    const auto deadline = std::chrono::steady_clock::now() + command.time;
    std::string why_killed;
    while (!ends_within(process, std::chrono::ceil<std::chrono::milliseconds>(limits::tick))) {
        if (command.interrupt != nullptr && *command.interrupt) why_killed = "interrupted";
        if (std::chrono::steady_clock::now() > deadline)
            why_killed =
                fmt::format("{} did not end within {}", program, format_time(command.time));
        if (!why_killed.empty()) kill(pid, SIGKILL);
    }
    const int status = wait_for(pid);
    const auto contents = [](const Fd& file) {
        return read_at(file.get(), 0, size_of(file.get()));
    };
    return {status, contents(output), contents(errors) + '\n' + why_killed};
}

std::string Outcome::cause() const {
    const std::string said = last_words(errors);
    return said.empty() ? describe_wait_status(status) : said;
}

std::string last_words(std::string_view text) {
    constexpr std::size_t most_lines = 3;
    Words lines;
    for (const std::string& line : split(text, '\n'))
        if (!trim(line).empty()) lines.emplace_back(trim(line).substr(0, limits::cause_bytes));
    return fmt::format("{}", fmt::join(lines.end() - static_cast<std::ptrdiff_t>(
                                                         std::min(lines.size(), most_lines)),
                                       lines.end(), "; "));
}

std::string shell_words(const Words& words) {
    std::string text;
    for (const std::string& word : words) text += (text.empty() ? "" : " ") + quote_for_shell(word);
    return text;
}

} // namespace peergrid::pool
