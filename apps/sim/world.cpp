#include "sim/world.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid::sim {
namespace {
constexpr auto is_later = [](const auto& a, const auto& b) {
    return std::tie(a.time, a.order) > std::tie(b.time, b.order);
};
} // namespace

void World::after(Duration delay, std::function<void()> event) {
    events_.push_back({now_ + delay, ++events_made_, std::move(event)});
    std::ranges::push_heap(events_, is_later);
}

void World::step() {
    if (events_.empty())
        throw std::logic_error("the simulation waits, and nothing will ever happen");
    std::ranges::pop_heap(events_, is_later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.time;
    event.run();
    ++events_run_;
}

void World::run_for(Duration time) {
    std::ignore = run_until([] { return false; }, time);
}

bool World::run_until(const std::function<bool()>& done, Duration limit) {
    const Duration end = now_ + limit;
    while (!done()) {
        if (events_.empty() || events_.front().time > end) {
            now_ = std::max(now_, end);
            return false;
        }
        step();
    }
    return true;
}

Duration World::between(Duration low, Duration high) {
    return low + Duration(between(0, static_cast<std::uint64_t>((high - low).count())));
}

void World::log(std::string_view who, std::string_view text) {
    if (on_log)
        on_log(
            fmt::format("{:10.6f} {}: {}", std::chrono::duration<double>(now_).count(), who, text));
}

Process::Process(World& world, std::string name, std::int64_t drift)
    : tick_every(limits::tick), world_(world), name_(std::move(name)),
      offset_(world.between(1s, 1000h)), drift_(drift) {}

Time Process::now() const {
    return Time(offset_ + world_.now() * (1000 + drift_) / 1000);
}

void Process::log(Level level, std::string_view text) {
    world_.log(name_, text);
    if (level == Level::error && world_.on_error) world_.on_error(name_, text);
}

void Process::after(Duration delay, std::function<void()> event) {
    world_.after(delay, [weak = weak_from_this(), event = std::move(event)]() mutable {
        if (const auto process = weak.lock()) process->run(std::move(event));
    });
}

void Process::run(std::function<void()> event) {
    if (paused_) {
        held_.push_back(std::move(event));
        return;
    }
    event();
    if (settle) settle();
}

void Process::every_tick(std::function<void()> tick) {
    if (tick) tick_ = std::move(tick);
    after(tick_every * 1000 / (1000 + drift_), [this] {
        tick_();
        every_tick({});
    });
}

void Process::set_paused(bool paused) {
    paused_ = paused;
    if (paused) return;
    // All at once, as a real process finds them waiting.
    for (const auto& event : std::exchange(held_, {})) {
        event();
        if (observe) observe();
    }
    after({}, [] {});
}

} // namespace peergrid::sim
