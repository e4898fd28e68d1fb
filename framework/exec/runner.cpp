#include "exec/runner.hpp"

#include <csignal>
#include <thread>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "core/pack.hpp"
#include "exec/executor.hpp"
#include "exec/keeper.hpp"
#include "exec/task_context.hpp"
#include "files/unpack.hpp"

namespace peergrid {
namespace {

using Clock = Board::Clock;

void ring() {
    send(runner_fd::bell, "!", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Reads what RunnerProcess::start writes, and decodes a spec once for consecutive batches of a job.
class RequestReader {
public:
    Batch read_batch(std::size_t size_bytes) {
        std::size_t offset = 0;
        read_at(runner_fd::request, 0, sizeof offset)
            .copy(reinterpret_cast<char*>(&offset), sizeof offset);
        Batch batch = unpack_batch(read_at(runner_fd::request, offset, size_bytes));
        if (batch.job != job_) {
            spec_ = unpack_spec(read_at(runner_fd::request, sizeof offset, offset - sizeof offset));
            job_ = batch.job;
        }
        return batch;
    }
    [[nodiscard]] const JobSpec& get_spec() const { return spec_; }

private:
    JobId job_;
    JobSpec spec_;
};

void run_batch(Board& board, TaskContext& context, const RunnerSetup& setup,
               RequestReader& reader) {
    Batch batch = reader.read_batch(board.request_bytes());
    const JobSpec& spec = reader.get_spec();
    if (spec.stored_bytes_per_task > 0)
        batch.rows = unspilled(batch.rows, [&](const Blob& bundle) {
            const fs::path directory = setup.inputs / Input::own(bundle).name;
            check_unpacked_input(directory);
            return read_file(get_files_directory(directory) / spilled_row_file, limits::row_bytes);
        });
    context.enter(spec, batch);
    const auto executor = spec.kind == JobSpec::Kind::function
                              ? function_executor(spec, setup.inputs)
                              : command_executor(spec);
    TaskResult result;
    auto rang = Clock::now();
    while (const auto position = board.claim()) {
        const std::uint64_t task = batch.tasks.begin + *position;
        const Row row(spec, task, batch.rows, *position);
        std::string start_error = context.begin_task(spec, batch, *position, row);
        const auto began = Clock::now();
        // Results that are getting old should not also wait for this task.
        if (began - rang > limits::result_delay && *position > 0) {
            ring();
            rang = began;
        }
        result.exit.reset();
        for (std::string* text :
             {&result.output, &result.error_output, &result.error, &result.attachments})
            text->clear();
        if (!start_error.empty()) {
            board.post({.state = State::failed, .error = std::move(start_error)}, false);
            continue;
        }
        board.begin_task(began);
        executor->run(row, result);
        const bool is_condemned = !board.end_task();
        result.time = std::chrono::ceil<Duration>(Clock::now() - began);
        if (result.exit == 128 + SIGTERM && !is_condemned)
            std::this_thread::sleep_for(limits::signal_sweep);
        const bool is_spooled = executor->finish(result);
        if (is_condemned) {
            result.error = describe(board.verdict(), spec);
            result.peak_memory = std::max(result.peak_memory, board.memory_seen());
        }
        const bool collects_files = spec.cwd.empty() && board.verdict() != Verdict::cancelled;
        const bool has_parcel =
            (collects_files && context.workspace.collect(spec, row, result)) || is_spooled;
        result.state = result.error.empty() ? State::succeeded : State::failed;
        board.post(result, has_parcel);
        if (is_condemned) _exit(0); // the keeper may still be killing
        if (has_parcel) return;
    }
}

[[noreturn]] void run_tasks(Board& board, const RunnerSetup& setup, int keeper_bell) {
    TaskContext context(setup);
    RequestReader reader;
    for (char go = 0; recv(runner_fd::bell, &go, 1, 0) == 1 || errno == EINTR; errno = 0) {
        if (std::exchange(go, 0) == 0) continue;
        if (setup.timeout > Duration{} || setup.memory > 0) eventfd_write(keeper_bell, 1);
        try {
            run_batch(board, context, setup, reader);
        } catch (const MissingInput&) {
            board.post_missing_input();
        } catch (const ChangedInput&) {
            board.post_changed_input();
        } catch (const Refused& refused) {
            board.post(Refusal{refused.what(), true});
        } catch (const std::exception& error) {
            board.post(Refusal{error.what(), false});
        }
        board.close();
        ring();
    }
    _exit(0);
}

} // namespace

std::vector<std::string> RunnerSetup::words() const {
    std::vector<std::string> words{folder,
                                   inputs,
                                   cgroup,
                                   std::to_string(timeout.count()),
                                   std::to_string(memory),
                                   copies_inputs ? "copy" : "link",
                                   std::to_string(max_watch_count),
                                   std::to_string(max_copied_bytes),
                                   short_link};
    words.append_range(locks);
    return words;
}

RunnerSetup RunnerSetup::from_words(const std::vector<std::string>& words) {
    return {words.at(0),
            words.at(1),
            words.at(2),
            Duration(std::stol(words.at(3))),
            std::stoul(words.at(4)),
            words.at(5) == "copy",
            std::stoul(words.at(6)),
            std::stoul(words.at(7)),
            words.at(8),
            {words.begin() + 9, words.end()}};
}

void runner_main(const RunnerSetup& setup) {
    prctl(PR_SET_NAME, "peergrid-runner");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const int fd : {runner_fd::bell, runner_fd::board, runner_fd::request, runner_fd::output})
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    Board board(runner_fd::board);
    const TaskCgroup cgroup(setup.cgroup, setup.memory);
    const Fd keeper_bell(checked(eventfd(0, EFD_CLOEXEC), "eventfd"));
    std::vector<Fd> locks;
    for (const std::string& lock : setup.locks) locks.push_back(open_file(lock, O_RDWR | O_CREAT));

    const sigset_t keeper_signals = get_keeper_signals();
    sigprocmask(SIG_BLOCK, &keeper_signals, nullptr);
    const pid_t executor = checked(fork(), "fork");
    if (executor > 0) keep(executor, board, setup, cgroup, keeper_bell.get());
    sigprocmask(SIG_UNBLOCK, &keeper_signals, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setpgid(0, 0); // so that a function's kill(0, ...) spares the parent
    cgroup.enter();
    for (const Fd& lock : locks) flock(lock.get(), LOCK_EX); // the keeper shares these
    run_tasks(board, setup, keeper_bell.get());
}

} // namespace peergrid
