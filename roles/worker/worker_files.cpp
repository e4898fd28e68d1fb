// What comes before and after a run: fetching its inputs, and shipping its outputs.
#include <algorithm>
#include <ranges>

#include "core/limits.hpp"
#include "worker/worker.hpp"

namespace peergrid {
namespace {
// A cancelled task's large output must not occupy its slot while no cache takes it.
constexpr Duration cancelled_upload_timeout = std::chrono::seconds(20);
} // namespace

// Work that could start now gets its inputs whatever the cap; the next gets them ahead of time.
void Worker::stage_inputs() {
    Room room = free_room();
    bool has_space = true;
    for (Work& work : queue_) {
        if (work.inputs && InputCache::needs_refetch(*work.inputs)) work.inputs.reset();
        const bool is_next = room.fits(work.spec->needs);
        if (is_next) room.take(work.spec->needs);
        if (work.inputs || (!is_next && !has_space)) continue;
        std::vector<Input> needed = work.spec->common_inputs(mesh_.self().platform);
        if (work.spec->stored_bytes_per_task > 0)
            needed.append_range(std::views::as_rvalue(work.batch.stored_inputs()));
        work.inputs = inputs_.lease(needed, is_next);
        has_space = has_space && work.inputs;
    }
    inputs_.settle();

    for (auto work = queue_.begin(); work != queue_.end(); ++work)
        if (const auto trouble = work->inputs ? inputs_.trouble(*work->inputs) : std::nullopt) {
            const Work troubled = std::move(*work);
            queue_.erase(work);
            give_up(troubled, *trouble);
            return;
        }
}

// An input of one task must not make the worker refuse the job's others for good.
void Worker::give_up(const Work& work, const InputCache::Trouble& trouble) {
    const Batch& batch = work.batch;
    if (!trouble.refusal.lasting ||
        !std::ranges::contains(batch.stored_inputs(), trouble.input, &Input::name)) {
        reporter_.give_back(batch.job, batch.tasks);
        refuse(batch.job, trouble.refusal);
        return;
    }
    std::vector<TaskResult> results;
    for (std::uint64_t task = batch.tasks.begin; task < batch.tasks.end; ++task)
        results.push_back({.task = task,
                           .state = State::failed,
                           .attempts = batch.attempt,
                           .peer = raw(mesh_.self().id),
                           .error = trouble.refusal.reason});
    reporter_.finish(*work.spec, batch, results);
}

// A few large ones at a time, and small ones beside them.
void Worker::ship_outputs() {
    std::size_t active = 0;
    std::size_t large = 0;
    for (const bool begun : {true, false})
        slots_.remove_if([&](Slot& slot) {
            if (!slot.shipment || slot.shipment->has_begun() != begun) return false;
            const bool is_large = slot.shipment->is_large();
            if (!begun &&
                (active >= limits::transfers || (is_large && large >= limits::large_transfers)))
                return false;
            auto result = slot.shipment->advance();
            if (!result && slot.cancelled_at &&
                mesh_.now() - *slot.cancelled_at > cancelled_upload_timeout)
                result = slot.shipment->abandon();
            if (result) finish(slot, {&*result, 1});
            if (!result) ++active;
            if (!result && is_large) ++large;
            return result.has_value();
        });
    pusher_.settle();
}

} // namespace peergrid
