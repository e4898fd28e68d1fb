#include "harness/test_grid.hpp"

#include <csignal>
#include <thread>

#include <fmt/core.h>

namespace peergrid::harness {

std::string TestGrid::write(const std::string& name, const std::string& contents) const {
    make_folders(path(name).parent_path());
    write_file(path(name), contents, {.sync = false, .mode = 0700});
    return path(name);
}

Words TestGrid::env() const {
    return {"PEERGRID_HOME=" + path("home").native(), "HOME=" + path("").native(),
            "TMPDIR=" + path("").native()};
}

std::unique_ptr<Child> TestGrid::launch(const Words& arguments, const std::string& input) const {
    const fs::path here = fs::current_path();
    fs::current_path(scratch_.path());
    auto child = std::make_unique<Child>(Words{program} + arguments, env(), input);
    fs::current_path(here);
    return child;
}

Ended TestGrid::run(const Words& arguments, const std::string& input) const {
    return launch(arguments, input)->wait(120s);
}

Ended TestGrid::shell(const std::string& script) const {
    return Child({"sh", "-ec", "cd \"$HOME\"; PATH=" BUILD_DIR "/bin:$PATH; " + script}, env())
        .wait(600s);
}

std::string TestGrid::submit(const Words& job, const std::string& input) const {
    const Ended ended = run(Words{"submit"} + job, input);
    if (ended.exit != 0) throw std::runtime_error("submit failed: " + ended.err);
    return lines_of(ended.out).at(0);
}

nlohmann::json TestGrid::json(const Words& arguments) const {
    const Ended ended = run(arguments + Words{"--json"});
    if (ended.out.empty()) throw std::runtime_error(arguments.front() + " failed: " + ended.err);
    return nlohmann::json::parse(ended.out);
}

std::vector<nlohmann::json> TestGrid::results(const std::string& job) const {
    std::vector<nlohmann::json> tasks;
    for (const std::string& line : lines_of(run({"results", job, "--json"}).out))
        tasks.push_back(nlohmann::json::parse(line));
    return tasks;
}

Child& TestGrid::start(const std::string& name, const Words& arguments, const Words& wrapper) {
    peers_.remove_if([&](const Peer& peer) { return peer.name == name; });
    Words options{"--dir", path(name)};
    // A second `up` on one machine starts only if it states its cpus.
    bool is_exclusive = arguments.front() == "up" && !std::ranges::contains(arguments, "--cpus") &&
                        !read_setting(path(name) / "peer.json").contains("\"cpus\"");
    if (is_exclusive &&
        std::ranges::any_of(peers_, [](const Peer& peer) { return !peer.process->has_ended(); })) {
        options.append_range(Words{"--cpus", std::to_string(std::thread::hardware_concurrency())});
        is_exclusive = false;
    }
    peers_.push_back(
        {name, std::make_unique<Child>(wrapper + Words{program} + arguments + options, env())});
    Child& process = *peers_.back().process;
    // It logs only after it has registered, and then no later peer can count as the first.
    if (is_exclusive && !eventually([&] { return process.has_ended() || !process.err().empty(); }))
        throw std::runtime_error(name + " did not start");
    return process;
}

// Each founder takes a port of its own, so that grids of tests that run at once never meet.
void TestGrid::start_seven(const Words& worker_options) {
    const Words any_port{"--listen", "127.0.0.1:0"};
    start("monitor", Words{"monitor"} + any_port);
    for (const char* name : {"scheduler-1", "scheduler-2"})
        start(name, Words{"scheduler"} + any_port);
    for (const char* name : {"cache-1", "cache-2"}) start(name, Words{"cache"} + any_port);
    await_peers(5);
    for (const char* name : {"worker-1", "worker-2"})
        start(name, Words{"worker", "--cpus", "1"} + any_port + worker_options);
    await_peers(7);
}

void TestGrid::start_ups(unsigned count, const Words& options) {
    for (unsigned number = 1; number <= count; ++number) {
        start(fmt::format("up-{}", number), Words{"up", "--listen", "127.0.0.1:0"} + options);
        await_peers(number);
    }
    for (const char* role : {"scheduler", "cache", "monitor"})
        if (!eventually([&] { return playing(role).size() >= std::min(count, 2U); }))
            throw std::runtime_error(fmt::format("too few became a {}", role));
}

void TestGrid::start_on_small_disk(const std::string& name, const Words& arguments) {
    make_folders(path(name));
    start(name, arguments,
          {"unshare", "-rm", "sh", "-c",
           "mount -t tmpfs -o size=10m,mode=700 none \"$0\" && exec \"$@\"", path(name)});
}

void TestGrid::await_peers(std::size_t alive) const {
    std::string last;
    const auto enough = [&] {
        const Ended ended = run({"peers", "--json"});
        last = ended.out + ended.err;
        if (ended.exit != 0) return false;
        const auto peers = nlohmann::json::parse(ended.out);
        return static_cast<std::size_t>(std::ranges::count(
                   peers, "alive", [](const auto& peer) { return peer.at("state"); })) == alive;
    };
    if (!eventually(enough))
        throw std::runtime_error(fmt::format("expected {} live peers: {}", alive, last));
}

void TestGrid::await_copies(const std::string& job, unsigned copies) const {
    if (!eventually([&] { return json({"status", job}).at("copies") == copies; }))
        throw std::runtime_error(fmt::format("expected {} copies", copies));
}

std::vector<TestGrid::Peer*> TestGrid::playing(const std::string& role) {
    std::vector<Peer*> found;
    for (const auto& listed : json({"peers"})) {
        const auto peer = std::ranges::find(peers_, listed.at("pid").get<pid_t>(),
                                            [](const Peer& own) { return own.process->pid(); });
        if (peer != peers_.end() && listed.at("state") == "alive" &&
            std::ranges::contains(listed.at("roles").get<Words>(), role))
            found.insert(listed.at("lead").get<bool>() ? found.begin() : found.end(), &*peer);
    }
    return found;
}

Grid TestGrid::connect() const {
    setenv("PEERGRID_HOME", path("home").c_str(), 1);
    return Grid::connect({.ticket = ticket()});
}

void kill_now(TestGrid::Peer& peer) {
    peer.process->signal(SIGKILL);
    peer.process->wait();
}

} // namespace peergrid::harness
