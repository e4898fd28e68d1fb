#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

#include "home/ticket.hpp"
#include "net/descriptors.hpp"
#include "peer/peer_process.hpp"
#include "peer/real_node.hpp"

namespace peergrid {

void run_private_grid(std::uint32_t cpus, bool offers_gpus) {
    constexpr int link = 3;
    fcntl(link, F_SETFD, FD_CLOEXEC);
    descriptors::raise_limit();
    const TempFolder folder;
    RealHost host(read_up_to(STDIN_FILENO, Ticket::key_bytes), false,
                  [](Ambient::Level level, std::string_view text) {
                      if (level != Ambient::Level::info)
                          std::ignore =
                              std::fputs(fmt::format("peergrid: {}\n", text).c_str(), stderr);
                  });

    PeerMemory memory{{.id = host.ambient().new_peer_id(), .redundancy = 1}};
    prepare_start(memory.self, {.founds = true}, host.ambient());
    const PeerOptions options{.cpus = cpus > 0 ? std::optional(cpus) : std::nullopt,
                              .gpus =
                                  offers_gpus ? std::nullopt : std::optional<std::string>("none")};
    describe_process(memory.self, options);
    RealNode real(host, folder.path(), memory, {}, options, true);
    host.accept(Fd(link));

    bool ended = false;
    const auto lifeline = host.loop().on_readable(STDIN_FILENO, [&] { ended = true; });
    const auto signals = host.loop().on_signals({SIGTERM, SIGINT, SIGHUP}, [&] { ended = true; });
    real.run([&] { return ended; });
}

} // namespace peergrid
