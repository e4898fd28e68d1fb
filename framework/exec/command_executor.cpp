#include <array>
#include <csignal>
#include <span>

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "exec/board.hpp"
#include "exec/executor.hpp"
#include "exec/filter_waiter.hpp"
#include "exec/start_failure.hpp"
#include "os/process.hpp"
#include "rows/command.hpp"

namespace peergrid {
namespace {

constexpr std::size_t short_read_bytes = 512;
constexpr std::chrono::milliseconds filter_check_interval(5);
constexpr const char* command_file_hint =
    "; to run each row as a command line, write -- bash -c {}";

struct Launch {
    const char* path = nullptr;
    char* const* argv = nullptr;
    int out = -1;
    int err = -1;
    int error = 0;
};

// Shares the runner's memory until execve. This is posix_spawn without its reset of every signal,
// which a runner has no need of, and with a signal for when the runner dies.
int become_command(void* argument) {
    auto& launch = *static_cast<Launch*>(argument);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dup2(launch.out, STDOUT_FILENO) >= 0 && dup2(launch.err, STDERR_FILENO) >= 0)
        execve(launch.path, launch.argv, environ);
    launch.error = errno;
    return 127; // which clone makes the exit code
}

class CommandExecutor final : public Executor {
public:
    explicit CommandExecutor(const JobSpec& spec) : spec_(spec), command_(spec) {}

    void run(const Row& row, TaskResult& result) override {
        usage_ = {};
        printed_ = 0;
        std::vector<std::string> words;
        try {
            words = command_.argv(row.cells(), row.get_task_number());
        } catch (const std::exception& error) {
            result.error = error.what();
            return;
        }
        if (program_.empty() || !command_.has_fixed_program())
            program_ = find_program(words.front());
        std::vector<char*> argv;
        argv.reserve(words.size() + 1);
        for (std::string& word : words) argv.push_back(word.data());
        argv.push_back(nullptr);

        // The ends to write to stay open here, so the pipes wake us for data and never for their
        // end.
        const auto [out, out_end] = make_pipe();
        const auto [err, err_end] = make_pipe();
        Launch launch{program_.c_str(), argv.data(), out_end.get(), err_end.get()};
        int handle = -1;
        reset_peak_memory();
        const pid_t pid =
            checked(clone(become_command, stack_.end(),
                          CLONE_VM | CLONE_VFORK | CLONE_PIDFD | SIGCHLD, &launch, &handle),
                    "starting a process");
        const Fd process(handle);
        if (launch.error != 0) {
            wait_for(pid);
            result.error = explain(words.front(), launch.error);
            return;
        }

        std::array<pollfd, 3> sources{
            {{out.get(), POLLIN, 0}, {err.get(), POLLIN, 0}, {handle, POLLIN, 0}}};
        const auto spool_at = Board::Clock::now() + limits::spool_after;
        while (sources[2].revents == 0 && result.error.empty()) {
            const std::size_t before = printed_;
            const bool is_quiet =
                !gather(sources, is_spooling_ ? -1 : limits::spool_after.count(), result);
            if (sources[2].revents == 0 && (is_quiet || Board::Clock::now() > spool_at))
                spool(result);
            // Waking for each line would cost more than printing it, so let some gather in the
            // pipe.
            if (sources[2].revents == 0 && !is_quiet && printed_ - before < short_read_bytes)
                poll(&sources[2], 1, 1);
        }
        if (sources[2].revents == 0) kill(pid, SIGKILL);
        const int status = wait_for(pid, &usage_);
        FilterWaiter filters(pid);
        while (filters.should_wait(usage_) && result.error.empty()) {
            const auto until = Board::Clock::now() + filter_check_interval;
            while (result.error.empty() &&
                   gather(std::span(sources).first(2), filter_check_interval.count(), result) &&
                   Board::Clock::now() < until) {
            }
        }
        if (filters.has_seen_child()) kill_descendants(&usage_);
        while (result.error.empty() && gather(std::span(sources).first(2), 0, result)) {
        }

        result.exit = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (status != 0 && result.error.empty()) result.error = describe_wait_status(status);
        if (result.exit == 127 && command_.is_only_a_placeholder())
            result.error += command_file_hint;
    }

    bool finish(TaskResult& result) override {
        bool is_spooled = false;
        if (std::exchange(is_spooling_, false)) {
            is_spooled = !drain_spool(runner_fd::output, result.output);
            is_spooled = !drain_spool(STDERR_FILENO, result.error_output) || is_spooled;
        }
        result.cpu_time = usage_.cpu_time;
        result.peak_memory = usage_.peak_memory;
        if (result.exit == 127 && command_.has_fixed_program())
            if (const std::string missing = what_was_missing(spec_, program_, result);
                !missing.empty())
                throw Refused(missing);
        return is_spooled;
    }

private:
    bool gather(std::span<pollfd> sources, long timeout_ms, TaskResult& result) {
        if (poll(sources.data(), sources.size(), static_cast<int>(timeout_ms)) <= 0) return false;
        for (const std::size_t i : {0U, 1U}) {
            const ssize_t count =
                sources[i].revents != 0 ? read(sources[i].fd, buffer_.data(), buffer_.size()) : 0;
            if (count <= 0) continue;
            (i == 0 ? result.output : result.error_output)
                .append(buffer_.data(), static_cast<std::size_t>(count));
            printed_ += static_cast<std::size_t>(count);
        }
        if (is_spooling_ || printed_ > limits::spool_bytes) spool(result);
        return true;
    }

    // The output of a quick command never touches the disk.
    void spool(TaskResult& result) {
        is_spooling_ = true;
        try {
            write_all(runner_fd::output, result.output);
            write_all(STDERR_FILENO, result.error_output);
        } catch (const std::system_error& error) {
            result.error = "its output cannot be stored: " + error.code().message();
            for (const int spool : {runner_fd::output, STDERR_FILENO})
                std::ignore = ftruncate(spool, 0);
        }
        result.output.clear();
        result.error_output.clear();
    }

    // Returns the task's error if its row is to blame, and throws if the worker is.
    [[nodiscard]] std::string explain(const std::string& name, int error) const {
        if (error == E2BIG)
            return "its arguments are too long for this system (Linux takes 128 KiB in one)";
        std::string why = why_not_started(name, program_, error);
        if (error == ENOMEM || error == EAGAIN || error == ENFILE || error == EMFILE ||
            error == ETXTBSY)
            throw std::runtime_error(why);
        if (command_.has_fixed_program()) throw Refused(why);
        if (command_.is_only_a_placeholder() && name.contains(' '))
            return fmt::format("no program '{}'{}", name, command_file_hint);
        return why;
    }

    const JobSpec& spec_;
    Command command_;
    std::string program_;
    Usage usage_;
    std::size_t printed_ = 0;
    bool is_spooling_ = false;
    std::array<char, 64 * limits::KiB> buffer_{};
    alignas(16) std::array<char, 32 * limits::KiB> stack_{};
};

} // namespace

std::unique_ptr<Executor> command_executor(const JobSpec& spec) {
    return std::make_unique<CommandExecutor>(spec);
}

} // namespace peergrid
