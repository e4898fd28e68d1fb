// Names, sites, subnets and sensors.
#include <doctest/doctest.h>

#include "core/group.hpp"
#include "machine/sensors.hpp"

using namespace peergrid;
using namespace std::chrono_literals;

TEST_CASE("sites are near by whole levels") {
    CHECK(nearness("eu/paris", "eu/paris/lab") == 2);
    CHECK(nearness("eu/paris", "eu/par") == 1);
    CHECK(nearness("eu", "europe") == 0);
    CHECK(nearness("", "") == 0);
    CHECK(lies_within("eu/paris", ""));
    CHECK(!lies_within("eu", "eu/paris"));
    CHECK(parse_site("/eu//paris/") == "eu/paris");
    CHECK_THROWS(std::ignore = parse_site("a/b/c/d/e/f/g/h/i"));
}

TEST_CASE("a subnet is a /24, or a /64") {
    CHECK(share_subnet("10.0.1.5", "10.0.1.200:7418"));
    CHECK(!share_subnet("10.0.1.5", "10.0.11.5:7418"));
    CHECK(share_subnet("fd00:1::5", "[fd00:1:0:0:9::1]:7418"));
    CHECK(!share_subnet("node1", "node1:7418"));
}

TEST_CASE("a group's key never changes") {
    CHECK(stable_hash("main") == 0xb1375cb6f94d9218);
}

TEST_CASE("sensors read the load, the free memory and the rate of retransmissions") {
    const TempFolder root;
    Sensors sensors(root.path());
    CHECK(sensors.read({}) == Readings{});

    make_folders(root.path() / "proc/net");
    write_file(root.path() / "proc/loadavg", "1.25 0.50 0.10 2/345 6789\n");
    write_file(root.path() / "proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:    2048 kB\n");
    write_file(root.path() / "proc/net/snmp",
               "Ip: Forwarding\nIp: 1\nTcp: OutSegs RetransSegs InErrs\nTcp: 900 30 1\n");
    CHECK(sensors.read(Time(2s)) ==
          Readings{.load = 1.25F, .free_memory = 2 << 20, .retransmissions = 15});

    write_file(root.path() / "proc/cpuinfo", "processor\t: 0\nmodel name\t: Abacus 3000\n");
    Member self;
    describe_machine(self, root.path());
    CHECK(self.processor == "Abacus 3000");
    CHECK(self.os.starts_with("Linux "));
    CHECK(self.speed > 0);
}
