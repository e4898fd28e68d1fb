// Sizes, times, `--where` and packing.
#include <doctest/doctest.h>
#include <peergrid/error.hpp>

#include "core/units.hpp"
#include "core/where.hpp"

using namespace peergrid;
using namespace std::chrono_literals;

TEST_CASE("sizes are binary, in any spelling, and need their unit") {
    for (const char* size : {"1.5G", "1.5g", "1.5GB", "1.5GiB", "1536M", "1610612736"})
        CHECK(parse_size("--memory", size) == 1'610'612'736);
    for (const char* size :
         {"", "G", "-1G", "0", "100", "1X", "1G2", "1e3M", "infG", "9999P", "1,5G"})
        CHECK_THROWS_WITH_AS(std::ignore = parse_size("--memory", size),
                             doctest::Contains("--memory"), Error);
}

TEST_CASE("times need their unit") {
    CHECK(parse_time("-t", "90s") == 90s);
    CHECK(parse_time("-t", "1h30m") == 90min);
    CHECK(parse_time("-t", "0.25S") == 250ms);
    for (const char* time : {"", "90", "1:30", "s", "-5s", "0s", "5y", "1h30", "99999d", "nans"})
        CHECK_THROWS_AS(std::ignore = parse_time("-t", time), Error);
    CHECK(format_time(90min) == "1h30m");
    CHECK(format_time(9960ms) == "10s");
}

TEST_CASE("--where") {
    const Member member{.host = "node7",
                        .offer = {8, std::uint64_t{64} << 30, 0, {{"seats", 2}}},
                        .labels = {{"gpu", "a100"}, {"version", "1.10"}, {"scratch", "2T"}}};
    for (const char* text :
         {"", "gpu", "gpu=a100", " gpu == h100 | a100 , cpus>4", "memory>=64G", "gpus=0", "seats<3",
          "host!=node8", "rack!=1", "scratch>500G", "version=1.10"})
        CHECK_MESSAGE(Where(text).matches(member), std::string(text));
    for (const char* text : {"gpus", "rack", "gpu=A100", "gpu!=h100|a100", "memory>64G",
                             "cpus>4,cpus<8", "version=1.1", "gpu>1", "rack<1"})
        CHECK_FALSE_MESSAGE(Where(text).matches(member), std::string(text));
    for (const char* text : {" ", "=1", "cpus>", "cpus>many", "memory=lots", "a=1,", "a=1 && b=2",
                             "a=1 and b=2", "a~b", "cpus=>4", "cpus>1|2", "gpu='a100'"})
        CHECK_THROWS_AS_MESSAGE(Where{text}, Error, std::string(text));
}

TEST_CASE("a task that does not fit reserves only up to what it is short of") {
    const Resources gpu_task{.cpus = 2, .gpus = 1};
    Room room({.cpus = 4, .gpus = 1});
    room.take(gpu_task);
    room.reserve(gpu_task);
    CHECK(room.fits({.cpus = 2}));

    room = Room({.cpus = 4, .gpus = 1});
    room.take({.cpus = 3});
    room.reserve(gpu_task);
    CHECK(room.cpus() == 0);
    CHECK_FALSE(room.is_overbooked());
    CHECK_FALSE(Room({.cpus = 4}).fits({.cpus = 1, .named = {{"seats", 1}}}));
}
