// The statistics of `sim report`.
#include "sim/study/findings.hpp"

#include <doctest/doctest.h>

using namespace peergrid::sim;
using enum Claim::Verdict;

TEST_CASE("an interval is by Student's t") {
    Values values(10, 1.0);
    values.resize(20, 3.0);
    // The deviation is sqrt(20/19), and t is 2.093 for 19 degrees.
    CHECK(Estimate::of(values).margin == doctest::Approx(0.4802).epsilon(0.001));
    CHECK(Estimate::of(values).text() == "2.00 ± 0.48");
}

TEST_CASE("claims are judged grid by grid, and noise decides nothing") {
    CHECK(is_less("", {1, 10, 100}, {2, 11, 101.1}).verdict == shown);
    CHECK(is_less("", {2, 11, 101.1}, {1, 10, 100}).verdict == contradicted);
    CHECK(is_less("", {1, 10, 100}, {9, 3, 104}).verdict == undecided);
    CHECK(is_less("", {0, 0}, {0, 0}).verdict == undecided);
    CHECK(grows_as_log("", {"", {{10, {1, 1.1, 1}}, {1000, {3, 3.1, 3.2}}}}).verdict == shown);
    CHECK(grows_as_log("", {"", {{10, {1, 1.1, 1}}, {1000, {10, 11, 10.5}}}}).verdict ==
          contradicted);
}
