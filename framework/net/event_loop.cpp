#include "net/event_loop.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

namespace peergrid {
namespace {

// Calls back each time that `Source::wait` completes, until it is destroyed.
template <class Source>
struct Repeating : std::enable_shared_from_this<Repeating<Source>> {
    template <class... Args>
    explicit Repeating(std::function<void()> callback, Args&&... args)
        : source(std::forward<Args>(args)...), callback(std::move(callback)) {}

    void arm() {
        source.wait([weak = this->weak_from_this()](std::error_code error, auto...) {
            const auto self = weak.lock();
            if (error || !self) return;
            self->callback();
            if (self.use_count() > 1) self->arm();
        });
    }

    Source source;
    std::function<void()> callback;
};

struct Period {
    Period(asio::io_context& context, Duration length) : timer(context), length(length) {}
    void wait(auto handler) {
        timer.expires_after(length);
        timer.async_wait(std::move(handler));
    }
    asio::steady_timer timer;
    Duration length;
};

struct Readable : Pinned {
    Readable(asio::io_context& context, int fd) : descriptor(context, fd) {}
    ~Readable() override { descriptor.release(); }
    void wait(auto handler) {
        descriptor.async_wait(asio::posix::descriptor_base::wait_read, std::move(handler));
    }
    asio::posix::stream_descriptor descriptor;
};

struct Signals {
    Signals(asio::io_context& context, const std::vector<int>& numbers) : set(context) {
        for (const int number : numbers) set.add(number);
    }
    void wait(auto handler) { set.async_wait(std::move(handler)); }
    asio::signal_set set;
};

template <class Source, class... Args>
EventLoop::Registration repeat(std::function<void()> callback, Args&&... args) {
    auto repeating =
        std::make_shared<Repeating<Source>>(std::move(callback), std::forward<Args>(args)...);
    repeating->arm();
    return repeating;
}

} // namespace

EventLoop::EventLoop()
    : context_(std::make_unique<asio::io_context>(ASIO_CONCURRENCY_HINT_UNSAFE_IO)) {}

EventLoop::~EventLoop() = default;

void EventLoop::turn() {
    context_->run_one();
    poll();
}

void EventLoop::poll() {
    // Bounded, so that a busy link cannot keep the roles from settling.
    constexpr int most_callbacks = 64;
    for (int count = 0; count < most_callbacks && context_->poll_one() > 0; ++count) {
    }
}

void EventLoop::post(std::function<void()> callback) {
    asio::post(*context_, std::move(callback));
}

EventLoop::Registration EventLoop::every(Duration period, std::function<void()> callback) {
    return repeat<Period>(std::move(callback), *context_, period);
}

EventLoop::Registration EventLoop::on_readable(int fd, std::function<void()> callback) {
    return repeat<Readable>(std::move(callback), *context_, fd);
}

EventLoop::Registration EventLoop::on_signals(const std::vector<int>& signals,
                                              std::function<void()> callback) {
    return repeat<Signals>(std::move(callback), *context_, signals);
}

} // namespace peergrid
