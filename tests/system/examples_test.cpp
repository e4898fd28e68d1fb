#include "../support/checks.hpp"

using namespace peergrid;
using namespace peergrid::harness;

TEST_CASE_FIXTURE(TestGrid, "render puts every tile in its place") {
    constexpr std::size_t width = 200;
    constexpr std::size_t height = 150;
    check_prints(shell("render alone.ppm 200 150"), "");
    start_ups(2);
    check_prints(shell("render picture.ppm 200 150"), "");
    const std::string file = read_file(path("picture.ppm"), 1 << 20);
    CHECK(file == read_file(path("alone.ppm"), 1 << 20));
    const std::string header = "P6\n200 150\n255\n";
    REQUIRE(file.starts_with(header));
    REQUIRE(file.size() == header.size() + 3 * width * height);

    // The set is its own mirror image, across tiles that are not; and it covers an area of 1.51.
    const auto row = [&](std::size_t y) {
        return file.substr(header.size() + 3 * width * y, 3 * width);
    };
    double area = 0;
    for (std::size_t y = 0; y < height; ++y) {
        CHECK(row(y) == row(height - 1 - y));
        for (std::size_t x = 0; x < width; ++x)
            if (row(y).substr(3 * x, 3) == std::string(3, '\0')) area += std::pow(3.2 / width, 2);
    }
    CHECK(area == doctest::Approx(1.51).epsilon(0.02));
}

TEST_CASE_FIXTURE(TestGrid, "monte_carlo gives the same digits for a seed, wherever it runs") {
    const std::string alone = shell("monte_carlo 7 20").out;
    CHECK(std::abs(std::stod(alone) - std::numbers::pi) < 0.002);
    start_ups(3, {"--cpus", "1"});
    check_prints(shell("monte_carlo 7 20"), alone);
    CHECK(shell("monte_carlo 8 20").out != alone);
    CHECK(json({"jobs"}).size() == 2);
}

TEST_CASE_FIXTURE(TestGrid, "sweep makes a table with what the script prints for each row") {
    start_ups(2);
    const Ended table = shell(SOURCE_DIR "/examples/sweep/run");
    const Words lines = lines_of(table.out);
    REQUIRE_MESSAGE(lines.size() == 16, table.err);
    CHECK(lines[0].starts_with("lr,seed,"));
    CHECK(lines[7].starts_with("0.03,2,"));
    CHECK(contains(
        lines[7],
        ',' + lines_of(shell(SOURCE_DIR "/examples/sweep/train.py --lr 0.03 --seed 2").out).at(0) +
            ','));
}

TEST_CASE_FIXTURE(TestGrid, "stages counts words across files") {
    start_ups(2);
    write("texts/it's one.txt", "The cat, the dog.\n");
    write("texts/two.txt", "A dog and THE end");
    check_prints(shell(SOURCE_DIR "/examples/stages/run texts/*"),
                 "3 the\n2 dog\n1 a\n1 and\n1 cat\n1 end\n");
}
