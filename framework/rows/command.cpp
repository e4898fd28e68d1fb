#include "rows/command.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

bool is_one_placeholder(std::string_view text) {
    text = trim(text);
    const Piece first = next_piece(text, 0);
    return first.placeholder && first.length == text.size();
}

std::string_view get_program_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

// The index of the script, if `words[shell_index]` starts a POSIX shell with -c.
std::optional<std::size_t> find_script(const std::vector<std::string>& words,
                                       std::size_t shell_index) {
    constexpr std::array<std::string_view, 7> shells{"sh",  "dash", "ash", "bash",
                                                     "ksh", "mksh", "zsh"};
    const std::string_view name = get_program_name(words[shell_index]);
    // These start one themselves.
    if ((name == "flock" || name == "su" || name == "runuser") && words.size() > shell_index + 2 &&
        words[words.size() - 2] == "-c")
        return words.size() - 1;
    if (!std::ranges::contains(shells, name)) return std::nullopt;
    bool has_command_option = false;
    for (std::size_t index = shell_index + 1; index < words.size(); ++index) {
        const std::string& word = words[index];
        const bool is_option =
            (word.starts_with('-') || word.starts_with('+')) && !word.contains(' ');
        if (!is_option) return has_command_option ? std::optional(index) : std::nullopt;
        const bool is_short = !word.starts_with("--");
        has_command_option = has_command_option || (is_short && word.contains('c'));
        if (is_short ? word.contains('o') || word.contains('O') : word.ends_with("file")) ++index;
    }
    return std::nullopt;
}

std::string check_argument(std::string value) {
    if (value.contains('\0')) bad_input("its row holds a NUL byte, which no argument can");
    return value;
}

std::string normalize_integer(std::string value) {
    const std::string_view digits = std::string_view(value).substr(value.starts_with('-') ? 1 : 0);
    if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos)
        bad_input("'{:.40}' stands in the shell's arithmetic, and is no integer", value);
    // The shell would read 010 as octal.
    return value.erase(value.size() - digits.size(),
                       std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

bool is_plain(std::string_view value) {
    return !value.empty() && std::ranges::all_of(value, [](unsigned char c) {
        return std::isalnum(c) != 0 || c >= 0x80 ||
               std::string_view("_-+.,/:@%").contains(static_cast<char>(c));
    });
}

std::string apply_constraint(std::string value, ShellScript::Constraint constraint) {
    using enum ShellScript::Constraint;
    if (constraint == integer) return normalize_integer(std::move(value));
    if (constraint == plain && !is_plain(value))
        bad_input("the shell would parse '{:.40}' as code; put the action of trap in single quotes",
                  value);
    if (const std::string_view subscript =
            std::string_view(value).substr(std::min(value.find('['), value.size()));
        constraint == no_subscript && (subscript.contains("$(") || subscript.contains('`')))
        bad_input("bash could run the command in '{:.40}', as a subscript; use --shell, or pass "
                  "the value "
                  "to a program without a shell",
                  value);
    return value;
}

// /bin/sh would start the command in the background, where it is killed when the task ends.
void check_redirection(const ShellScript& script) {
    if (script.bash_syntax == "&>")
        bad_input("the script has '&>', which sh does not read as bash does; run it with `bash -c` "
                  "or --bash");
}

} // namespace

Command::Command(const JobSpec& spec)
    : is_only_a_placeholder_(spec.words.size() == 1 && is_one_placeholder(spec.words.front())) {
    if (!spec.is_script()) {
        for (const std::string& word : spec.words) words_.emplace_back(word);
        // At any position, since the shell may follow `env`, `timeout` or `apptainer exec`.
        for (std::size_t index = 0; index < words_.size() && !inline_script_index_; ++index) {
            const auto script = find_script(spec.words, index);
            if (!script) continue;
            const std::string_view shell = get_program_name(spec.words[index]);
            const bool is_sh = index == 0 && (shell == "sh" || shell == "dash");
            if (is_one_placeholder(spec.words[*script])) {
                runs_rows_with_sh_ = is_sh && *script == 2;
                break;
            }
            script_ = ShellScript::compile(spec.words[*script], shell != "dash");
            is_for_sh_ = is_sh;
            if (index > 0) doubtful_script_ = words_[*script];
            words_[*script] = Template::literal(script_.text);
            inline_script_index_ = script;
        }
        return;
    }
    const bool is_bash = spec.kind == JobSpec::Kind::bash;
    script_ = ShellScript::compile(spec.words.front(), is_bash);
    // On the script's first line, so that the shell's messages have the right line numbers.
    std::string text;
    for (std::size_t index = 0; index < script_.arguments.size(); ++index)
        text += fmt::format("{}=${{{}}} ", ShellScript::get_variable_name(index), index + 1);
    text += (text.empty() ? "" : "; set --; ") + script_.text;
    using Words = std::vector<std::string>;
    for (std::string& word : is_bash ? Words{"bash", "-o", "pipefail", "-c", text, "bash"}
                                     : Words{"/bin/sh", "-c", text, "sh"})
        words_.push_back(Template::literal(std::move(word)));
}

void Command::check(const std::vector<Cell>& cells) const {
    if (is_for_sh_) check_redirection(script_);
    for (const Template& word : words_)
        if (!word.is_constant()) check_argument(word.expand(cells, {}));
    for (const ShellScript::Argument& argument : script_.arguments)
        check_argument(argument.placeholder.value(cells, {}));
}

std::vector<std::string> Command::argv(const std::vector<Cell>& cells, TaskNumber task) const {
    std::vector<std::string> argv;
    argv.reserve(words_.size() + script_.arguments.size());
    for (const Template& word : words_) argv.push_back(check_argument(word.expand(cells, task)));
    if (runs_rows_with_sh_ && argv[2].contains("&>"))
        check_redirection(ShellScript::compile(argv[2]));
    std::string assignments;
    bool are_all_plain = true;
    for (std::size_t index = 0; index < script_.arguments.size(); ++index) {
        const auto& [placeholder, constraint] = script_.arguments[index];
        std::string value =
            apply_constraint(check_argument(placeholder.value(cells, task)), constraint);
        are_all_plain =
            are_all_plain && constraint != ShellScript::Constraint::integer && is_plain(value);
        if (inline_script_index_)
            assignments += fmt::format("{}={}; ", ShellScript::get_variable_name(index),
                                       quote_for_shell(value));
        else
            argv.push_back(std::move(value));
    }
    if (!inline_script_index_) return argv;
    std::string& script = argv[*inline_script_index_];
    // A plain value means the same whether or not a shell reads the word.
    script = doubtful_script_ && are_all_plain ? doubtful_script_->expand(cells, task)
                                               : assignments + script;
    return argv;
}

} // namespace peergrid
