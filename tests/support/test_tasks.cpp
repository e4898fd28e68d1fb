#include "test_tasks.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <unistd.h>

namespace test_tasks {

std::int64_t identity(std::int64_t value) {
    return value;
}
PEERGRID_TASK(identity);

double same_double(double value) {
    return value;
}
PEERGRID_TASK(same_double);

peergrid::Bytes reversed(peergrid::Bytes bytes) {
    std::ranges::reverse(bytes);
    return bytes;
}
PEERGRID_TASK(reversed);

nlohmann::json echo(const nlohmann::json& row) {
    return row;
}
PEERGRID_TASK(echo);

std::string misbehave(const std::string& how) {
    if (how == "abort") {
        std::ignore = std::fputs("last words\n", stderr);
        std::abort();
    }
    if (how == "throw") throw std::runtime_error("thrown on purpose");
    if (how == "exit") _exit(3);
    if (how == "print") std::puts("printed");
    if (how == "hang") {
        std::puts("hanging");
        sleep(600);
    }
    if (how == "spin")
        for (const std::clock_t began = std::clock(); std::clock() - began < CLOCKS_PER_SEC / 10;) {
        }
    if (how == "swell")
        return std::to_string(std::ranges::count(std::string(1 << 30, 'x'), how[0]));
    if (how != "fork") return how;
    const pid_t child = fork();
    if (child == 0) {
        setsid();
        _exit(static_cast<int>(sleep(600)));
    }
    return std::to_string(child);
}
PEERGRID_TASK(misbehave);

std::string variable(const std::string& name) {
    usleep(20'000);
    return std::getenv(name.c_str());
}
PEERGRID_TASK(variable);

int count_calls(int /*ignored*/) {
    static int calls = 0;
    return ++calls;
}
PEERGRID_TASK(count_calls);

} // namespace test_tasks
