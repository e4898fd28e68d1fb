#include "exec/board.hpp"

#include <array>
#include <cstring>

#include <sys/mman.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "core/units.hpp"

namespace peergrid {
namespace {
// Small results are copied into the mapping. The file goes on behind it, for large ones.
constexpr std::size_t mapped_bytes = 256 * limits::KiB;
constexpr std::size_t entries_offset = 4096;
} // namespace

std::string describe(Verdict verdict, const JobSpec& spec) {
    if (verdict == Verdict::cancelled) return "cancelled";
    return verdict == Verdict::timed_out
               ? "it ran longer than its --timeout of " + format_time(spec.policy.timeout)
               : "it used more than its --memory of " + format_bytes(spec.needs.memory);
}

struct Board::Shared {
    struct alignas(8) Claims {
        std::uint32_t next;
        std::uint32_t end;
    };
    std::atomic<Claims> claims;
    std::atomic<std::size_t> posted;
    std::atomic<bool> closed;
    std::atomic<bool> is_cancellation_requested;
    std::atomic<bool> has_changed_input;
    /// The clock's count when the running task began; negated if it is condemned; 0 between tasks.
    std::atomic<Clock::rep> task;
    Verdict verdict;
    std::uint64_t memory_seen;
    std::atomic<bool> is_dead;
    Death death;
    std::size_t request_bytes;

    static_assert(std::atomic<Claims>::is_always_lock_free);
};

// Followed by its four strings.
struct Board::Entry {
    enum class Kind : std::uint8_t { succeeded, failed, refused, refused_for_good, missing_input };
    Kind kind = Kind::failed;
    std::int16_t exit = -1;
    bool has_parcel = false;
    std::array<std::uint32_t, 4> sizes{};
    Duration time{};
    Usage usage;
};

Board::Board(int file) : file_(file) {
    checked(ftruncate(file, mapped_bytes), "sizing a runner's memory");
    void* memory = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) throw_errno("mapping a runner's memory");
    shared_ = static_cast<Shared*>(memory);
}

Board::~Board() {
    munmap(shared_, mapped_bytes);
}

void Board::open(std::uint32_t tasks, std::size_t request_bytes) {
    if (entries_offset + std::exchange(taken_, 0) > mapped_bytes)
        checked(ftruncate(file_, mapped_bytes), "shrinking a runner's memory");
    shared_->request_bytes = request_bytes;
    shared_->posted = 0;
    shared_->closed = false;
    shared_->claims = Shared::Claims{0, tasks};
}

TaskRange Board::unclaimed() const {
    const Shared::Claims claims = shared_->claims;
    return {std::min(claims.next, claims.end), claims.end};
}

TaskRange Board::withdraw(std::uint64_t most) {
    Shared::Claims claims = shared_->claims;
    std::uint32_t end = 0;
    do {
        const std::uint64_t unclaimed = claims.end - std::min(claims.next, claims.end);
        end = claims.end - static_cast<std::uint32_t>(std::min(most, unclaimed));
    } while (!shared_->claims.compare_exchange_weak(claims, {claims.next, end}));
    return {end, claims.end};
}

bool Board::take(Run::News& news, bool& has_parcel) {
    // Read first: all is posted before these are set.
    news.saw_changed_input = shared_->has_changed_input;
    news.over = shared_->closed || news.saw_changed_input;
    const std::size_t posted = shared_->posted;
    if (posted < taken_ || posted > limits::frame_bytes) return false;
    const std::size_t begin = entries_offset + taken_;
    const std::size_t size = posted - std::exchange(taken_, posted);
    const std::string bytes =
        begin + size <= mapped_bytes
            ? std::string(reinterpret_cast<const char*>(shared_) + begin, size)
            : read_at(file_, begin, size);

    for (std::string_view rest = bytes; !rest.empty();) {
        Entry entry;
        if (rest.size() < sizeof entry) return false;
        std::memcpy(&entry, rest.data(), sizeof entry);
        rest.remove_prefix(sizeof entry);
        std::array<std::string_view, 4> parts;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            if (rest.size() < entry.sizes[i]) return false;
            parts[i] = rest.substr(0, entry.sizes[i]);
            rest.remove_prefix(entry.sizes[i]);
        }
        if (entry.kind == Entry::Kind::missing_input) {
            news.saw_missing_input = news.over = true;
            continue;
        }
        if (entry.kind >= Entry::Kind::refused) {
            news.refusal = {std::string(parts[2]), entry.kind == Entry::Kind::refused_for_good};
            news.over = true;
            continue;
        }
        TaskResult& result = news.results.emplace_back();
        result.state = entry.kind == Entry::Kind::succeeded ? State::succeeded : State::failed;
        result.time = entry.time;
        result.cpu_time = entry.usage.cpu_time;
        result.peak_memory = entry.usage.peak_memory;
        if (entry.exit >= 0) result.exit = entry.exit;
        result.output = parts[0];
        if (!parts[1].empty()) result.error_output = parts[1];
        if (!parts[2].empty()) result.error = parts[2];
        if (!parts[3].empty()) result.attachments = parts[3];
        has_parcel = entry.has_parcel;
        news.over = news.over || has_parcel;
    }
    return true;
}

std::optional<Board::Death> Board::death() const {
    return shared_->is_dead ? std::optional(shared_->death) : std::nullopt;
}

std::optional<Board::Clock::time_point> Board::running_since() const {
    const Clock::rep task = shared_->task;
    if (task == 0) return std::nullopt;
    return Clock::time_point(Clock::duration(std::abs(task)));
}

Verdict Board::verdict() const {
    return shared_->task < 0 ? shared_->verdict : Verdict::none;
}

std::uint64_t Board::memory_seen() const {
    return shared_->task < 0 ? shared_->memory_seen : 0;
}

void Board::begin_task(Clock::time_point now) {
    shared_->task.store(now.time_since_epoch().count(), std::memory_order_release);
}

bool Board::end_task() {
    Clock::rep task = shared_->task;
    return task >= 0 && shared_->task.compare_exchange_strong(task, 0);
}

bool Board::condemn(Clock::time_point began, Verdict verdict, std::uint64_t memory) {
    Clock::rep task = began.time_since_epoch().count();
    if (shared_->task < 0) return false;
    shared_->verdict = verdict;
    shared_->memory_seen = memory;
    return shared_->task.compare_exchange_strong(task, -task);
}

std::size_t Board::request_bytes() const {
    return shared_->request_bytes;
}

std::optional<std::uint32_t> Board::claim() {
    if (shared_->posted >= limits::batch_bytes) return std::nullopt;
    Shared::Claims claims = shared_->claims;
    do {
        if (claims.next >= claims.end) return std::nullopt;
    } while (!shared_->claims.compare_exchange_weak(claims, {claims.next + 1, claims.end}));
    return claims.next;
}

void Board::append(Entry entry, std::initializer_list<std::string_view> parts) {
    std::size_t at = shared_->posted;
    const auto put = [&](std::string_view bytes) {
        if (bytes.empty()) return;
        if (entries_offset + at + bytes.size() <= mapped_bytes)
            std::memcpy(reinterpret_cast<char*>(shared_) + entries_offset + at, bytes.data(),
                        bytes.size());
        else
            write_at(file_, bytes, entries_offset + at);
        at += bytes.size();
    };
    std::size_t i = 0;
    for (const std::string_view part : parts)
        entry.sizes[i++] = static_cast<std::uint32_t>(part.size());
    put({reinterpret_cast<const char*>(&entry), sizeof entry});
    for (const std::string_view part : parts) put(part);
    shared_->posted.store(at, std::memory_order_release);
}

void Board::post(const TaskResult& result, bool has_parcel) {
    append({.kind = result.state == State::succeeded ? Entry::Kind::succeeded : Entry::Kind::failed,
            .exit = static_cast<std::int16_t>(result.exit.value_or(-1)),
            .has_parcel = has_parcel,
            .time = result.time,
            .usage = {result.cpu_time, result.peak_memory}},
           {result.output, result.error_output, result.error, result.attachments});
}

void Board::post(const Refusal& refusal) {
    append({.kind = refusal.lasting ? Entry::Kind::refused_for_good : Entry::Kind::refused},
           {{}, {}, refusal.reason});
}

void Board::post_missing_input() {
    append({.kind = Entry::Kind::missing_input}, {});
}

void Board::post_changed_input() {
    shared_->has_changed_input = true;
}

void Board::request_cancellation() {
    shared_->is_cancellation_requested = true;
}

bool Board::is_cancellation_requested() const {
    return shared_->is_cancellation_requested;
}

void Board::close() {
    shared_->closed = true;
}

bool Board::is_closed() const {
    return shared_->closed;
}

void Board::record_death(int status, const Usage& usage) {
    const Clock::time_point now = Clock::now();
    shared_->death = {status, usage,
                      std::chrono::ceil<Duration>(now - running_since().value_or(now))};
    shared_->is_dead = true;
}

} // namespace peergrid
