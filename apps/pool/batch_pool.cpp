#include "pool/batch_pool.hpp"

#include <thread>

#include <fcntl.h>
#include <sys/file.h>

#include "client/invitation.hpp"
#include "client/lookout.hpp"
#include "core/fail.hpp"
#include "core/units.hpp"
#include "home/home.hpp"
#include "net/address.hpp"
#include "pool/program_copy.hpp"

namespace peergrid::pool {
namespace {

// A worker's state is worth nothing after it, so it goes in a folder on its node that ends with it.
// The shell outlasts the batch system's SIGTERM, which the worker gets too.
constexpr const char* in_a_home_of_its_own =
    R"(trap : TERM; home=$("$1" create-temporary-home) || exit; PEERGRID_HOME=$home "$@"; code=$?; rm -rf "$home"; exit $code)";

Time now() {
    return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
}

// Where locks do not work, as on some cluster file systems, there is none.
Fd lock_pool(const fs::path& folder, const std::string& name) {
    make_folders(folder);
    Fd lock = open_file(folder / "lock", O_RDWR | O_CREAT);
    if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        bad_input("a pool named {} is running for this grid; for a second one, give --name", name);
    return lock;
}

class BatchPool {
public:
    BatchPool(const BatchPlan& plan, OpenSystem open, const std::atomic<bool>& stop, const Say& say)
        : plan_(plan), stop_(stop), say_(say), lookout_(plan.ticket, stop),
          name_(fmt::format("peergrid-{}-{}", ticket().grid, plan.name)),
          folder_(Home().path() / "pools" / name_), system_(open({name_, plan.options, folder_})) {}

    void run() {
        if (const std::string warning = system_->check(); !warning.empty()) say_(warning);
        peers_ = lookout_.ask([](const Grid& grid) { return grid.peers(); });
        const Fd lock = lock_pool(folder_, plan_.name);
        Allocator allocator(*system_, {plan_.most, plan_.idle, worker_command()}, say_, now());
        if (all_loopback(invitation(ticket(), peers_).addresses)) say_(loopback_advice);
        say_(fmt::format("asking for up to {} while work waits; Ctrl-C cancels them",
                         count_of(plan_.most, "allocation")));
        for (std::string trouble; !stop_; std::this_thread::sleep_for(limits::pool_round)) {
            try {
                step(allocator);
                if (!std::exchange(trouble, {}).empty()) say_("the grid answers again");
            } catch (const std::runtime_error& error) {
                if (!stop_ && std::exchange(trouble, error.what()).empty()) say_(trouble);
            }
        }
        try {
            allocator.cancel_all();
        } catch (const Error& error) {
            unavailable("{}; cancel the jobs named {} yourself", error.what(), name_);
        }
        say_("stopped, and cancelled its allocations");
    }

private:
    [[nodiscard]] Ticket ticket() const { return Ticket::load(Home::ticket_path(plan_.ticket)); }

    [[nodiscard]] Words worker_command() const {
        Words words{
            "sh",
            "-c",
            in_a_home_of_its_own,
            "sh",
            copy_program(folder_.parent_path()) / "bin/peergrid",
            "worker",
            "--no-promote",
            "--no-store-ticket", // the batch system's SIGKILL would leave it on the node
            "--ticket",
            folder_ / "ticket",
            "--idle",
            fmt::format("{}ms", std::chrono::ceil<std::chrono::milliseconds>(plan_.idle).count()),
            "--label",
            fmt::format("{}={}", label::pool, plan_.name)};
        words.append_range(plan_.peer_options);
        return words;
    }

    void step(Allocator& allocator) {
        if (const std::string key = ticket().key; key != key_) {
            say_("the grid has a new key, so the allocations are replaced");
            allocator.cancel_all();
            key_ = key;
        }
        const auto jobs = lookout_.ask([](const Grid& grid) { return grid.jobs({.ended = 0}); });
        if (!jobs.empty() || allocator.allocations() > 0) {
            peers_ = lookout_.ask([](const Grid& grid) { return grid.peers(); });
            renew_ticket();
        }
        std::vector<PeerStatus> workers;
        for (const PeerStatus& peer : peers_)
            if (const auto pool = peer.labels.find(label::pool);
                peer.state != "lost" && pool != peer.labels.end() && pool->second == plan_.name)
                workers.push_back(peer);
        allocator.step(jobs, workers, now());
    }

    // An allocation may wait in the queue for days, while the schedulers move.
    void renew_ticket() {
        const std::string text = invitation(ticket(), peers_).text();
        if (text != staged_ticket_) write_file(folder_ / "ticket", text);
        staged_ticket_ = text;
    }

    const BatchPlan& plan_;
    const std::atomic<bool>& stop_;
    const Say& say_;
    Lookout lookout_;
    std::string name_;
    fs::path folder_; // which the nodes must share
    std::unique_ptr<BatchSystem> system_;
    std::vector<PeerStatus> peers_;
    std::string key_ = ticket().key;
    std::string staged_ticket_;
};

} // namespace

void run_batch_pool(const BatchPlan& plan, OpenSystem open, const std::atomic<bool>& stop,
                    const Say& say) {
    BatchPool(plan, open, stop, say).run();
}

} // namespace peergrid::pool
