#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/limits.hpp"
#include "home/home.hpp"

using namespace peergrid;

TEST_CASE(
    "old news does not cost a home the addresses that others wrote, and old ones go in time") {
    const TempFolder home;
    setenv("PEERGRID_HOME", home.path().c_str(), 1);
    const Ticket ticket = Ticket::draw();
    const auto holder_at = [](int port) {
        return std::vector<Sighting>{
            {.member = {.addresses = {fmt::format("127.0.0.1:{}", port)}}}};
    };
    AddressBook sleeper(ticket);
    AddressBook(ticket).learn(holder_at(2), {});
    sleeper.learn(holder_at(1), {});
    CHECK(AddressBook(ticket).addresses() == std::vector<Address>{"127.0.0.1:1", "127.0.0.1:2"});
    for (int port = 100; port < 200; ++port) sleeper.learn(holder_at(port), {});
    const std::vector<Address> latest = AddressBook(ticket).addresses();
    CHECK(latest.size() == 1 + limits::ticket_addresses);
    CHECK(latest.back() == "127.0.0.1:199");
    unsetenv("PEERGRID_HOME");
}
