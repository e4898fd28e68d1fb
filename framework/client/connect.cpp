// The two real ways into a grid: by ticket, and by starting a private one.
#include <fcntl.h>
#include <peergrid/grid.hpp>
#include <unistd.h>

#include "client/client.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "home/home.hpp"
#include "net/real_host.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

// The child ends when the pipe that brought its key closes, even if this process is killed.
class PrivateGrid : Pinned {
public:
    PrivateGrid(const LocalOptions& options, const std::string& key, const Fd& link) {
        auto [theirs, ours] = make_pipe();
        write_all(ours.get(), key);
        lifeline_ = std::move(ours);
        pid_ = spawn({.program = options.program,
                      .argv = {"peergrid", "private-grid", std::to_string(options.cpus),
                               options.offers_gpus ? "gpus" : "none"},
                      .fds = {theirs.get(), -1,
                              fcntl(STDERR_FILENO, F_GETFD) < 0 ? -1 : STDERR_FILENO, link.get()}});
    }
    ~PrivateGrid() override {
        lifeline_.close();
        wait_for(pid_);
    }

private:
    Fd lifeline_;
    pid_t pid_ = 0;
};

// As the shell's $PWD, with the symbolic links by which the user came.
std::string get_logical_cwd() {
    const std::unique_ptr<char, void (*)(void*)> path(get_current_dir_name(), std::free);
    if (!path) throw_errno("the current directory");
    return fs::absolute(path.get());
}

} // namespace

bool Grid::has_ticket() {
    return !Home::named_ticket({}).empty() || fs::exists(Home().own_ticket());
}

Grid Grid::connect(const ConnectOptions& options) {
    const Ticket ticket = Ticket::load(Home::ticket_path(options.ticket));
    AddressBook book(ticket);
    const std::vector<Address> seeds = book.addresses();
    return Grid(std::make_shared<Client>(
        std::make_unique<RealHost>(
            ticket.key, !all_loopback(seeds),
            [notice = options.notice](Ambient::Level, std::string_view text) {
                if (notice) notice(text);
            }),
        Client::Options{.seeds = seeds,
                        .interrupt = options.interrupt,
                        .on_holders =
                            [book](const Mesh& mesh) mutable {
                                book.learn(mesh.sightings(true), mesh.neighbours());
                            },
                        .hash_folder = Home::hashes_folder(),
                        .site = parse_site(options.site),
                        .patience = options.patience,
                        .sends_process_attributes = true}));
}

Grid Grid::local(const LocalOptions& options) {
    if (options.cpus > limits::cpus_per_worker)
        bad_input("a worker has at most {} cpus", limits::cpus_per_worker);
    try {
        const std::string key = Ticket::draw().key;
        auto [ours, theirs] = socket_pair();
        auto child = std::make_shared<PrivateGrid>(options, key, theirs);
        auto host = std::make_unique<RealHost>(key, false, nullptr);
        theirs.close();
        Client::Options settings{
            {host->lend(std::move(ours))}, options.interrupt, get_logical_cwd(), {}, child};
        settings.sends_process_attributes = true;
        auto client = std::make_shared<Client>(std::move(host), std::move(settings));
        Connection& connection = client->connect({first_group});
        connection.mesh().never_time_out();
        connection.wait_for_holders(); // the child waits only so long for a handshake
        return Grid(std::move(client));
    } catch (const std::system_error& error) {
        unavailable("cannot start a private grid: {}", error.what());
    }
}

} // namespace peergrid
