#include "scheduler/lead.hpp"

#include <algorithm>

#include "scheduler/overview.hpp"

namespace peergrid {

Lead::Lead(Mesh& mesh, FactLog& log, const Replicator& replicator, GroupBounds bounds)
    : mesh_(mesh), log_(log), gate_(replicator), pins_(mesh, log, replicator, gate_),
      dispatcher_(mesh, log, replicator, gate_),
      front_desk_(mesh, log, replicator, gate_, dispatcher_), recruiter_(mesh),
      embassy_(mesh, log.ledger(), dispatcher_, bounds) {
    log.on_fact = [this](const Fact& fact, bool own) {
        dispatcher_.on_fact(fact, own);
        front_desk_.on_fact(fact);
        pins_.on_fact(fact);
    };
    recruiter_.on_promoted = [&log](const Member& member, Role role) {
        log.append({.kind = Fact::Kind::promoted,
                    .source = static_cast<std::uint16_t>(role),
                    .peer = member.id,
                    .error = member.host});
    };
    publish_chunk_rule();
}

Lead::~Lead() {
    log_.on_fact = nullptr;
}

void Lead::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isReport()) dispatcher_.on_report(from, message.getReport());
    if (message.isPeeked()) front_desk_.on_peeked(message.getPeeked());
    if (message.isPinnedBy()) pins_.on_pinned_by(from, message.getPinnedBy());
    if (message.isRequest() && message.getRequest().isPlace()) {
        embassy_.place(from, message.getRequest());
    } else if (message.isRequest() && message.getRequest().isOverview()) {
        Outgoing reply;
        reply->initReply().setId(message.getRequest().getId());
        write_overview(reply->getReply().initOverview(), log_.ledger(), dispatcher_.pool(),
                       index());
        mesh_.send(from, reply);
    } else if (message.isRequest()) {
        staffing_due_ = staffing_due_ || !front_desk_.has_had_visitors();
        const auto request = message.getRequest();
        if (request.isKnock() || request.isAddRows()) pins_.on_upload(read(request.getJob()), from);
        front_desk_.on_request(from, request);
    }
}

void Lead::on_change() {
    publish_chunk_rule();
    dispatcher_.on_change();
    embassy_.on_change();
    staffing_due_ = true;
}

void Lead::on_tick() {
    pins_.on_tick();
    dispatcher_.on_tick();
    front_desk_.on_tick();
    embassy_.on_tick();
    staffing_due_ = true;
}

void Lead::settle() {
    if (std::exchange(staffing_due_, false)) staff();
    gate_.release();
    front_desk_.settle();
    dispatcher_.settle();
    front_desk_.settle(); // the dispatcher may have failed tasks that a client waits for
    embassy_.settle();
}

void Lead::staff() {
    const std::size_t wanted = redundancy(mesh_);
    for (const Role role : held_roles) {
        recruiter_.fill(role, wanted, front_desk_.has_had_visitors());
        recruiter_.trim(role, wanted);
    }
    release_monitors();
}

void Lead::publish_chunk_rule() {
    const ChunkRule rule = choose_chunk_rule(mesh_);
    if (rule != mesh_.self().chunk_rule)
        mesh_.update([&](Member& self) { self.chunk_rule = rule; });
}

// A leaving scheduler or cache judges for itself, since only it knows all that it holds.
void Lead::release_monitors() {
    const std::vector<const Member*> monitors = mesh_.linked(Role::monitor);
    std::vector<const Member*> staying = monitors;
    std::erase_if(staying, [&](const Member* member) { return !member->keeps(Role::monitor); });
    if (staying.size() == monitors.size() ||
        !Quorum::possible(mesh_, Role::monitor).met_by(staying))
        return;
    Outgoing message;
    message->setRelease(static_cast<std::uint8_t>(Role::monitor));
    for (const Member* monitor : monitors)
        if (!monitor->keeps(Role::monitor)) mesh_.send(monitor->id, message);
}

} // namespace peergrid
