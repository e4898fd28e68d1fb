#include "bench.hpp"

#include "os/process.hpp"

namespace peergrid::bench {

double time_of(const std::function<void()>& work) {
    const auto began = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

double median_of(unsigned runs, const std::function<double()>& measure) {
    std::vector<double> values(runs);
    std::ranges::generate(values, measure);
    return median(std::move(values));
}

void check(bool holds, const std::string& what) {
    if (!holds) throw std::runtime_error("wrong result: " + what);
}

std::string numbers(unsigned count) {
    std::string text;
    for (unsigned number = 1; number <= count; ++number) text += std::to_string(number) + '\n';
    return text;
}

Measured measure(const TestGrid& grid, const Words& arguments, int exit) {
    const std::string peak = grid.path("peak");
    std::optional<Child> command;
    const double seconds = time_of([&] {
        command.emplace(
            Words{"env", "-C", grid.path(""), "/usr/bin/time", "-qf", "%M", "-o", peak, program} +
                arguments,
            grid.env());
        ends_within(process_handle(command->pid()), 1000s);
    });
    Ended ended = command->wait(0s);
    check(ended.exit == exit, arguments.at(0) + ": " + ended.err.substr(0, 1000));
    return {std::move(ended), seconds, std::stod(read_file(peak, 100)) * 1024 / 1e6};
}

JobHandle submit_calls(const Grid& grid, std::int64_t count) {
    return grid.submit(Function{test_library, "identity"}, {rows::Range{1, count}});
}

double tasks_a_second(const TestGrid& grid, unsigned count, const Words& work, unsigned runs) {
    const std::string expected = numbers(count);
    const std::string rows = grid.write("rows.jsonl", expected);
    return count / median_of(runs, [&] {
               Ended ended;
               const double seconds = time_of(
                   [&] { ended = grid.run(Words{"submit", "--wait", "--rows", rows} + work); });
               check(ended.exit == 0 && ended.out == expected, ended.err);
               check(grid.json({"status", lines_of(ended.err).at(0)}).at("copies") == 2,
                     "two copies");
               return seconds;
           });
}

void report(const std::string& work, const std::string& figure, const std::string& goal,
            std::optional<bool> met) {
    fmt::print("{:<52} {:>14}  {}{}\n", work, figure, goal,
               !met   ? ""
               : *met ? ": met"
                      : ": NOT MET");
    std::ignore = std::fflush(stdout);
}

void report_ms(const std::string& work, double seconds, int goal_ms) {
    report(work, fmt::format("{:.0f} ms", 1000 * seconds), fmt::format("goal {} ms", goal_ms),
           1000 * seconds <= goal_ms);
}

double rival(const std::string& name, const std::string& workload) {
    return median_of(3, [&] {
        const Ended ended =
            Child({SOURCE_DIR "/tests/bench/rivals/measure", name, workload}, environment())
                .wait(1000s);
        check(ended.exit == 0, name + ": " + ended.err);
        return nlohmann::json::parse(ended.out).at("value").get<double>();
    });
}

} // namespace peergrid::bench
