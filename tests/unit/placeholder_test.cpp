#include <doctest/doctest.h>
#include <peergrid/error.hpp>
#include <peergrid/work.hpp>

#include "rows/json_text.hpp"
#include "rows/shell_script.hpp"

using namespace peergrid;
using doctest::Contains;

namespace {

std::string expand(const std::string& word, const std::vector<Cell>& cells) {
    return Template(word).expand(cells, {7, 100});
}

} // namespace

TEST_CASE("parts of a path") {
    CHECK(expand("{} {.} {/} {//} {/.} {#}", {{"", "a.d/b.tar.gz"}}) ==
          "a.d/b.tar.gz a.d/b.tar b.tar.gz a.d b.tar 7");
    CHECK(expand("{.} {//} {/.}", {{"", "a.d/b"}}) == "a.d/b a.d b");
    CHECK(expand("{//}", {{"", "b"}}) == ".");
    CHECK(expand("{//}", {{"", "/b"}}) == "/");
}

TEST_CASE("modifiers apply to named columns, and {##} is padded") {
    CHECK(expand("{file.} {file/} {FILE//} {file/.} {##}", {{"file", "a/b.c"}, {"n", "1"}}) ==
          "a/b b.c a b 007");
    CHECK(expand("{No.} {No} {conc.}", {{"No.", "1.5"}, {"No", "2.5"}, {"Conc.", "3.5"}}) ==
          "1.5 2.5 3.5");
    CHECK(expand("{sepal_length} {_2theta}", {{"Sepal.Length", "1"}, {"2theta", "2"}}) == "1 2");
    CHECK(expand("{{file/.}} {{1}} x{{1}}", {{"", "x"}}) == "{file/.} {1} x{{1}}");
}

TEST_CASE("syntax that needs bash is found, and other scripts are left alone") {
    for (const auto& [script, syntax] : std::vector<std::pair<std::string, std::string>>{
             {"./work &> log", "&>"},
             {"a |& b", "|&"},
             {"if [[ -f x ]]; then :; fi", "[["},
             {"for i in {1..3}; do :; done", "{1..3}"},
             {"mkdir -p o/{a,b}", "{a,b}"},
             {"cut -d$'\\t' -f1", "$'"},
             {"cd x && source env.sh", "source"},
             {"((n > 3))", "(("},
             {"[ a == b ]", "=="},
             {"echo -e x", "echo -e"},
             {"echo \"$RANDOM\"", "$RANDOM"},
             {"diff <(a) b", "<("},
             {"echo '&>' \"[[ {a,b} $'\" # &>", ""},
             {"a && b > c 2>&1 & wait", ""},
             {"echo source x", ""},
             {"grep -E a{2,3}", ""},
             {"((a; b) | c)", ""},
             {"echo $((1 == 2)) ${a,b} $RANDOM_SEED", ""},
             {"cat <<E\n&> {a,b}\nE", ""}}) {
        INFO(script);
        CHECK(ShellScript::compile(script).bash_syntax == syntax);
    }
}

TEST_CASE("other braces stay as typed") {
    for (const char* word : {"${HOME}", "{print $1}", "a{2,3}", "{a..z}", "{", "}{", R"({"a":1})"})
        CHECK(expand(word, {{"", "x"}}) == word);
    CHECK(expand("{{word}} {{}}", {{"", "x"}}) == "{word} {}");
    CHECK(expand(R"({"a":{}})", {{"", "1"}}) == R"({"a":1})");
}

TEST_CASE("a value is not searched for placeholders") {
    CHECK(expand("{}", {{"", "{#}"}}) == "{#}");
}

TEST_CASE("columns match exactly, or else in any letter case") {
    CHECK(expand("{lr} {SEED} {batch_size}", {{"lr", "1"}, {" Seed ", "2"}, {"Batch size", "3"}}) ==
          "1 2 3");
    CHECK(expand("{a}{A}", {{"a", "1"}, {"A", "2"}}) == "12");
    CHECK_THROWS_WITH_AS(expand("{nope}", {{"lr", "1"}}),
                         Contains("unknown placeholder {nope}: the row has {lr}"), Error);
    CHECK_THROWS_WITH_AS(expand("{}", {{"a", "1"}, {"b", "2"}}), Contains("use {a}, {b}"), Error);
    CHECK_THROWS_WITH_AS(expand("{}", {}), Contains("needs a row"), Error);
}

TEST_CASE("JSON values arrive as typed") {
    const auto cells = json_cells(
        R"({"a": 1.50, "b": "007", "c": [1e3, {"d": "x:"}, []], "e": null, "f": 123456789012345678901234})");
    CHECK(expand("{a} {b} {c} {e} {f}", cells) ==
          R"(1.50 007 [1e3,{"d":"x:"},[]] null 123456789012345678901234)");
    CHECK(expand("{}", json_cells(R"("plain")")) == "plain");
    CHECK_THROWS_WITH_AS(std::ignore = json_cells(std::string(100000, '[')),
                         Contains("nests deeper"), Error);
}

TEST_CASE("a quoted here-document cannot take a placeholder") {
    CHECK_THROWS_WITH_AS(std::ignore = ShellScript::compile("cat <<'E'\n{}\nE\n"),
                         Contains("here-document"), Error);
}

TEST_CASE("ranges") {
    const rows::Range padded = rows::Range::parse("001..300");
    CHECK(std::tuple(padded.first, padded.last, padded.width) == std::tuple(1, 300, 3));
    CHECK(rows::Range::parse("-5..0").width == 0);
    for (const char* bad : {"5", "1..", "a..b", "1...3", "9..2", "1..99999999999999999999"})
        CHECK_THROWS_AS(rows::Range::parse(bad), Error);
}

TEST_CASE("what is and is not UTF-8") {
    CHECK(is_utf8("na\xC3\xAFve \xF0\x9F\x98\x80"));
    for (const char* bad : {"\xFF", "\xC3", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80"})
        CHECK_FALSE(is_utf8(bad));
}
