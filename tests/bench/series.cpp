#include "series.hpp"

#include "os/process.hpp"

namespace peergrid::bench {

void Trial::time(const std::string& step, const std::function<void()>& work) {
    steps.emplace_back(step, time_of(work));
}

std::string Trial::time(const std::string& step, const Words& arguments, int exit) {
    Measured ended = measure(*this, arguments, exit);
    steps.emplace_back(step, ended.seconds);
    largest = std::max(largest, ended.megabytes);
    return std::move(ended.out);
}

void Trial::time_dashboard(const std::string& step,
                           const std::function<void(const Dashboard&)>& use) {
    const Dashboard dashboard(*this);
    time(step, [&] { use(dashboard); });
    largest = std::max(largest, megabytes(dashboard.process->pid(), "VmHWM"));
}

void Trial::time_views() {
    time("the API reads all, with rows", [&] {
        ResultReader reader = connect().job("last").read({.rows = true});
        std::uint64_t tasks = 0;
        while (reader.next() != nullptr) tasks += reader.row().empty() ? 0U : 1U;
        check(tasks == reader.status().tasks.total, "all tasks");
    });
    time_dashboard("the dashboard's view of it", [](const Dashboard& dashboard) {
        while (dashboard.api("job?id=last").at("gathered") < 1) {
        }
        check(!dashboard.api("tasks?id=last&task=1").at("tasks").empty(), "its tasks");
        check(dashboard.api("tasks?id=last&task=1&only=failed").contains("tasks"), "its failures");
        check(dashboard.api("task?id=last&task=1").at("task") == 1, "its first task");
    });
}

void Trial::weigh_peers() {
    for (const auto& peer : peers())
        if (!peer.process->has_ended())
            largest = std::max(largest, megabytes(peer.process->pid(), "VmHWM"));
}

void series(const std::string& title, const std::vector<unsigned>& sizes,
            const std::function<void(Trial&)>& run) {
    if (!contains(title, environment_variable("PEERGRID_ONLY"))) return;
    Words lines;
    const auto add = [&](std::size_t line, const std::string& name, const std::string& cell) {
        if (line == lines.size()) lines.push_back(fmt::format("{:<44}", name));
        lines.at(line) += fmt::format("{:>12}", cell);
    };
    for (const unsigned size : sizes) {
        Trial trial;
        trial.size = size;
        trial.start_seven();
        run(trial);
        trial.weigh_peers();
        std::size_t line = 0;
        add(line++, title, std::to_string(size));
        for (const auto& [step, seconds] : trial.steps)
            add(line++, "  " + step, fmt::format("{:.3f} s", seconds));
        add(line, "  the largest process", fmt::format("{:.0f} MB", trial.largest));
    }
    for (const std::string& line : lines) fmt::print("{}\n", line);
    std::ignore = std::fflush(stdout);
}

} // namespace peergrid::bench
