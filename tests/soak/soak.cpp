// soak [MINUTES]: mixed jobs on real processes, while every few seconds a peer is killed, frozen or
// wiped. One fault comes at a time, and a disk is wiped only if all on it is on another too. One
// peer is only ever frozen, so that what it leaks adds up.
#include <csignal>
#include <future>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "customer.hpp"

using namespace peergrid;
using namespace peergrid::harness;
using Clock = std::chrono::steady_clock;

namespace {

constexpr unsigned peer_count = 5;
const Words up{"up", "--cpus", "2", "--cache-size", "20M", "--listen", "127.0.0.1:0"};
std::atomic<bool> is_over = false; // a signal handler can reach nothing else

struct Use {
    double megabytes = 0;   ///< Of the elder's memory.
    double descriptors = 0; ///< Its own too.
    double disk = 0;        ///< Megabytes, in all peers' folders.
};

class Soak {
public:
    Soak() {
        fs::current_path(grid_.path(""));
        grid_.start_ups(peer_count - 1, Words(up.begin() + 1, up.end() - 2));
        elder_ = grid_.start("elder", {"scheduler", "--listen", "127.0.0.1:0"}).pid();
        grid_.await_peers(peer_count);
        for (unsigned number = 0; number < 2; ++number) customers_.emplace_back(grid_, number);
    }

    void run(std::chrono::minutes length) {
        std::vector<std::future<void>> threads;
        const std::shared_ptr<void> end_them(nullptr, [](void*) { is_over = true; });
        for (soak::Customer& customer : customers_)
            threads.push_back(std::async(std::launch::async, [&customer] {
                const std::shared_ptr<void> end_all(nullptr, [](void*) { is_over = true; });
                for (; !is_over; customer.settle(10)) customer.order();
                customer.settle(0);
            }));
        for (const auto began = Clock::now(); !is_over && Clock::now() < began + length;) {
            std::this_thread::sleep_for(1ms * (1000 + dice_() % 3000));
            strike();
            uses_.push_back(measure());
        }
        is_over = true;
        for (auto& thread : threads) thread.get();
        for (const auto& peer : grid_.peers())
            require(!peer.process->has_ended(), peer.name + " ended: " + peer.process->err());
        report();
    }

    void print_logs() {
        for (const auto& peer : grid_.peers()) {
            const std::string log = peer.process->err();
            fmt::print(stderr, "{}:\n{}\n", peer.name,
                       log.substr(log.size() - std::min<std::size_t>(log.size(), 3000)));
        }
    }

private:
    void strike() {
        TestGrid::Peer& victim = *std::next(grid_.peers().begin(), dice_() % peer_count);
        const std::string name = victim.name;
        require(!victim.process->has_ended(), name + " ended: " + victim.process->err());
        if (name == "elder" || dice_() % 4 == 0) {
            victim.process->signal(SIGSTOP);
            std::this_thread::sleep_for(1ms * (500 + dice_() % 5000));
            victim.process->signal(SIGCONT);
            ++faults_["frozen"];
        } else {
            const bool has_two_copies = std::ranges::all_of(
                grid_.json({"jobs"}), [](const auto& job) { return job.at("copies") >= 2; });
            kill_now(victim);
            const bool wipes = dice_() % 2 == 0 && has_two_copies && are_chunks_elsewhere(name);
            if (wipes) fs::rename(grid_.path(name), TempFolder(grid_.path("")).path() / "wiped");
            ++faults_[wipes ? "wiped" : "killed"];
            grid_.start(name, up);
        }
        grid_.await_peers(peer_count);
    }

    [[nodiscard]] std::set<fs::path> chunks_of(const std::string& name) const {
        std::set<fs::path> chunks;
        std::error_code gone;
        for (fs::recursive_directory_iterator entry(grid_.path(name) / "chunks", gone), end;
             entry != end; entry.increment(gone))
            if (entry->is_regular_file(gone)) chunks.insert(entry->path().filename());
        return chunks;
    }

    bool are_chunks_elsewhere(const std::string& name) {
        std::set<fs::path> others;
        for (const TestGrid::Peer* cache : grid_.playing("cache"))
            if (cache->name != name) others.merge(chunks_of(cache->name));
        return std::ranges::includes(others, chunks_of(name));
    }

    [[nodiscard]] Use measure() {
        const fs::directory_iterator descriptors(fmt::format("/proc/{}/fd", elder_));
        Use use{megabytes(elder_, "VmRSS"), static_cast<double>(std::distance(descriptors, {}))};
        for (const auto& peer : grid_.peers())
            use.disk += static_cast<double>(bytes_in(grid_.path(peer.name))) / 1e6;
        return use;
    }

    void report() const {
        for (const auto& [fault, count] : faults_) fmt::print("{} {}; ", count, fault);
        fmt::print("{} jobs and {} tasks, all right\n", customers_[0].jobs + customers_[1].jobs,
                   customers_[0].tasks + customers_[1].tasks);
        fmt::print("the slowest job took {:.1f} s\n",
                   std::max(customers_[0].longest, customers_[1].longest).count());
        for (const auto& [name, amount] : {std::pair("MB of memory", &Use::megabytes),
                                           {"descriptors", &Use::descriptors},
                                           {"MB of disk", &Use::disk}}) {
            std::array<double, 3> thirds{};
            for (std::size_t i = 0; i < uses_.size(); ++i)
                thirds.at(3 * i / uses_.size()) +=
                    3 * uses_[i].*amount / static_cast<double>(uses_.size());
            fmt::print("{}, the mean of each third: {:.1f}, {:.1f}, {:.1f}\n", name, thirds[0],
                       thirds[1], thirds[2]);
            require(thirds[2] < 1.25 * thirds[1], fmt::format("{} do not level off", name));
        }
    }

    TestGrid grid_;
    pid_t elder_ = 0;
    std::deque<soak::Customer> customers_;
    std::mt19937 dice_{std::random_device()()};
    std::map<std::string, unsigned> faults_;
    std::vector<Use> uses_;
};

} // namespace

int main(int argc, char** argv) {
    for (const int signal : {SIGINT, SIGTERM})
        std::ignore = std::signal(signal, [](int) { is_over = true; });
    Soak soak;
    try {
        soak.run(std::chrono::minutes(argc > 1 ? std::stoi(argv[1]) : 30));
    } catch (const std::exception& error) {
        soak.print_logs();
        fmt::print(stderr, "soak: {}\n", error.what());
        return 1;
    }
}
