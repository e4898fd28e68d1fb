// Does writes in order, off the network thread, and reports each one back to it.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "core/disk.hpp"
#include "net/event_loop.hpp"
#include "os/file.hpp"

namespace peergrid {

class WriteThread : Pinned {
public:
    explicit WriteThread(EventLoop& loop);
    /// Finishes the writes that were asked for.
    ~WriteThread() override;

    /// `done` gets the message of whatever `write` throws. `write` is destroyed on the thread.
    void run(std::function<void()> write, WriteDone done);

private:
    struct Write {
        std::function<void()> write;
        WriteDone done;
        std::string error;
    };

    void work();
    void report();

    EventLoop& loop_;
    // Rung after the lock is released, so that nobody wakes only to wait for it.
    Fd to_do_bell_;
    Fd done_bell_;
    EventLoop::Registration listening_;
    std::mutex mutex_;
    std::deque<Write> to_do_;
    std::deque<Write> done_;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace peergrid
