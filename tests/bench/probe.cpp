// The machine's floors: the work that peergrid cannot avoid, with nothing around it.
#include <future>
#include <thread>

#include <fcntl.h>
#include <netinet/in.h>
#include <openssl/ssl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "net/grid_key.hpp"
#include "os/process.hpp"
#include "store/sqlite.hpp"

namespace peergrid::bench {
namespace {

using Tls = std::unique_ptr<SSL, void (*)(SSL*)>;

std::pair<Fd, Fd> loopback_pair() {
    const Fd listener(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    checked(bind(listener.get(), generic, size), "bind");
    checked(listen(listener.get(), 1), "listen");
    checked(getsockname(listener.get(), generic, &size), "getsockname");
    Fd dialler(checked(socket(AF_INET, SOCK_STREAM, 0), "socket"));
    checked(connect(dialler.get(), generic, size), "connect");
    return {std::move(dialler), Fd(checked(accept(listener.get(), nullptr, nullptr), "accept"))};
}

Tls tls_on(SSL_CTX* context, const Fd& socket, int (*handshake)(SSL*)) {
    Tls link(SSL_new(context), SSL_free);
    check(SSL_set_fd(link.get(), socket.get()) == 1 && handshake(link.get()) == 1,
          "the probe's handshake");
    return link;
}

void for_each_chunk(const fs::path& path, const std::function<void(const std::string&)>& use) {
    const Fd file = open_file(path, O_RDONLY);
    std::string bytes;
    for (std::size_t offset = 0;
         read_at(file.get(), offset, limits::chunk_bytes, bytes), !bytes.empty();
         offset += bytes.size())
        use(bytes);
}

void receive(SSL* link, std::uint64_t size, const fs::path& to, bool is_synced) {
    const Fd file = open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
    std::string bytes(limits::chunk_bytes, '\0');
    for (std::uint64_t done = 0; done < size; done += bytes.size()) {
        bytes.resize(std::min(bytes.size(), size - done));
        for (std::size_t at = 0, count = 0; at < bytes.size(); at += count)
            check(SSL_read_ex(link, &bytes[at], bytes.size() - at, &count) == 1,
                  "the probe's read");
        std::ignore = sha256(bytes);
        write_all(file.get(), bytes);
        if (is_synced)
            sync_file_range(file.get(), static_cast<off_t>(done), std::ssize(bytes),
                            SYNC_FILE_RANGE_WRITE);
    }
    if (is_synced) checked(fsync(file.get()), "fsync");
}

} // namespace

double transfer_floor(const fs::path& file) {
    const TempFolder folder(file.parent_path());
    GridKey key(random_bytes(32));
    const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(key.new_context(), SSL_CTX_free);
    const std::array links{loopback_pair(), loopback_pair(), loopback_pair(), loopback_pair()};
    return time_of([&] {
        std::vector<std::future<void>> threads;
        const auto start = [&](auto work) {
            threads.push_back(std::async(std::launch::async, work));
        };
        start([&] {
            for_each_chunk(file, [](const std::string& bytes) { std::ignore = sha256(bytes); });
        });
        for (std::size_t copy = 0; copy < links.size(); ++copy) {
            start([&, copy] {
                const Tls link = tls_on(context.get(), links[copy].first, SSL_connect);
                for_each_chunk(file, [&](const std::string& bytes) {
                    check(SSL_write(link.get(), bytes.data(), static_cast<int>(bytes.size())) > 0,
                          "the probe's write");
                });
            });
            start([&, copy] {
                receive(tls_on(context.get(), links[copy].second, SSL_accept).get(),
                        fs::file_size(file), folder.path() / std::to_string(copy), copy < 2);
            });
        }
        for (auto& thread : threads) thread.get();
    });
}

double spawn_floor() {
    constexpr int each = 2500;
    const auto echoes = [] {
        std::string path = "/bin/echo";
        const std::array<char*, 2> argv{path.data()};
        for (int count = 0; count < each; ++count) {
            auto [output, theirs] = make_pipe();
            posix_spawn_file_actions_t actions;
            posix_spawn_file_actions_init(&actions);
            posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
            pid_t pid = 0;
            const int error = posix_spawn(&pid, argv[0], &actions, nullptr, argv.data(), &argv[1]);
            posix_spawn_file_actions_destroy(&actions);
            theirs.close();
            check(error == 0 && read_up_to(output.get(), 1) == "\n" && wait_for(pid) == 0,
                  "the probe's echo");
        }
    };
    return 2 * each / time_of([&] {
               auto other = std::async(std::launch::async, echoes);
               echoes();
               other.get();
           });
}

double commit_floor(unsigned rows) {
    const TempFolder folder;
    WritableDatabase database(folder.path() / "probe.db", {},
                              "CREATE TABLE results(task INTEGER PRIMARY KEY, value BLOB)");
    sqlite::Statement begin(database, "BEGIN");
    sqlite::Statement insert(database, "INSERT INTO results(value) VALUES('a small result')");
    sqlite::Statement commit(database, "COMMIT");
    const unsigned commits = std::min(3000U, 200'000 / rows);
    return commits * rows / time_of([&] {
               for (unsigned done = 0; done < commits; ++done) {
                   begin.run();
                   for (unsigned row = 0; row < rows; ++row) insert.run();
                   commit.run();
               }
           });
}

} // namespace peergrid::bench
