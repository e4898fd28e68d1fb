#include "machine/sensors.hpp"

#include <algorithm>
#include <fstream>

#include <sys/utsname.h>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

// The rest of each line that begins with `label`, without the colon that may follow it.
std::vector<std::string> lines_after(const fs::path& file, std::string_view label) {
    std::vector<std::string> rests;
    std::ifstream stream(file);
    for (std::string line; rests.size() < 2 && std::getline(stream, line);)
        if (line.starts_with(label))
            rests.emplace_back(trim(std::string_view(line).substr(
                std::min(line.find_first_not_of(" \t:", label.size()), line.size()))));
    return rests;
}

std::string first_after(const fs::path& file, std::string_view label) {
    const std::vector<std::string> rests = lines_after(file, label);
    return rests.empty() ? "" : rests.front().substr(0, limits::name_bytes);
}

double number(const std::string& text) {
    return std::strtod(text.c_str(), nullptr);
}

// A line of names, and then one of values.
double retransmitted_segments(const fs::path& snmp) {
    const std::vector<std::string> lines = lines_after(snmp, "Tcp:");
    if (lines.size() < 2) return 0;
    const std::vector<std::string> names = split(lines[0], ' ');
    const std::vector<std::string> values = split(lines[1], ' ');
    const auto column =
        static_cast<std::size_t>(std::ranges::find(names, "RetransSegs") - names.begin());
    return column < values.size() ? number(values[column]) : 0;
}

// Each operation waits for the one before. The best of a few short runs is one that nothing
// interrupted.
std::uint32_t measure_speed() {
    constexpr std::int64_t rounds = 100'000;
    constexpr std::int64_t operations_per_round = 8;
    auto best = std::chrono::nanoseconds::max();
    volatile std::uint64_t kept = 1;
    for (int run = 0; run < 4; ++run) {
        const auto began = std::chrono::steady_clock::now();
        std::uint64_t bits = kept;
        for (std::int64_t round = 0; round < rounds; ++round) bits = scramble(bits);
        kept = bits;
        best = std::min<std::chrono::nanoseconds>(best, std::chrono::steady_clock::now() - began);
    }
    return static_cast<std::uint32_t>(rounds * operations_per_round * 1000 / (best.count() + 1));
}

} // namespace

void describe_machine(Member& self, const fs::path& root) {
    self.processor = first_after(root / "proc/cpuinfo", "model name");
    std::string name = first_after(root / "etc/os-release", "PRETTY_NAME=");
    std::erase(name, '"');
    utsname kernel{};
    uname(&kernel);
    self.os = (name.empty() ? "" : name + ", ") + kernel.sysname + ' ' + kernel.release;
    self.speed = measure_speed();
}

Readings Sensors::read(Time now) {
    Readings readings{.load = static_cast<float>(number(first_after(root_ / "proc/loadavg", ""))),
                      .free_memory = limits::KiB * static_cast<std::uint64_t>(number(first_after(
                                                       root_ / "proc/meminfo", "MemAvailable")))};
    const double total = retransmitted_segments(root_ / "proc/net/snmp");
    if (const auto before = std::exchange(retransmitted_, std::pair(now, total));
        before && now > before->first)
        readings.retransmissions =
            static_cast<float>(std::max(0.0, total - before->second) /
                               std::chrono::duration<double>(now - before->first).count());
    return readings;
}

} // namespace peergrid
