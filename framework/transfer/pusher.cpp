#include "transfer/pusher.hpp"

namespace peergrid {

// The ids are drawn, since a peer's worker and its cache each have a pusher, and share its links.
Pusher::Handle Pusher::push(Push push) {
    const std::uint64_t id = mesh_.ambient().random();
    auto handle = std::make_shared<Push>(std::move(push));
    pending_[id] = {handle, handle->cache, cache_session(mesh_, handle->cache)};
    unsent_[handle->cache].push_back(id);
    return handle;
}

void Pusher::settle() {
    for (auto& [cache, ids] : std::exchange(unsent_, {})) {
        std::erase_if(ids, [&](std::uint64_t id) {
            return !pending_.contains(id) ||
                   (pending_[id].push.expired() && pending_.erase(id) > 0);
        });
        Outgoing message;
        auto offers = message->initOffers(length(ids));
        for (unsigned i = 0; i < offers.size(); ++i) {
            const Handle push = pending_.at(ids[i]).push.lock();
            offers[i].setId(ids[i]);
            offers[i].setHolder(push->pin.holder);
            offers[i].setHash(as_data(push->pin.hash));
            offers[i].setRelay(push->relay);
            offers[i].setVerify(push->verify);
        }
        mesh_.send(cache, message);
    }
}

void Pusher::on_answers(PeerId from, capnp::List<wire::Answer>::Reader answers) {
    for (const auto answer : answers) {
        const std::uint64_t id = answer.getId();
        if (!pending_.contains(id)) continue;
        if (answer.getKind() != wire::Answer::Kind::WANTED) {
            end(id, get_outcome(answer.getKind()), read(answer.getWhy()));
            continue;
        }
        const Send send = [this, from, id](std::string_view sealed) {
            Outgoing message;
            message->initPutChunk().setId(id);
            message->getPutChunk().setSealed(as_data(sealed));
            mesh_.send_bulk(from, message);
            if (sealed.empty()) end(id, Outcome::refused, "its sender cannot read it");
        };
        if (const Handle push = pending_[id].push.lock())
            push->supply(send);
        else
            send({});
    }
}

// A cache publishes `disk_is_full` before it answers `diskFull`, so the next choice avoids it.
Pusher::Outcome Pusher::get_outcome(wire::Answer::Kind kind) const {
    using Kind = wire::Answer::Kind;
    if (kind == Kind::STORED) return Outcome::stored;
    if (kind == Kind::UNDER_REPLICATED) return Outcome::under_replicated;
    if (kind == Kind::DISK_FULL && !chunk_rule(mesh_).uses_full_caches) return Outcome::interrupted;
    return Outcome::refused;
}

void Pusher::on_change() {
    std::vector<std::uint64_t> interrupted;
    for (const auto& [id, pending] : pending_)
        if (cache_session(mesh_, pending.cache) != pending.session ||
            !mesh_.linked(pending.cache)->keeps(Role::cache))
            interrupted.push_back(id);
    for (const std::uint64_t id : interrupted) end(id, Outcome::interrupted);
}

void Pusher::end(std::uint64_t id, Outcome outcome, const std::string& why) {
    const auto pending = pending_.extract(id);
    if (const Handle push = pending ? pending.mapped().push.lock() : nullptr)
        push->done(outcome, why);
}

} // namespace peergrid
