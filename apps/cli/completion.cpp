// Each shell's script only passes the words to `peergrid complete`, so none goes out of date.
#include <algorithm>
#include <csignal>

#include <peergrid/grid.hpp>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "syntax.hpp"
#include "text_layout.hpp"

namespace peergrid::cli {
namespace {

constexpr std::string_view bash = R"sh(# Completions for peergrid.
_peergrid() {
    local line word
    COMPREPLY=()
    while IFS= read -r line; do
        case $line in
        :files) compopt -o default 2>/dev/null ;;
        :hosts) mapfile -t COMPREPLY < <(compgen -A hostname -- "$2") ;;
        *) printf -v word %q "${line%%$'\t'*}" && COMPREPLY+=("$word") ;;
        esac
    done < <("${1/#\~/$HOME}" complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F _peergrid peergrid
)sh";

constexpr std::string_view zsh = R"sh(#compdef peergrid
_peergrid() {
    local -a lines
    lines=(${(f)"$(${~words[1]} complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    case $lines[1] in
    :files) _files ;;
    :hosts) _hosts ;;
    *)
        lines=("${(@)lines//\\/\\\\}")
        lines=("${(@)lines//:/\\:}")
        lines=("${(@)lines/$'\t'/:}")
        _describe peergrid lines
        ;;
    esac
}
if [[ $funcstack[1] == _peergrid ]]; then _peergrid "$@"; else compdef _peergrid peergrid; fi
)sh";

constexpr std::string_view fish = R"sh(# Completions for peergrid.
function __peergrid_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l lines ($words[1] complete $words[2..] "$last" 2>/dev/null)
    switch "$lines[1]"
        case :files
            __fish_complete_path "$last"
        case :hosts
            __fish_print_hostnames
        case '*'
            string join \n -- $lines
    end
end
complete -c peergrid -f -a '(__peergrid_complete)'
)sh";

using Candidates = std::vector<std::pair<std::string, std::string>>;

// A prompt must not hang, so a grid that is slow to answer gives no completions.
Candidates job_candidates(const std::string& command, const std::string& ticket) try {
    std::ignore = std::signal(SIGALRM, [](int) { _exit(0); });
    alarm(limits::completion_time.count());
    Candidates found;
    if (command != "cancel" && command != "forget") found.emplace_back("last", "Your latest job");
    for (const JobStatus& job : Grid::connect({ticket}).jobs(
             {.ended = command == "cancel" ? 0 : limits::completed_ended_jobs})) {
        const std::string about =
            fmt::format("{}: {}", to_string(job.state), printable(job.what, 50));
        found.emplace_back(job.id, about);
        if (!job.name.empty() && printable(job.name) == job.name)
            found.emplace_back(job.name, about);
    }
    return found;
} catch (const Error&) {
    return {};
}

// Where the words so far have led.
struct Position {
    const Syntax* command;
    const Syntax::Option* wants_value = nullptr;
    std::size_t positionals = 0;
    std::string ticket;

    void pass(const std::string& word) {
        if (const Syntax::Option* option = std::exchange(wants_value, nullptr)) {
            if (word == "=") wants_value = option; // bash makes a word of it
            if (option->names.back() == "--ticket") ticket = word;
            return;
        }
        if (const auto below = std::ranges::find(command->commands, word, &Syntax::name);
            below != command->commands.end())
            command = &*below;
        else if (!word.starts_with('-'))
            ++positionals;
        for (const Syntax::Option& option : command->options)
            if (!option.value.empty() && std::ranges::contains(option.names, word))
                wants_value = &option;
    }

    [[nodiscard]] std::string value_expected() const {
        if (wants_value != nullptr) return wants_value->value;
        std::size_t skip = positionals;
        for (const Syntax::Option& option : command->options)
            if (option.names.empty() && (option.value == "HOST" || skip-- == 0))
                return option.value;
        return {};
    }
};

Candidates value_candidates(std::string value, const Position& position) {
    if (value == "ID")
        return job_candidates(position.wants_value != nullptr ? "" : position.command->name,
                              position.ticket);
    if (value == "SHELL") value = "bash|zsh|fish";
    if (value == "ROLE") value = "up|monitor|scheduler|worker|cache";
    Candidates found;
    if (value.contains('|'))
        for (const std::string& choice : split(value, '|')) found.emplace_back(choice, "");
    return found;
}

} // namespace

std::string completion_script(const std::string& shell) {
    if (shell != "bash" && shell != "zsh" && shell != "fish")
        bad_input("there are completions for bash, zsh and fish, and none for '{}'", shell);
    return std::string(shell == "bash" ? bash : shell == "zsh" ? zsh : fish);
}

std::string completions(std::vector<std::string> words) {
    if (words.empty()) return {};
    const std::string last = words.back();
    words.pop_back();
    if (std::ranges::contains(words, "--")) return ":files\n";
    const Syntax all = syntax();
    Position position{&all};
    for (const std::string& word : words) position.pass(word);

    Candidates found;
    const std::string value = position.value_expected();
    if (position.wants_value == nullptr &&
        (last.starts_with('-') || (value.empty() && position.command->commands.empty()))) {
        for (const Syntax::Option& option : position.command->options)
            if (!option.names.empty()) found.emplace_back(option.names.back(), option.help);
    } else if (value == "FILE" || value == "DIR" || value == "PATH" || value == "HOST") {
        return value == "HOST" ? ":hosts\n" : ":files\n";
    } else {
        found = value_candidates(value, position);
        for (const Syntax& command : position.command->commands)
            found.emplace_back(command.name, command.summary);
    }
    std::string lines;
    for (const auto& [word, about] : found)
        if (word.starts_with(last)) lines += fmt::format("{}\t{}\n", word, about);
    return lines;
}

} // namespace peergrid::cli
