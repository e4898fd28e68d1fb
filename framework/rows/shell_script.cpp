#include "rows/shell_script.hpp"

#include <algorithm>
#include <deque>

#include "core/fail.hpp"
#include "rows/bash_syntax.hpp"

namespace peergrid {
namespace {

// Follows the shell's quoting just far enough to know where each placeholder stands.
class Compiler {
public:
    Compiler(std::string_view script, bool is_for_bash)
        : script_(script), is_for_bash_(is_for_bash) {}

    ShellScript run() && {
        while (at_ < script_.size())
            if (!take_syntax()) take_piece();
        return std::move(result_);
    }

private:
    enum class Place : std::uint8_t {
        bare,
        backticks,
        single,
        ansi_c_quoted, // $'...'
        twice,
        trap,          // its action in single quotes: code that runs later
        expanded_trap, // in double quotes: expanded now, and parsed again later
        arithmetic,
        subscript, // $[...]
        document,
        quoted_document
    };
    struct Document {
        std::string delimiter;
        bool quoted = false;
    };

    [[nodiscard]] Place place() const { return places_.back(); }
    [[nodiscard]] bool sees(std::string_view text) const {
        return script_.substr(at_).starts_with(text);
    }

    bool copy(std::size_t count) {
        result_.text += script_.substr(at_, count);
        at_ = std::min(script_.size(), at_ + count);
        return true;
    }
    bool enter(std::string_view text, Place inner) {
        if (!sees(text)) return false;
        places_.push_back(inner);
        return copy(text.size());
    }
    bool leave(std::string_view text) {
        if (places_.size() == 1 || !sees(text)) return false;
        places_.pop_back();
        return copy(text.size());
    }

    bool take_syntax() {
        switch (place()) {
        case Place::single: return leave("'");
        case Place::ansi_c_quoted: return leave("'") || (sees("\\") && copy(2));
        case Place::subscript:
            return leave("]") || enter("[", Place::subscript) || take_expansion();
        case Place::trap: return leave("'") || take_expansion() || enter("\"", Place::twice);
        case Place::expanded_trap:
        case Place::twice: return leave("\"") || take_expansion();
        case Place::arithmetic:
            return leave(")") || enter("(", Place::arithmetic) || take_expansion();
        case Place::document: return take_document_end() || take_expansion();
        case Place::quoted_document: return take_document_end();
        case Place::backticks: return leave("`") || take_bare();
        case Place::bare: return leave(")") || take_bare();
        }
        return false;
    }

    void note_bash_syntax(std::string_view piece) {
        if (result_.bash_syntax.empty()) result_.bash_syntax = piece;
    }

    // A word of its own, bare or in double quotes.
    void note_gnu_placeholder() {
        if (!result_.gnu_placeholder.empty() || !sees("{") ||
            (at_ > 0 && !std::string_view(" \t\n\"<>").contains(script_[at_ - 1])))
            return;
        const std::string_view rest = script_.substr(at_, 8);
        const std::string_view word = rest.substr(0, rest.find_first_of(" \t\n\";&|)"));
        const bool is_quoted_alone =
            at_ > 0 && script_[at_ - 1] == '"' && rest.substr(word.size()).starts_with('"');
        if (is_gnu_placeholder(word) && (place() != Place::twice || is_quoted_alone))
            result_.gnu_placeholder = word;
    }

    bool take_expansion() {
        note_bash_syntax(match_bash_variable(script_.substr(at_)));
        if (place() == Place::bare || place() == Place::twice) note_gnu_placeholder();
        if (is_for_bash_ && enter("$[", Place::subscript)) return true;
        if (sees("\\{") && place() != Place::bare && place() != Place::backticks) {
            result_.text += '\\'; // here the backslash is itself, and must not escape our dollar
            return copy(1);
        }
        if (sees("\\")) return copy(2);
        if (sees("$((")) return enter("$(", Place::bare) && enter("(", Place::arithmetic);
        return enter("$(", Place::bare) || enter("`", Place::backticks);
    }

    bool take_bare() {
        const bool starts_word =
            at_ == 0 || std::string_view(" \t\n;&|(").contains(script_[at_ - 1]);
        if (starts_word && sees("#"))
            return copy(std::min(script_.find('\n', at_), script_.size()) - at_);
        const std::string_view bash_syntax = match_bash_syntax(script_, at_);
        note_bash_syntax(bash_syntax);
        if (is_for_bash_ && bash_syntax == "$'") return enter("$'", Place::ansi_c_quoted);
        if (is_for_bash_ && sees("((") && is_command_start(script_, at_) &&
            script_.find("))", at_) != std::string_view::npos)
            return enter("(", Place::bare) && enter("(", Place::arithmetic);
        if (sees("trap ") && is_command_start(script_, at_)) {
            copy(std::min(script_.find_first_not_of(" -", at_ + 4), script_.size()) - at_);
            if (!enter("'", Place::trap)) enter("\"", Place::expanded_trap);
            return true;
        }
        if (sees("<<<")) return copy(3);
        if (sees("<<")) return take_document_start();
        if (sees("\n") && !documents_.empty()) return enter_document();
        return take_expansion() || enter("(", Place::bare) || enter("'", Place::single) ||
               enter("\"", Place::twice);
    }

    bool take_document_start() {
        const std::size_t begin = std::min(script_.find_first_not_of("<- \t", at_), script_.size());
        const std::size_t end =
            std::min(script_.find_first_of(" \t\n;&|<>()", begin), script_.size());
        Document document{std::string(script_.substr(begin, end - begin))};
        document.quoted = std::erase_if(document.delimiter, [](char c) {
                              return c == '\'' || c == '"' || c == '\\';
                          }) > 0;
        documents_.push_back(std::move(document));
        return copy(end - at_);
    }

    bool enter_document() {
        const Document& document = open_documents_.emplace_back(std::move(documents_.front()));
        documents_.pop_front();
        return enter("\n", document.quoted ? Place::quoted_document : Place::document);
    }

    bool take_document_end() {
        if (script_[at_ - 1] != '\n') return false;
        const std::string_view line = script_.substr(at_, script_.find('\n', at_) - at_);
        if (line.substr(std::min(line.find_first_not_of('\t'), line.size())) !=
            open_documents_.back().delimiter)
            return false;
        open_documents_.pop_back();
        return leave(line);
    }

    [[nodiscard]] ShellScript::Constraint get_constraint(std::size_t begin, std::size_t end) const {
        using enum ShellScript::Constraint;
        if (place() == Place::arithmetic || place() == Place::subscript ||
            (is_for_bash_ && is_bash_arithmetic(script_, begin, end)))
            return integer;
        if (std::ranges::contains(places_, Place::expanded_trap)) return plain;
        return may_evaluate_variables_ ? no_subscript : none;
    }

    // Bash expands braces before variables.
    [[nodiscard]] bool is_bound_of_sequence(std::size_t begin, std::size_t end) const {
        const std::string_view before = script_.substr(0, begin);
        const std::string_view after = script_.substr(end);
        return place() == Place::bare && ((before.ends_with("..") && after.starts_with('}')) ||
                                          (before.ends_with('{') && after.starts_with("..")));
    }

    void take_piece() {
        const std::size_t begin = at_;
        Piece piece = next_piece(script_, at_);
        at_ += piece.length;
        result_.text += piece.literal;
        if (!piece.placeholder) return;
        if (place() == Place::quoted_document)
            bad_input(
                "{} stands in a quoted here-document, where the shell substitutes nothing; write "
                "the delimiter without quotes, or pass the value as an argument",
                piece.placeholder->text());

        if (is_bound_of_sequence(begin, at_))
            bad_input("{0} cannot be a bound of {{FIRST..LAST}}; write $(seq 1 {0})",
                      piece.placeholder->text());

        const std::string reference =
            fmt::format("${{{}}}", ShellScript::get_variable_name(result_.arguments.size()));
        result_.arguments.push_back({std::move(*piece.placeholder), get_constraint(begin, at_)});
        if (place() == Place::single)
            result_.text += "'\"" + reference + "\"'";
        else if (place() == Place::ansi_c_quoted)
            result_.text += "'\"" + reference + "\"$'";
        else if (place() == Place::bare || place() == Place::backticks || place() == Place::trap)
            result_.text += '"' + reference + '"';
        else
            result_.text += reference;
    }

    std::string_view script_;
    bool is_for_bash_;
    bool may_evaluate_variables_ = is_for_bash_ && may_evaluate_variables(script_);
    std::size_t at_ = 0;
    std::vector<Place> places_{Place::bare};
    std::deque<Document> documents_;       // announced, to begin at the next lines
    std::vector<Document> open_documents_; // one may lie in a command in another
    ShellScript result_;
};

} // namespace

std::string ShellScript::get_variable_name(std::size_t index) {
    return fmt::format("peergrid_{}", index + 1);
}

ShellScript ShellScript::compile(std::string_view script, bool is_for_bash) {
    return Compiler(script, is_for_bash).run();
}

} // namespace peergrid
