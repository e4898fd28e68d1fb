#include "store/write_thread.hpp"

#include <sys/eventfd.h>

namespace peergrid {

WriteThread::WriteThread(EventLoop& loop)
    : loop_(loop), to_do_bell_(checked(eventfd(0, EFD_CLOEXEC), "eventfd")),
      done_bell_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")),
      listening_(loop.on_readable(done_bell_.get(), [this] { report(); })) {
    thread_ = std::thread([this] { work(); }); // now, before tasks can use up the processes
}

WriteThread::~WriteThread() {
    run([this] { stopping_ = true; }, {});
    eventfd_write(to_do_bell_.get(), 1);
    thread_.join();
    done_.clear(); // a store in an unreported result calls `run` as it is destroyed
}

void WriteThread::run(std::function<void()> write, WriteDone done) {
    {
        const std::lock_guard lock(mutex_);
        to_do_.push_back({std::move(write), std::move(done)});
    }
    if (std::this_thread::get_id() == thread_.get_id()) return;
    // In the next turn, when this turn's messages have left: the thread may take our cpu.
    loop_.post([bell = to_do_bell_.get()] { eventfd_write(bell, 1); });
}

void WriteThread::work() {
    while (!stopping_) {
        std::unique_lock lock(mutex_);
        if (to_do_.empty()) {
            lock.unlock();
            eventfd_t rings = 0;
            eventfd_read(to_do_bell_.get(), &rings);
            continue;
        }
        Write next = std::move(to_do_.front());
        to_do_.pop_front();
        lock.unlock();

        try {
            std::exchange(next.write, nullptr)();
        } catch (const std::exception& failure) {
            next.error = failure.what();
        }
        lock.lock();
        done_.push_back(std::move(next));
        lock.unlock();
        eventfd_write(done_bell_.get(), 1);
    }
}

void WriteThread::report() {
    eventfd_t rings = 0;
    eventfd_read(done_bell_.get(), &rings);
    std::unique_lock lock(mutex_);
    const std::deque<Write> done = std::exchange(done_, {});
    lock.unlock();
    for (const Write& write : done)
        if (write.done) write.done(write.error);
}

} // namespace peergrid
