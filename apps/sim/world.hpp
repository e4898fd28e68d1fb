// Simulated time and chance. The same seed gives the same run.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "core/ambient.hpp"

namespace peergrid::sim {

using namespace std::chrono_literals;

class World : Pinned {
public:
    explicit World(std::uint64_t seed) : dice_(seed) {}

    [[nodiscard]] Duration now() const { return now_; }
    void after(Duration delay, std::function<void()> event);
    /// Runs the next event.
    void step();
    /// False during one, and after one has thrown.
    [[nodiscard]] bool is_between_events() const {
        return events_run_ + events_.size() == events_made_;
    }
    void run_for(Duration time);
    /// Returns false if `limit` passes first.
    [[nodiscard]] bool run_until(const std::function<bool()>& done, Duration limit);

    // Not the standard distributions, whose results differ between libraries.
    [[nodiscard]] std::uint64_t random() { return dice_(); }
    [[nodiscard]] std::uint64_t between(std::uint64_t low, std::uint64_t high) {
        return low + random() % (high - low + 1);
    }
    [[nodiscard]] Duration between(Duration low, Duration high);
    [[nodiscard]] bool one_in(std::uint64_t times) { return random() % times == 0; }

    void log(std::string_view who, std::string_view text);
    std::function<void(std::string_view line)> on_log;
    /// Called when a process logs a malformed message or an internal error.
    std::function<void(std::string_view who, std::string_view text)> on_error;

private:
    struct Event {
        Duration time;
        std::uint64_t order;
        std::function<void()> run;
    };

    std::mt19937_64 dice_;
    Duration now_{};
    std::uint64_t events_made_ = 0;
    std::uint64_t events_run_ = 0;
    std::vector<Event> events_; // a heap
};

/// One process's thread of events, with its own clock. Its events end with it, and wait while it
/// is paused.
class Process final : public Ambient, public std::enable_shared_from_this<Process> {
public:
    /// The clock gains `drift` parts in a thousand.
    Process(World& world, std::string name, std::int64_t drift);

    [[nodiscard]] Time now() const override;
    [[nodiscard]] Duration wall_clock() const override { return world_.now(); }
    [[nodiscard]] std::uint64_t random() override { return world_.random(); }
    void log(Level level, std::string_view text) override;

    void after(Duration delay, std::function<void()> event);
    void every_tick(std::function<void()> tick);
    void set_paused(bool paused);
    [[nodiscard]] bool is_paused() const { return paused_; }

    Duration tick_every;
    /// Called after each of the events that waited out a pause, which are settled only together.
    std::function<void()> observe;
    /// Called after each event.
    std::function<void()> settle;

private:
    void run(std::function<void()> event);

    World& world_;
    std::string name_;
    Duration offset_;
    std::int64_t drift_;
    bool paused_ = false;
    std::vector<std::function<void()>> held_;
    std::function<void()> tick_;
};

} // namespace peergrid::sim
