// Runs tasks: a queue of batches, and a slot for each that fits beside the others. It keeps running
// without a lead.
#pragma once

#include <algorithm>
#include <deque>
#include <list>

#include "worker/input_cache.hpp"
#include "worker/reporter.hpp"
#include "worker/shipment.hpp"

namespace peergrid {

class Worker final : public Actor {
public:
    Worker(Mesh& mesh, Launcher& launcher, std::optional<Time> expires,
           std::optional<std::uint64_t> cache_bytes);
    /// Takes over the inputs that `earlier` has unpacked.
    Worker(Mesh& mesh, Launcher& launcher, std::optional<Time> expires, Worker& earlier);

    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    /// It runs nothing, and has no result that a lead could still take.
    [[nodiscard]] bool has_handed_over() const;
    [[nodiscard]] bool has_tasks() const { return !slots_.empty() || !queue_.empty(); }
    /// A task runs, as opposed to waiting for its inputs, or for its outputs to be stored.
    [[nodiscard]] bool computes() const {
        return std::ranges::any_of(slots_, [](const Slot& slot) { return !slot.shipment; });
    }
    [[nodiscard]] bool is_idle() const { return !has_tasks() && reporter_.all_acknowledged(); }
    [[nodiscard]] std::uint32_t free_cpus() const {
        return static_cast<std::uint32_t>(free_room().cpus());
    }

private:
    struct Work {
        std::shared_ptr<const JobSpec> spec;
        Batch batch;
        std::optional<InputCache::Lease> inputs;

        [[nodiscard]] bool is_ready() const { return inputs && InputCache::is_ready(*inputs); }
        [[nodiscard]] Work part(TaskRange tasks) const {
            return {spec, batch.slice(tasks), inputs};
        }
    };
    struct Slot {
        Work work;
        TaskRange left; ///< Neither finished nor withdrawn.
        Grant grant;
        std::unique_ptr<Run> run;
        std::unique_ptr<Shipment> shipment; ///< Of the one task that is left.
        /// Since then the leader has not counted its task as held, and only awaits its output.
        std::optional<Time> cancelled_at;

        /// How many tasks could move. The first counts as started: taking it would idle the slot.
        [[nodiscard]] std::uint64_t spare() const {
            return left.empty() ? 0 : std::min(run->queued().size(), left.size() - 1);
        }
    };

    void obey(wire::Orders::Reader orders);
    void accept(Batch batch);
    void cancel_running_tasks(const JobId& job);
    void drop(const JobId& job, const TaskSet& tasks);
    void give_back_half(const JobId& job);
    void give_back_unstarted();
    void give_back_running();
    void answer(PeerId lead, wire::Peek::Reader peek);
    void refuse(const JobId& job, Refusal refusal);

    // worker_files.cpp
    void stage_inputs();
    void give_up(const Work& work, const InputCache::Trouble& trouble);
    void ship_outputs();
    [[nodiscard]] Room free_room() const;

    void collect(bool all);
    /// Returns whether the slot is free again.
    [[nodiscard]] bool collect(Slot& slot);
    void finish(const Slot& slot, std::span<TaskResult> results);
    [[nodiscard]] TaskRange withdraw(Slot& slot, std::uint64_t most);
    void fill_slots();
    void start(Work work, Room& room);
    [[nodiscard]] bool split_a_run(Room& room);
    void report();

    Mesh& mesh_;
    Launcher& launcher_;
    Reporter reporter_;
    InputCache inputs_;
    Pusher pusher_{mesh_};
    std::deque<Work> queue_;
    std::list<Slot> slots_;                                 // the busy ones
    std::map<JobId, std::shared_ptr<const JobSpec>> specs_; // sent on the current connection
    std::vector<PeerId> unreachable_caches_;
    bool has_started_task_ = false;
};

} // namespace peergrid
