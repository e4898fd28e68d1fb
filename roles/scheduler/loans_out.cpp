#include "scheduler/loans.hpp"

namespace peergrid {
namespace {

std::uint64_t tasks_in(const Room& room, const Demand& demand) {
    return room.fits(demand.needs)
               ? static_cast<std::uint64_t>(std::max(1.0, room.holds(demand.needs)))
               : 0;
}

} // namespace

Room Loans::room_on(const WorkerDesk& worker) const {
    Room room(worker.member().offer);
    for (const auto& [id, tasks] : worker.held()) {
        const JobQueue* job = pool_.queue(id);
        room.take(job != nullptr ? job->spec().needs : Resources{.cpus = 1},
                  static_cast<double>(tasks.size()));
    }
    return room;
}

Inventory Loans::inventory() const {
    Inventory inventory;
    for (const Member* worker : mesh_.linked(Role::worker)) {
        if (!worker->keeps(Role::worker) || worker->draining) continue;
        inventory.machines.push_back(Profile::of(*worker));
        inventory.places.add(places_of(*worker));
        const auto desk = pool_.workers.find(worker->id);
        if (desk == pool_.workers.end() || !desk->second.takes_tasks()) continue;
        if (const Room room = room_on(desk->second); room.cpus() >= 1) {
            Profile& free = inventory.idle.emplace_back(inventory.machines.back());
            free.amounts[Profile::cpus] = static_cast<float>(room.cpus());
            free.amounts[Profile::gpus] =
                static_cast<float>(std::max(0.0, room.holds({.gpus = 1})));
            free.amounts[Profile::memory] =
                static_cast<float>(std::max(0.0, room.holds({.memory = 1})));
        }
    }
    return inventory;
}

std::vector<WorkerDesk*> Loans::able_for(const Demand& demand) const {
    const Where where(demand.where);
    std::vector<WorkerDesk*> able;
    for (const Member* worker : mesh_.linked(Role::worker)) {
        const auto desk = pool_.workers.find(worker->id);
        if (desk != pool_.workers.end() && desk->second.takes_tasks() &&
            demand.is_met_by(*worker, where) &&
            desk->second.time_to_live().value_or(Duration::max()) >= demand.timeout)
            able.push_back(&desk->second);
    }
    return able;
}

Verdict Loans::assess(const Demand& demand) const {
    Verdict verdict{.fits = !pool_.lent_for(demand).empty()};
    for (const WorkerDesk* worker : able_for(demand)) {
        verdict.fits = true;
        const std::uint64_t tasks = tasks_in(room_on(*worker), demand);
        verdict.free += tasks;
        if (worker->held().empty()) verdict.spare += tasks;
    }
    return verdict;
}

// While the lead waits for reports, idle workers may be needed here in a moment.
void Loans::lend(wire::Borrow::Reader request) {
    if (dispatcher_.awaits_reports() || mesh_.self().is_in(read(request.getBorrower().getName())))
        return;
    const Demand demand = read(request.getDemand());
    Outgoing order;
    write(order->initLend(), read(request.getBorrower()));
    std::uint64_t lent = 0;
    for (WorkerDesk* worker : able_for(demand)) {
        if (lent >= request.getTasks() || !worker->held().empty()) continue;
        lent += tasks_in(Room(worker->member().offer), demand);
        worker->send_orders(true);
        worker->promise_elsewhere();
        mesh_.send(worker->id(), order);
    }
}

} // namespace peergrid
