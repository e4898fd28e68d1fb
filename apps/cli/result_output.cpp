#include "result_output.hpp"

#include <fmt/core.h>

#include "core/hash.hpp"
#include "rows/json_text.hpp"
#include "json/reports.hpp"

namespace peergrid::cli {
namespace {

// Passes on a stream in pieces that end where `whole` says that they may.
void stream_whole(const ResultReader& reader, Stream which, std::size_t (*whole)(std::string_view),
                  const ByteSink& sink) {
    std::string rest;
    reader.stream(which, [&](std::string_view bytes) {
        const std::size_t size = whole(rest.append(bytes));
        sink(std::string_view(rest).substr(0, size));
        rest.erase(0, size);
    });
    sink(rest);
}

// Up to the start of the last character, which may be cut.
std::size_t whole_characters(std::string_view bytes) {
    for (std::size_t back = 1; back <= std::min<std::size_t>(4, bytes.size()); ++back)
        if ((bytes[bytes.size() - back] & 0xC0) != 0x80) return bytes.size() - back;
    return bytes.size();
}

std::size_t whole_triples(std::string_view bytes) {
    return bytes.size() / 3 * 3;
}

// JSON has only text, so other bytes go under another name. A large output is read twice for that.
void print_bytes_field(std::string_view name, const ResultReader& reader, Stream which,
                       std::string_view small, Terminal& terminal) {
    if (!reader.is_large(which)) {
        terminal.print(is_utf8(small)
                           ? fmt::format(R"("{}":{},)", name, json_string(small))
                           : fmt::format(R"("{}_base64":"{}",)", name, to_base64(small)));
        return;
    }
    bool is_text = true;
    stream_whole(reader, which, whole_characters,
                 [&](std::string_view bytes) { is_text = is_text && is_utf8(bytes); });
    terminal.print(fmt::format(R"("{}{}":")", name, is_text ? "" : "_base64"));
    stream_whole(
        reader, which, is_text ? whole_characters : whole_triples, [&](std::string_view bytes) {
            const std::string quoted = is_text ? json_string(bytes) : '"' + to_base64(bytes) + '"';
            terminal.print(std::string_view(quoted).substr(1, quoted.size() - 2));
        });
    terminal.print("\",");
}

} // namespace

std::string value_json(const ResultReader& reader) {
    std::string cbor;
    reader.stream(Stream::output, [&](std::string_view bytes) { cbor += bytes; });
    return cbor_to_json(cbor);
}

void print_plain(const ResultReader& reader, const TaskResult& result, Terminal& terminal) {
    if (!reader.status().is_function)
        reader.stream(Stream::output, [&](std::string_view bytes) { terminal.print(bytes); });
    else if (result.state == State::succeeded)
        terminal.print(value_json(reader) + '\n');
}

void print_error_output(const ResultReader& reader, Terminal& terminal) {
    reader.stream(Stream::error_output,
                  [&](std::string_view bytes) { terminal.print_error(bytes); });
}

void print_json(const ResultReader& reader, const TaskResult& result, Terminal& terminal) {
    terminal.print(fmt::format(
        R"({{"task":{},"row":{},"state":"{}","attempts":{},"peer":{},"seconds":{:.6f},"cpu_seconds":{:.6f},"peak_memory":{},)",
        result.task, reader.row_json(), to_string(result.state), result.attempts,
        peer_or_null(result.peer), seconds(result.time), seconds(result.cpu_time),
        result.peak_memory));
    if (reader.status().is_function) {
        terminal.print(fmt::format(R"("value":{},)",
                                   result.state == State::succeeded ? value_json(reader) : "null"));
    } else {
        terminal.print(
            fmt::format(R"("exit":{},)", result.exit ? std::to_string(*result.exit) : "null"));
        print_bytes_field("stdout", reader, Stream::output, result.output, terminal);
    }
    print_bytes_field("stderr", reader, Stream::error_output, result.error_output, terminal);
    terminal.print(
        fmt::format("\"error\":{}}}\n", result.error.empty() ? "null" : json_string(result.error)));
}

} // namespace peergrid::cli
