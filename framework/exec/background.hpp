// Disk work that must not hold up a peer's event loop: each piece has a thread, and talks to the
// loop through a channel.
#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <list>
#include <mutex>
#include <optional>

#include "net/event_loop.hpp"
#include "os/file.hpp"

namespace peergrid {

class Background : Pinned {
public:
    explicit Background(EventLoop& loop);

    /// Its end wakes the loop. `work` must not throw, and must end once its channels are cancelled.
    std::shared_future<void> run(std::function<void()> work);
    /// From any thread.
    void wake() const;

private:
    Fd bell_;
    EventLoop::Registration listening_;
    std::list<std::shared_future<void>> running_; // destroying the last copy waits for its thread
};

/// Thrown in a thread whose other end has gone.
struct Cancelled {};

/// Holds two items. The thread's calls wait; the loop's never do.
template <class Item>
class Channel {
public:
    // For the loop.
    [[nodiscard]] bool has_room() const {
        const std::lock_guard lock(mutex_);
        return items_.size() < capacity;
    }
    void add(Item item) {
        change([&] { items_.push_back(std::move(item)); });
    }
    [[nodiscard]] std::optional<Item> try_take() {
        std::optional<Item> item;
        change([&] {
            if (items_.empty()) return;
            item = std::move(items_.front());
            items_.pop_front();
        });
        return item;
    }
    [[nodiscard]] bool is_empty() const {
        const std::lock_guard lock(mutex_);
        return items_.empty();
    }
    void cancel() {
        change([&] { is_cancelled_ = true; });
    }

    // For the thread.
    void put(Item item) {
        wait([&] { return items_.size() < capacity; });
        add(std::move(item));
    }
    [[nodiscard]] Item take() {
        wait([&] { return !items_.empty(); });
        return *try_take();
    }

private:
    static constexpr std::size_t capacity = 2;

    template <class Change>
    void change(Change change) {
        {
            const std::lock_guard lock(mutex_);
            change();
        }
        changed_.notify_one();
    }
    template <class Ready>
    void wait(Ready ready) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return is_cancelled_ || ready(); });
        if (is_cancelled_) throw Cancelled{};
    }

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> items_;
    bool is_cancelled_ = false;
};

} // namespace peergrid
