#include "rows/bash_syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace peergrid {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view word_separators = " \t\n;&|(`";
constexpr std::size_t max_lookahead_bytes = 1024; // keeps the scan of a script linear

bool is_name_character(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// Such as {1..5} or {txt,bak}; but not {2,3}, which may be part of a regular expression.
std::string_view match_brace_expansion(std::string_view rest) {
    if (!rest.starts_with('{')) return {};
    const auto* const end = std::find_if_not(rest.begin() + 1, rest.end(), [](char c) {
        return is_name_character(c) || std::string_view(".,-/").contains(c);
    });
    if (end == rest.end() || *end != '}') return {};
    const std::string_view braces(rest.begin(), end + 1);
    const bool is_list = braces.contains(',') && braces.find_first_not_of("{}0123456789,") != npos;
    return is_list || braces.contains("..") ? braces : std::string_view();
}

std::string_view match_command(std::string_view rest) {
    for (const std::string_view start :
         {"[[ ", "source ", "declare ", "let ", "shopt ", "pushd ", "function ", "mapfile ",
          "echo -e ", "echo -ne ", "echo -en "})
        if (rest.starts_with(start)) return start.substr(0, start.size() - 1);
    if (const auto* const end = std::ranges::find_if_not(rest, is_name_character);
        end != rest.begin() && std::string_view(end, rest.end()).starts_with("+="))
        return "+=";
    // Nested subshells close one by one.
    if (const std::size_t close = rest.find(')');
        rest.starts_with("((") && close != npos && rest.substr(close).starts_with("))"))
        return "((";
    if ((rest.starts_with("[ ") || rest.starts_with("test ")) &&
        rest.substr(0, rest.find_first_of(";&|]\n")).contains(" == "))
        return "==";
    return {};
}

} // namespace

bool is_command_start(std::string_view script, std::size_t offset) {
    if (offset > 0 && !word_separators.contains(script[offset - 1])) return false;
    if (script[offset] == ' ' || script[offset] == '\t') return false;
    std::string_view before = script.substr(0, offset);
    before = before.substr(0, before.find_last_not_of(" \t") + 1);
    if (before.empty() || word_separators.contains(before.back())) return true;
    constexpr std::array<std::string_view, 9> keywords{"if",    "then",  "else", "elif", "do",
                                                       "while", "until", "!",    "{"};
    const std::string_view word = before.substr(before.find_last_of(word_separators) + 1);
    return std::ranges::contains(keywords, word) || (word == "for" && script[offset] == '(');
}

std::string_view match_bash_syntax(std::string_view script, std::size_t offset) {
    const std::string_view rest = script.substr(offset, max_lookahead_bytes);
    for (const std::string_view token : {"&>", "|&", "<<<", "<(", ">(", "$'", "$["})
        if (rest.starts_with(token)) return token;
    if (const std::string_view braces = match_brace_expansion(rest); !braces.empty()) return braces;
    return is_command_start(script, offset) ? match_command(rest) : std::string_view();
}

bool is_bash_arithmetic(std::string_view script, std::size_t begin, std::size_t end) {
    constexpr std::string_view padding = " \t\"'";
    std::string_view before =
        script.substr(0, begin).substr(begin - std::min(begin, max_lookahead_bytes));
    before = before.substr(before.find_last_of(";&|\n") + 1);
    before = before.substr(0, before.find_last_not_of(padding) + 1);
    const std::string_view after =
        script.substr(std::min(script.find_first_not_of(padding, end), script.size()));
    const auto is_open = [&](std::string_view open, std::string_view close) {
        return before.contains(open) && !before.substr(before.rfind(open)).contains(close);
    };
    const auto has_command = [&](std::string_view command) {
        const std::size_t offset = before.find(command);
        return offset != npos && is_command_start(before, offset);
    };
    // ${text:OFFSET}, and the subscript of an array that is not associative.
    if (is_open("${", "}") &&
        (before.ends_with(':') || (before.ends_with('[') && !script.contains(" -A"))))
        return true;
    return std::ranges::any_of(std::array{"let ", "declare -i ", "local -i "}, has_command) ||
           (script.contains("[[") &&
            std::ranges::any_of(
                std::array{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"},
                [&](std::string_view comparison) {
                    return (is_open("[[", "]]") ||
                            after.substr(0, after.find_first_of(";\n")).contains("]]")) &&
                           (before.ends_with(comparison) || after.starts_with(comparison));
                }));
}

bool may_evaluate_variables(std::string_view script) {
    return std::ranges::any_of(std::array{"((", "$[", "[[", "${", "]=", "let ", "declare ",
                                          "local ", "typeset ", " -v ", "read ", "unset "},
                               [&](std::string_view piece) { return script.contains(piece); });
}

std::string_view match_bash_variable(std::string_view rest) {
    if (!rest.starts_with('$')) return {};
    rest.remove_prefix(rest.starts_with("${") ? 2 : 1);
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
    for (const std::string_view variable :
         {"$RANDOM", "$PIPESTATUS", "$BASHPID", "$EUID", "$UID", "$SECONDS"})
        if (name == variable.substr(1)) return variable;
    return {};
}

} // namespace peergrid
