#include "cache/cache.hpp"

#include "core/limits.hpp"

namespace peergrid {

Cache::Cache(Mesh& mesh, Disk& disk, std::unique_ptr<ChunkStore> store)
    : mesh_(mesh), shelf_(std::move(store)), receiver_(mesh, disk, shelf_, spreader_) {}

void Cache::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isOffers()) receiver_.on_offers(from, message.getOffers());
    if (message.isPutChunk()) receiver_.on_chunk(from, message.getPutChunk());
    if (message.isAnswers()) spreader_.on_answers(from, message.getAnswers());
    if (message.isChunk()) repairer_.on_chunk(from, message.getChunk());
    if (message.isCorrupt()) repairer_.examine(read(message.getCorrupt()));
    if (message.isGetChunk())
        requests_.push_back(
            {from, message.getGetChunk().getId(), read(message.getGetChunk().getHash())});
    if (message.isUnpin())
        for (const JobId& holder : read(message.getUnpin())) shelf_.release(holder);
}

void Cache::on_change() {
    reach_caches(mesh_);
    receiver_.on_change();
    spreader_.on_change();
    repairer_.on_change();
    was_leaving_ = mesh_.self().leaving.has(Role::cache);
    const Member* lead = mesh_.serving_lead();
    if (lead != nullptr && std::exchange(lead_, {mesh_.session(lead->id), lead->epoch}) != lead_)
        next_audit_ = {};
}

void Cache::on_tick() {
    shelf_.on_tick();
    repairer_.on_tick();
    audit();
}

void Cache::settle() {
    serve();
    receiver_.settle();
    repairer_.settle();
    spreader_.send();
    shelf_.commit();
}

// Readers check what they get. A slow one waits without holding up the others.
void Cache::serve() {
    for (auto request = requests_.begin();
         request != requests_.end() && reads_ < limits::chunks_being_read;) {
        if (mesh_.bulk_backlog(request->from) > limits::chunk_bytes) {
            ++request;
            continue;
        }
        ++reads_;
        shelf_.read(request->hash, [this, asked = *request](const std::string& sealed) {
            --reads_;
            if (sealed.empty() && asked.from != mesh_.self().id) repairer_.examine(asked.hash);
            Outgoing message;
            message->initChunk().setId(asked.id);
            message->getChunk().setSealed(as_data(sealed));
            mesh_.send_bulk(asked.from, message);
        });
        request = requests_.erase(request);
    }
}

// The lead answers with those that are forgotten: this cache may have missed that, or been sent
// more for them since.
void Cache::audit() {
    if (mesh_.serving_lead() == nullptr) return;
    if (mesh_.now() >= next_active_audit_) {
        next_active_audit_ = mesh_.now() + limits::audit_delay;
        for (std::set<JobId>* holders : {&receiver_.writing_holders, &receiver_.copied_holders}) {
            tell_lead({holders->begin(), holders->end()}, holders == &receiver_.writing_holders);
            holders->clear();
        }
    }
    if (mesh_.now() >= next_audit_) audit_cursor_.emplace();
    if (!audit_cursor_) return;
    next_audit_ = mesh_.now() + limits::repair_every;
    const std::vector<JobId> holders =
        shelf_.store().holders_after(*audit_cursor_, limits::holders_per_message);
    audit_cursor_ = holders.empty() ? std::nullopt : std::optional(holders.back());
    tell_lead(holders, false);
}

void Cache::tell_lead(const std::vector<JobId>& holders, bool are_active) {
    if (holders.empty()) return;
    Outgoing message;
    write(message->initPinnedBy().initHolders(length(holders)), holders);
    message->getPinnedBy().setAreActive(are_active);
    mesh_.send(mesh_.serving_lead()->id, message);
}

} // namespace peergrid
