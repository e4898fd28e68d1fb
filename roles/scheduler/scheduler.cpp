#include "scheduler/scheduler.hpp"

#include "scheduler/election.hpp"
#include "scheduler/lead.hpp"

namespace peergrid {

struct Scheduler::Parts {
    Parts(Mesh& mesh, std::unique_ptr<FactLog> opened_log, bool was_complete)
        : log(std::move(opened_log)), replicator(mesh, *log),
          election(mesh, *log, replicator, was_complete) {}

    std::unique_ptr<FactLog> log;
    Replicator replicator;
    Election election;
    std::optional<Lead> lead;
};

Scheduler::Scheduler(Mesh& mesh, std::unique_ptr<FactLog> log, bool was_complete,
                     GroupBounds bounds)
    : mesh_(mesh), bounds_(bounds),
      parts_(std::make_unique<Parts>(mesh, std::move(log), was_complete)) {}

Scheduler::~Scheduler() = default;

void Scheduler::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isSubscribe() || message.isCopy() || message.isSynced())
        parts_->replicator.on_message(from, message);
    else if (parts_->lead)
        parts_->lead->on_message(from, message);
}

void Scheduler::on_letter(Envelope from, Letter letter) {
    parts_->lead->on_letter(from, letter);
}

const RnTree* Scheduler::index() const {
    return parts_->lead && mesh_.self().serves ? &parts_->lead->index() : nullptr;
}

const FactLog& Scheduler::log() const {
    return *parts_->log;
}

void Scheduler::on_change() {
    if (parts_->lead) parts_->lead->record_workers_for_rival();
    parts_->election.yield();
    if (!mesh_.self().serves) parts_->lead.reset();
    parts_->replicator.on_change();
    if (parts_->lead)
        parts_->lead->on_change();
    else if (mesh_.self().serves)
        parts_->lead.emplace(mesh_, *parts_->log, parts_->replicator, bounds_);
}

void Scheduler::on_tick() {
    parts_->log->on_tick();
    parts_->replicator.on_tick();
    if (parts_->lead) parts_->lead->on_tick();
}

void Scheduler::settle() {
    parts_->election.step();
    if (parts_->lead && mesh_.self().serves) parts_->lead->settle();
    parts_->replicator.feed();
    parts_->log->commit();
}

bool Scheduler::has_handed_over() const {
    std::vector<const Member*> heirs = parts_->replicator.partners_with(parts_->log->have());
    std::erase_if(heirs, [](const Member* member) { return !member->keeps(Role::scheduler); });
    return !mesh_.self().leads && !heirs.empty() &&
           Quorum::possible(mesh_, Role::scheduler).met_by(heirs);
}

bool Scheduler::has_no_heir() const {
    return parts_->replicator.is_final() && parts_->replicator.is_synced_with_final_partners() &&
           parts_->log->unsynced_bytes() == 0;
}

} // namespace peergrid
