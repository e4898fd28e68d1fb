#include "sim/launcher.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid::sim {

namespace {

class SimParcel final : public Parcel {
public:
    explicit SimParcel(const std::string& error_output) {
        BlobWriter writer([this](Chunk chunk) { chunks_.push_back(std::move(chunk)); }, 0);
        writer.write(error_output);
        outcome_.attachments.error_output = writer.finish();
    }

    [[nodiscard]] bool is_large() const override {
        return outcome_.attachments.error_output.size > limits::chunk_bytes;
    }
    [[nodiscard]] std::optional<Chunk> next() override {
        if (taken_ == chunks_.size()) return std::nullopt;
        return std::move(chunks_[taken_++]);
    }
    [[nodiscard]] std::optional<Outcome> outcome() const override {
        return taken_ == chunks_.size() ? std::optional(outcome_) : std::nullopt;
    }

private:
    std::vector<Chunk> chunks_;
    std::size_t taken_ = 0;
    Outcome outcome_;
};

} // namespace

class SimLauncher::SimIntake final : public Intake {
public:
    SimIntake(SimLauncher& launcher, std::string name)
        : launcher_(launcher), name_(std::move(name)) {}
    ~SimIntake() override { launcher_.inputs.erase(name_); }

    [[nodiscard]] bool has_room() const override { return true; }
    void write(std::string bytes) override { bytes_ += bytes; }
    void close() override {
        launcher_.inputs[name_] = std::move(bytes_);
        is_closed_ = true;
    }
    [[nodiscard]] std::optional<std::string> outcome() const override {
        return is_closed_ ? std::optional<std::string>("") : std::nullopt;
    }

private:
    SimLauncher& launcher_;
    std::string name_;
    std::string bytes_;
    bool is_closed_ = false;
};

class SimLauncher::SimRun final : public Run {
public:
    SimRun(SimLauncher& launcher, JobSpec spec, Batch batch, std::vector<std::uint32_t> gpus)
        : gpus(std::move(gpus)), launcher_(launcher), spec_(std::move(spec)),
          batch_(std::move(batch)), queued_(batch_.tasks), rang_at_(launcher.process_.now()) {
        launcher.runs_.insert(this);
        after(20us, [this] { start_next(); });
    }
    ~SimRun() override { launcher_.runs_.erase(this); }

    const std::vector<std::uint32_t> gpus;
    [[nodiscard]] const Resources& needs() const { return spec_.needs; }

    [[nodiscard]] bool has_news() const override { return rang_; }
    [[nodiscard]] News collect() override {
        rang_ = false;
        return {std::exchange(news_.results, {}), news_.over, news_.refusal,
                std::move(news_.parcel),          false,      news_.saw_missing_input};
    }
    [[nodiscard]] TaskRange queued() const override { return queued_; }
    [[nodiscard]] TaskRange withdraw(std::uint64_t most) override {
        const TaskRange taken{queued_.end - std::min(most, queued_.size()), queued_.end};
        queued_.end = taken.begin;
        return taken;
    }
    void cancel() override {
        after(1ms, [this] { finish_task(); });
    }

private:
    void after(Duration delay, std::function<void()> event) {
        launcher_.process_.after(delay, [alive = std::weak_ptr(alive_), event = std::move(event)] {
            if (!alive.expired()) event();
        });
    }

    void start_next() {
        news_.refusal = launcher_.refusal;
        news_.saw_missing_input = std::ranges::any_of(
            inputs_, [&](const Input& input) { return !launcher_.inputs.contains(input.name); });
        news_.over = queued_.empty() || news_.refusal || news_.saw_missing_input;
        if (const Time now = launcher_.process_.now();
            news_.over || now - rang_at_ > limits::result_delay) {
            rang_ = true;
            rang_at_ = now;
        }
        if (news_.over) return;
        running_ = launcher_.behaviour_({spec_, batch_, queued_.begin++});
        after(running_->time, [this] { finish_task(); });
    }

    void finish_task() {
        if (!running_) return; // it was cancelled
        TaskResult& result = news_.results.emplace_back(*std::exchange(running_, std::nullopt));
        if (result.attachments.empty()) {
            start_next();
            return;
        }
        news_.parcel = std::make_unique<SimParcel>(std::exchange(result.attachments, {}));
        news_.over = rang_ = true;
        launcher_.runs_.erase(this); // it only waits for its parcel to be stored
    }

    SimLauncher& launcher_;
    JobSpec spec_;
    std::vector<Input> inputs_ = spec_.common_inputs({});
    Batch batch_;
    TaskRange queued_;
    std::optional<TaskResult> running_;
    News news_;
    bool rang_ = false;
    Time rang_at_;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

std::unique_ptr<Run> SimLauncher::start(const JobSpec& spec, const Batch& batch,
                                        const Grant& grant) {
    return std::make_unique<SimRun>(*this, spec, batch, grant.gpus);
}

std::unique_ptr<Intake> SimLauncher::unpack(const Input& input) {
    ++intakes;
    return std::make_unique<SimIntake>(*this, input.name);
}

std::vector<std::pair<Resources, std::vector<std::uint32_t>>> SimLauncher::in_use() const {
    std::vector<std::pair<Resources, std::vector<std::uint32_t>>> uses;
    for (const SimRun* run : runs_) uses.emplace_back(run->needs(), run->gpus);
    return uses;
}

} // namespace peergrid::sim
