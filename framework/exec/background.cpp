#include "exec/background.hpp"

#include <sys/eventfd.h>

namespace peergrid {

Background::Background(EventLoop& loop)
    : bell_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      listening_(loop.on_readable(bell_.get(), [this] {
          eventfd_t rings = 0;
          eventfd_read(bell_.get(), &rings);
      })) {}

std::shared_future<void> Background::run(std::function<void()> work) {
    running_.remove_if([](const auto& thread) {
        return thread.wait_for(Duration{}) == std::future_status::ready;
    });
    return running_.emplace_back(std::async(std::launch::async, [this, work = std::move(work)] {
        work();
        wake();
    }));
}

void Background::wake() const {
    eventfd_write(bell_.get(), 1);
}

} // namespace peergrid
