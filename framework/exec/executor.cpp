#include "exec/executor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/limits.hpp"

namespace peergrid {

bool drain_spool(int spool, std::string& text) {
    const auto size = size_of(spool);
    if (size > limits::inline_output_bytes) {
        text = read_at(spool, size - limits::cause_bytes, limits::cause_bytes);
        return false;
    }
    if (size == 0) return true;
    text = read_at(spool, 0, size);
    return ftruncate(spool, 0) == 0;
}

void reset_peak_memory() {
    static const Fd control(open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
    std::ignore = write(control.get(), "5", 1);
}

} // namespace peergrid
