#include "exec/write_guard.hpp"

#include <csignal>
#include <cstdlib>
#include <tuple>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/file.hpp"

namespace peergrid {

namespace {

// It never returns: a non-blocking open fails at once, and that task must not be reported.
void handle_lease_break(int signal) {
    kill(getppid(), signal);
    while (true) pause();
}

} // namespace

WriteGuard::WriteGuard(int file) {
    std::ignore = std::signal(SIGIO, handle_lease_break);
    if (fcntl(file, F_SETLEASE, F_RDLCK) != 0) return;
    void* address = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file, 0);
    if (address == MAP_FAILED) return;
    mapping_.reset(address);
    madvise(address, 1, MADV_DONTFORK);
}

void WriteGuard::Unmap::operator()(void* address) const {
    munmap(address, 1);
}

std::size_t WriteGuard::get_max_count() {
    return std::strtoul(read_setting("/proc/sys/vm/max_map_count").c_str(), nullptr, 10) / 4 * 3;
}

} // namespace peergrid
