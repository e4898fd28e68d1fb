// A runner, from the worker's side.
#pragma once

#include "exec/background.hpp"
#include "exec/board.hpp"
#include "exec/runner.hpp"

namespace peergrid {

class RunnerProcess : Pinned {
public:
    RunnerProcess(EventLoop& loop, Background& background, const RunnerSetup& setup,
                  std::vector<std::string> env);
    /// Returns once nothing that it started is left.
    ~RunnerProcess() override;

    void start(const JobSpec& spec, const Batch& batch);
    /// It kills whatever it runs, and exits.
    void end();
    [[nodiscard]] bool has_exited() const { return has_exited_; }
    /// It has got through a batch, and can take another.
    [[nodiscard]] bool is_idle() const {
        return is_idle_ && is_tidy_ && board_.is_closed() && !board_.is_cancellation_requested();
    }

    // As in Run, for the latest batch.
    [[nodiscard]] bool has_news() const { return rang_; }
    [[nodiscard]] Run::News collect(const JobSpec& spec);
    [[nodiscard]] TaskRange queued() const { return shifted(board_.unclaimed()); }
    [[nodiscard]] TaskRange withdraw(std::uint64_t most);
    void cancel();
    [[nodiscard]] TaskResult peek(const LogCursor& from) const;

private:
    void listen();
    [[nodiscard]] TaskRange shifted(TaskRange positions) const;
    /// Returns whether what the task printed is left in the spools.
    [[nodiscard]] bool explain_death(const JobSpec& spec, Run::News& news, bool is_sound) const;

    Background& background_;
    fs::path cgroup_;
    fs::path parcel_;
    fs::path short_link_;
    Fd output_;
    Fd error_output_;
    Fd board_file_;
    Fd request_;
    JobId job_; // whose spec is in `request_`
    std::size_t batch_offset_ = 0;
    Board board_{board_file_.get()};
    Fd bell_;
    EventLoop::Registration listening_;
    pid_t pid_ = 0;

    bool rang_ = false;
    bool has_exited_ = false;
    bool is_idle_ = false;
    bool is_tidy_ = true;
    bool is_proven_ = false; // it has got as far as a task
    Duration cpu_time_{};    // of the tasks that it has reported

    std::uint64_t first_ = 0;
    std::uint64_t size_ = 0;
    std::uint64_t collected_ = 0;
};

} // namespace peergrid
