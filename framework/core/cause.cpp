#include "core/cause.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {

namespace {

// Numbers, paths and quotations are what differs from task to task. So is the subject, as in
// "cat: NAME: No such file".
std::string without_particulars(const std::string& text) {
    const std::size_t first = text.find(": ");
    const std::string kept =
        first == text.rfind(": ") ? text : text.substr(0, first) + text.substr(text.rfind(": "));
    std::string key;
    for (const std::string& word : split(kept, ' '))
        if (word.find_first_of("0123456789/.=_'\"`") == std::string::npos) key += word + ' ';
    return key;
}

std::string without_colours(std::string_view line) {
    std::string text;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line.substr(at).starts_with("\x1b["))
            at = std::min(line.find_first_not_of("0123456789;?", at + 2), line.size());
        else
            text += line[at];
    }
    return text;
}

} // namespace

CauseKey cause_key(const std::string& error, const std::string& last_words) {
    const bool is_exit = error.starts_with("exit code") || error.starts_with("killed by");
    return is_exit ? CauseKey{error, without_particulars(last_words)}
                   : CauseKey{{}, without_particulars(error)};
}

void note_failure(std::vector<Cause>& causes, const TaskResult& result) {
    const std::string tail =
        without_colours(std::string_view(result.error_output)
                            .substr(result.error_output.size() -
                                    std::min(result.error_output.size(), 8 * limits::cause_bytes)));
    const std::string_view printed = trim(tail);
    Cause own{result.error.substr(0, limits::cause_bytes),
              std::string(printed.substr(printed.find_last_of("\r\n") + 1, limits::cause_bytes))};
    const auto is_same = [&](const Cause& other) {
        return other.error == own.error && other.last_words == own.last_words;
    };
    auto cause = std::ranges::find_if(causes, is_same);
    if (cause == causes.end()) {
        own.key = cause_key(own.error, own.last_words);
        cause = std::ranges::find(causes, own.key, &Cause::key);
    }
    if (cause == causes.end() && causes.size() == limits::causes_per_job)
        cause = std::ranges::find(causes, own.key.kind,
                                  [](const Cause& other) { return other.key.kind; });
    if (cause == causes.end()) {
        if (causes.size() == limits::causes_per_job) return;
        cause = causes.insert(cause, std::move(own));
    }
    cause->tasks.add(only(result.task));
}

} // namespace peergrid
