#include "csv_output.hpp"

#include <algorithm>
#include <charconv>

#include <csv.h>
#include <fmt/core.h>

#include "result_output.hpp"
#include "rows/row.hpp"

namespace peergrid::cli {
namespace {

bool is_signed_number(std::string_view text) {
    double number = 0;
    return text.size() > 1 && (text[0] == '-' || text[0] == '+') &&
           std::string_view("0123456789.").contains(text[1]) &&
           std::from_chars(text.begin() + 1, text.end(), number).ptr == text.end();
}

bool is_formula(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    return first != std::string_view::npos && std::string_view("=+-@").contains(text[first]) &&
           !is_signed_number(text.substr(first));
}

// A program that prints a number ends its line, and the cell should be the number.
std::string_view without_last_newline(std::string_view text) {
    return text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
}

std::string in_quotes(std::string_view text) {
    std::string cell(csv_write(nullptr, 0, text.data(), text.size()), '\0');
    csv_write(cell.data(), cell.size(), text.data(), text.size());
    return cell;
}

// Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string csv_cell(std::string_view text) {
    std::string plain = (is_formula(text) ? "'" : "") + std::string(text);
    // Semicolons and tabs too, since some spreadsheets split there.
    return plain.find_first_of(",;\t\"\r\n") == std::string::npos ? plain : in_quotes(plain);
}

void print_output(const ResultReader& reader, Stream which, std::string_view small,
                  Terminal& terminal) {
    if (!reader.is_large(which)) {
        terminal.print(csv_cell(without_last_newline(small)));
        return;
    }
    bool is_first = true;
    bool owes_newline = false;
    reader.stream(which, [&](std::string_view bytes) {
        if (std::exchange(is_first, false)) terminal.print(is_formula(bytes) ? "\"'" : "\"");
        if (std::exchange(owes_newline, bytes.ends_with('\n'))) terminal.print("\n");
        const std::string cell = in_quotes(without_last_newline(bytes));
        terminal.print(std::string_view(cell).substr(1, cell.size() - 2));
    });
    terminal.print("\"");
}

const std::string& name_of(const Cell& cell) {
    static const std::string unnamed = "value";
    return cell.name.empty() ? unnamed : cell.name;
}

} // namespace

void CsvOutput::add_columns(const std::vector<Cell>& row) {
    for (const Cell& cell : row)
        if (positions_.try_emplace(name_of(cell), names_.size()).second)
            names_.push_back(name_of(cell));
}

std::string CsvOutput::header(bool is_function) const {
    std::string text;
    const std::string own = fmt::format(
        ",_task,_state,_attempts,_peer,_seconds,_cpu_seconds,_peak_memory,{},_stderr,_error",
        is_function ? "_value" : "_exit,_stdout");
    // A row may itself be a line of earlier results.
    for (const std::string& name : names_)
        text += csv_cell((own + ',').contains(',' + name + ',') ? "row" + name : name) + ',';
    return text + own.substr(1) + '\n';
}

void CsvOutput::print(const ResultReader& reader, const TaskResult& result,
                      Terminal& terminal) const {
    const std::vector<Cell> row = reader.row();
    std::vector<std::string_view> cells(names_.size());
    for (const Cell& cell : row) cells[positions_.at(name_of(cell))] = cell.text;
    for (const std::string_view cell : cells) terminal.print(csv_cell(cell) + ',');
    terminal.print(fmt::format("{},{},{},{},{:.6f},{:.6f},{},", result.task,
                               to_string(result.state), result.attempts,
                               result.peer == 0 ? "" : peer_name(result.peer), seconds(result.time),
                               seconds(result.cpu_time), result.peak_memory));
    if (!reader.status().is_function) {
        terminal.print((result.exit ? std::to_string(*result.exit) : "") + ',');
        print_output(reader, Stream::output, result.output, terminal);
    } else if (result.state == State::succeeded) {
        const std::string json = value_json(reader);
        terminal.print(csv_cell(json.starts_with('"') ? json_cells(json).front().text : json));
    }
    terminal.print(",");
    print_output(reader, Stream::error_output, result.error_output, terminal);
    terminal.print(',' + csv_cell(result.error) + '\n');
}

} // namespace peergrid::cli
