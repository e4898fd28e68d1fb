#include "exec/runner_process.hpp"

#include <algorithm>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "core/pack.hpp"
#include "exec/executor.hpp"
#include "exec/keeper.hpp"
#include "exec/spool_parcel.hpp"
#include "machine/cgroup.hpp"

namespace peergrid {
namespace {

Fd nameless_file(const std::string& path) {
    Fd file = open_file(path, O_RDWR | O_CREAT | O_APPEND);
    unlink(path.c_str());
    return file;
}

std::string read_from(const Fd& spool, std::uint64_t offset, std::size_t most) {
    const auto size = size_of(spool.get());
    return read_at(spool.get(), offset, std::min(most, size - std::min(size, offset)));
}

} // namespace

RunnerProcess::RunnerProcess(EventLoop& loop, Background& background, const RunnerSetup& setup,
                             std::vector<std::string> env)
    : background_(background), cgroup_(setup.cgroup), parcel_(setup.parcel()),
      short_link_(setup.short_link), output_(nameless_file(setup.folder.native() + ".out")),
      error_output_(nameless_file(setup.folder.native() + ".err")),
      board_file_(memory_file("peergrid-results")), request_(memory_file("peergrid-tasks")) {
    auto [ours, theirs] = socket_pair();
    bell_ = std::move(ours);
    listening_ = loop.on_readable(bell_.get(), [this] { listen(); });
    std::vector<std::string> argv = setup.words();
    argv.insert(argv.begin(), {"peergrid", "runner"});
    pid_ = spawn({own_program,
                  std::move(argv),
                  std::move(env),
                  {-1, error_output_.get(), error_output_.get(), theirs.get(), board_file_.get(),
                   request_.get(), output_.get()}});
}

RunnerProcess::~RunnerProcess() {
    end();
    if (pid_ > 0) wait_for(pid_);
    // In case its keeper was killed.
    TaskCgroup::remove(cgroup_);
    unlink(short_link_.c_str());
}

void RunnerProcess::start(const JobSpec& spec, const Batch& batch) {
    // The request file holds the offset of the batch, the job's spec, and the batch.
    if (job_ != batch.job) {
        job_.clear(); // in case a write fails
        const std::string packed_spec = pack(spec);
        batch_offset_ = sizeof batch_offset_ + packed_spec.size();
        write_at(request_.get(),
                 {reinterpret_cast<const char*>(&batch_offset_), sizeof batch_offset_}, 0);
        write_at(request_.get(), packed_spec, sizeof batch_offset_);
        job_ = batch.job;
    }
    const std::string request = pack(batch);
    write_at(request_.get(), request, batch_offset_);
    board_.open(static_cast<std::uint32_t>(batch.tasks.size()), request.size());
    first_ = batch.tasks.begin;
    size_ = batch.tasks.size();
    collected_ = 0;
    rang_ = is_idle_ = false;
    send(bell_.get(), "!", 1, MSG_NOSIGNAL); // if it has died, we hear of that
}

void RunnerProcess::end() {
    shutdown(bell_.get(), SHUT_WR);
}

void RunnerProcess::cancel() {
    board_.request_cancellation();
    kill(pid_, cancellation_signal);
}

void RunnerProcess::listen() {
    std::array<char, 256> bytes{};
    ssize_t count = 0;
    do {
        count = recv(bell_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    } while (count == std::ssize(bytes));
    rang_ = true;
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        has_exited_ = true;
        listening_.reset();
    }
}

Run::News RunnerProcess::collect(const JobSpec& spec) {
    rang_ = false;
    Run::News news;
    bool has_parcel = false;
    const bool is_sound =
        board_.take(news, has_parcel) && collected_ + news.results.size() <= size_;
    if (!is_sound) news = {};
    collected_ += news.results.size();
    for (const TaskResult& result : news.results) cpu_time_ += result.cpu_time;
    is_proven_ = is_proven_ || collected_ > 0;
    if (news.over)
        is_idle_ = !news.refusal && !news.saw_changed_input && !news.saw_missing_input;
    else if (has_exited_ || !is_sound)
        has_parcel = explain_death(spec, news, is_sound);
    if (has_parcel)
        news.parcel =
            spool_parcel(background_, output_.get(), error_output_.get(), parcel_, is_tidy_);
    return news;
}

TaskRange RunnerProcess::withdraw(std::uint64_t most) {
    const TaskRange taken = shifted(board_.withdraw(most));
    size_ -= taken.size();
    return taken;
}

// The spools pass to the next task at any moment, so look before and after.
TaskResult RunnerProcess::peek(const LogCursor& from) const {
    const auto since = board_.running_since();
    if (!since || queued().begin != from.task + 1) return {};
    TaskResult piece{.state = State::running,
                     .output = read_from(output_, from.output, limits::log_piece_bytes),
                     .error_output =
                         read_from(error_output_, from.error_output, limits::log_piece_bytes)};
    return board_.running_since() == since && board_.verdict() == Verdict::none ? piece
                                                                                : TaskResult{};
}

// Within what is ours, whatever a task has done to the board.
TaskRange RunnerProcess::shifted(TaskRange positions) const {
    return {first_ + std::clamp(positions.begin, collected_, size_), first_ + size_};
}

bool RunnerProcess::explain_death(const JobSpec& spec, Run::News& news, bool is_sound) const {
    news.over = true;
    const auto death = is_sound ? board_.death() : std::nullopt;
    std::string cause = death ? describe_wait_status(death->status) : "its runner was killed";
    if (death && WIFEXITED(death->status)) cause = "it ended its process, with " + cause;
    if (board_.verdict() != Verdict::none) cause = describe(board_.verdict(), spec);
    if (!is_sound) cause = "it overwrote its runner's memory";
    std::string output;
    std::string printed;
    bool is_spooled = !drain_spool(output_.get(), output);
    is_spooled = !drain_spool(error_output_.get(), printed) || is_spooled;

    if (collected_ < size_ && (!is_sound || board_.unclaimed().begin > collected_)) {
        const Board::Death last = death.value_or(Board::Death{});
        news.results.push_back(
            {.state = State::failed,
             .time = last.last_time,
             .cpu_time = std::max(last.usage.cpu_time - cpu_time_, Duration{}),
             .peak_memory = std::max(last.usage.peak_memory, board_.memory_seen()),
             .output = output,
             .error_output = printed,
             .error = cause});
        return is_spooled;
    }
    if (!is_proven_) {
        news.refusal = {fmt::format("before the first task, {} {:.500}", cause, printed),
                        death && (death->status != SIGKILL || board_.verdict() != Verdict::none)};
    }
    return false;
}

} // namespace peergrid
