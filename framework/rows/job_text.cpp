#include "rows/job_text.hpp"

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"

namespace peergrid {
namespace {

// The whole word, or a part that is no count in a regular expression: {1/.}, --n={1} or a/{1}.txt.
std::string find_gnu_placeholder(std::string_view word) {
    if (is_gnu_placeholder(word)) return std::string(word);
    for (std::size_t offset = 0; offset < word.size(); offset += next_piece(word, offset).length) {
        const std::string_view rest = word.substr(offset, 8);
        const std::string_view part = rest.substr(0, rest.find('}') + 1);
        if (!is_gnu_placeholder(part)) continue;
        const std::string_view before = word.substr(0, offset);
        const std::string_view after = word.substr(offset + part.size());
        if (part.find_first_of("./%") != std::string_view::npos ||
            (before.starts_with("--") && before.ends_with('=') && after.empty()) ||
            ((before.empty() || before.ends_with('/')) && after.size() > 1 &&
             std::string_view("._/").contains(after.front()) &&
             std::isalpha(static_cast<unsigned char>(after.back())) != 0))
            return std::string(part);
    }
    return {};
}

std::string suggest_placeholder(const std::string& typed, const std::vector<Cell>& columns) {
    if (typed == "{%}")
        return "there are no slot numbers. Use {#} for the task's number, $TMPDIR for a private "
               "directory, or --gpus 1 for a GPU";
    std::size_t digit_count = 0;
    const std::size_t position = std::stoul(typed.substr(1), &digit_count);
    if (position > columns.size())
        return fmt::format("name a column instead, and the row has {}", columns.size());
    return fmt::format("write {{{}{}", make_placeholder_name(columns[position - 1].name),
                       typed.substr(1 + digit_count));
}

} // namespace

JobText::JobText(const JobSpec& spec, const ShellScript& script, const Files& files)
    : gnu_placeholder_(script.gnu_placeholder) {
    if (spec.kind == JobSpec::Kind::shell && !script.bash_syntax.empty())
        bad_input("the script has '{}', which /bin/sh does not read as bash does; give it with "
                  "--bash instead of --shell",
                  script.bash_syntax);
    if (spec.kind != JobSpec::Kind::function) words_ = spec.words;
    for (const std::string& word : words_) {
        if (word.contains("parallel")) break;
        has_gnu_separator_ = has_gnu_separator_ || word == ":::" || word == "::::";
    }
    words_.append_range(files.inputs);
    words_.append_range(files.outputs);
    words_.push_back(files.into);
    words_.push_back(spec.task_cwd);
    for (const std::string& word : words_) {
        const Template parsed(word);
        placeholders_.append_range(parsed.get_placeholders());
        if (gnu_placeholder_.empty()) gnu_placeholder_ = find_gnu_placeholder(word);
    }
}

bool JobText::names_column(std::string_view name) const {
    return std::ranges::any_of(placeholders_, [&](const Placeholder& placeholder) {
        return placeholder.names_column(name);
    });
}

void JobText::check_literal_braces(const std::vector<Cell>& columns) const {
    if (has_gnu_separator_ && columns.empty())
        bad_input(
            "':::' is GNU parallel's; give rows with --sweep NAME=a,b or --lines FILE, before "
            "--. For the text itself, use --shell");
    if (!gnu_placeholder_.empty() && !columns.empty())
        bad_input("{0} is GNU parallel's placeholder: {1}. For the text {0} itself, write {{{0}}}",
                  gnu_placeholder_, suggest_placeholder(gnu_placeholder_, columns));
    for (const Cell& column : columns) {
        const std::string name = make_placeholder_name(column.name);
        // Digits alone may be a count, as in a{2}.
        if (name == column.name ||
            column.name.find_first_not_of("0123456789#") == std::string::npos)
            continue;
        const std::string typed = '{' + column.name + '}';
        if (std::ranges::any_of(words_,
                                [&](const std::string& word) { return word.contains(typed); }) &&
            !next_piece(typed, 0).placeholder)
            bad_input("{} is no placeholder; for the column '{}', write {{{}}}", typed, column.name,
                      name);
    }
}

} // namespace peergrid
