// Tables, written as other programs write them, read back cell for cell.
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <peergrid/error.hpp>

#include "rows/table_reader.hpp"

using namespace peergrid;
using doctest::Contains;
using Table = std::vector<TableReader::Record>;

namespace {

// With its header first. `named_column` is the one that the job's placeholder names.
Table read_table(std::string_view text, char separator, const std::string& named_column = "c0") {
    const Fd file = memory_file("table");
    write_all(file.get(), text);
    TableReader reader(
        fmt::format("/proc/self/fd/{}", file.get()), [] {}, separator,
        [&](std::string_view name) { return name == named_column; });
    Table table{reader.header()};
    while (const TableReader::Record* record = reader.next()) table.push_back(*record);
    return table;
}

struct Writer {
    char separator;
    std::string_view line_ending;
    bool quotes_all;
    bool has_byte_order_mark;

    [[nodiscard]] std::string format_cell(const std::string& cell, bool is_alone) const {
        if (!quotes_all &&
            cell.find_first_of(std::string("\"\r\n") + separator) == std::string::npos &&
            !(is_alone && cell.empty()))
            return cell;
        std::string quoted = "\"";
        for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
        return quoted + '"';
    }

    [[nodiscard]] std::string format_table(const Table& table) const {
        std::string text = has_byte_order_mark ? "\xEF\xBB\xBF" : "";
        for (const auto& row : table)
            for (const std::string& cell : row)
                text +=
                    format_cell(cell, row.size() == 1) +
                    (&cell == &row.back() ? std::string(line_ending) : std::string(1, separator));
        return text;
    }
};

Table draw_table(std::mt19937& random) {
    const std::vector<std::string> pieces{"a",  "b c", "007", "1,5",  "\"", "\"\"", ",",
                                          ";",  "\t",  "\n",  "\r\n", "\r", " ",    "'",
                                          "\\", "é",   "{}",  "# ",   "=",  "-",    "NaN"};
    Table table(2 + random() % 12, TableReader::Record(1 + random() % 4));
    for (std::size_t column = 0; column < table[0].size(); ++column)
        table[0][column] = fmt::format("c{}", column);
    for (auto row = table.begin() + 1; row != table.end(); ++row) {
        for (std::string& cell : *row)
            for (auto count = random() % 5; count > 0; --count)
                cell += pieces[random() % pieces.size()];
        // A row without any value is no task.
        if (std::ranges::all_of(*row, [](const std::string& cell) {
                return cell.find_first_not_of(" \t") == std::string::npos;
            }))
            row->back() += 'x';
    }
    return table;
}

} // namespace

TEST_CASE("tables as Python's csv module and spreadsheets write them read back exactly") {
    constexpr unsigned seed_count = 20'000;
    unsigned ambiguous_count = 0;
    for (unsigned seed = 1; seed <= seed_count; ++seed) {
        std::mt19937 random(seed);
        const Table table = draw_table(random);
        // One column does not show that its separator is a semicolon.
        const Writer writer{std::string_view(",\t;")[random() % (table[0].size() > 1 ? 3 : 2)],
                            std::array{"\r\n", "\n", "\r"}[random() % 3], random() % 4 == 0,
                            random() % 4 == 0};
        const std::string text = writer.format_table(table);
        INFO("seed ", seed, ": ", text);
        try {
            REQUIRE((read_table(text, writer.separator == '\t' ? '\t' : ',') == table));
        } catch (const Error& error) {
            // The same bytes are also a TSV without quoting.
            INFO(std::string(error.what()));
            REQUIRE(
                std::string_view(error.what()).contains("could enclose one cell of several lines"));
            REQUIRE(
                (read_table("sep=\t\n" + Writer{'\t', "\n"}.format_table(table), '\t') == table));
            ++ambiguous_count;
        }
    }
    CHECK(ambiguous_count < seed_count / 100);
}

TEST_CASE("a TSV without quoting keeps its quotes") {
    const Table table{{"c0"}, {"\"Hello\" she said"}, {"plain"}, {"he said \"bye\""}, {"last"}};
    std::string text;
    for (const auto& row : table) text += row[0] + '\n';
    CHECK((read_table(text, '\t') == table));
    CHECK_THROWS_WITH_AS(read_table(text, ','),
                         Contains("line 2: a cell goes on after its closing quote"), Error);
    CHECK((read_table("c0\tc1\n\"a\t1\nb\t2\n", '\t') ==
           Table{{"c0", "c1"}, {"\"a", "1"}, {"b", "2"}}));
    CHECK((read_table("c0\tc1\n\"a\"\t5\" disk\n", '\t').at(1) ==
           TableReader::Record{"\"a\"", "5\" disk"}));
    CHECK(
        (read_table("c0,c1\n\"a\",5\" disk\n", ',').at(1) == TableReader::Record{"a", "5\" disk"}));
}

TEST_CASE("quotes that could merge rows of a TSV are refused, however late they come") {
    std::string text = "c0\tc1\n";
    for (const std::size_t row_count : {0U, 400'000U}) {
        for (std::size_t row = 0; row < row_count; ++row) text += "a\tb\n";
        CHECK_THROWS_WITH_AS(
            read_table(text + "x\t\"\ny\t\"\n", '\t'),
            Contains(fmt::format("line {}: the quotes here", row_count + 2).c_str()), Error);
        CHECK(read_table(text + "\"x\" y\tz\n", '\t').back().at(0) == "\"x\" y");
        CHECK(read_table(text + "\"x\"\"y\"\tz\n", '\t').back().at(0) == "x\"y");
    }
}

TEST_CASE("the header of pandas has an empty name, and its empty value is a row") {
    CHECK((read_table(",path\ns1,a.txt\n", ',') == Table{{"column1", "path"}, {"s1", "a.txt"}}));
    CHECK((read_table("c0\n1\n\"\"\n\n2\n", ',') == Table{{"c0"}, {"1"}, {""}, {"2"}}));
}

TEST_CASE("a placeholder tells a title from the header of one column") {
    const std::string text = "Sample ID\ncontrol\n1\n2\n";
    CHECK(read_table(text, ',', "Sample ID").size() == 4);
    CHECK(read_table(text, ',', "control").size() == 3);
    CHECK_THROWS_WITH_AS(read_table(text, ',', ""), Contains("could be the header below a title"),
                         Error);
    CHECK(read_table("file\na\nname\nc\n", ',', "name").at(0).at(0) == "file");
    for (const char* doubtful :
         {"# name\nalice\nbob\n", "sample name\nx;y\nu;v\n", "full name\nSmith, J\nDoe, K\n"})
        CHECK_THROWS_WITH_AS(read_table(doubtful, ',', "none"),
                             Contains("could be the header below a title"), Error);
    CHECK(read_table("My runs\n\"\"\nname\nx\n", ',', "name").size() == 2);
    CHECK(read_table("# of reads\nmany\nfew\n", ',', "# of reads").size() == 3);
    CHECK((read_table("c0\nx\na;b\n", ',', "none") == Table{{"c0"}, {"x"}, {"a;b"}}));
}
