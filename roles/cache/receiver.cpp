#include "cache/receiver.hpp"

#include <algorithm>

#include "core/blob.hpp"
#include "core/limits.hpp"
#include "transfer/homes.hpp"

namespace peergrid {

using Kind = wire::Answer::Kind;

void Receiver::on_offers(PeerId from, capnp::List<wire::Offer>::Reader offers) {
    if (!mesh_.self().keeps(Role::cache)) return; // the sender is about to hear of that
    const bool is_only_copy = chunk_rule(mesh_).copies < 2;
    for (const auto given : offers) {
        const auto offer =
            std::make_shared<Offer>(Offer{from,
                                          mesh_.session(from),
                                          given.getId(),
                                          {read(given.getHolder()), read(given.getHash())},
                                          given.getRelay()});
        if (offer->pin.holder.empty() || offer->pin.hash.size() != hash_bytes)
            throw MalformedMessage("a malformed offer");
        if (!shelf_.store().has(offer->pin.hash))
            queued_[offer->relay][from].push_back(offer);
        else if (given.getVerify() || (offer->relay && is_only_copy))
            unverified_.push_back(offer); // no other copy could repair it
        else
            keep(offers_.emplace_back(offer), nullptr);
    }
}

// A damaged copy is requested like a missing one, and overwritten.
void Receiver::verify_chunk(const std::shared_ptr<Offer>& offer) {
    offer->state = Offer::State::verifying;
    ++verifying_count_;
    shelf_.read(offer->pin.hash, [this, offer](const std::string& sealed) {
        --verifying_count_;
        if (is_sealed(sealed, offer->pin.hash))
            keep(offer, nullptr);
        else if (offers_.remove(offer) > 0)
            queued_[offer->relay][offer->from].push_back(offer);
    });
}

void Receiver::on_chunk(PeerId from, wire::Chunk::Reader chunk) {
    const auto offer = std::ranges::find_if(offers_, [&](const auto& known) {
        return known->id == chunk.getId() && known->from == from &&
               known->state == Offer::State::wanted;
    });
    if (offer == offers_.end()) return;
    if (is_sealed(view(chunk.getSealed()), (*offer)->pin.hash)) {
        keep(*offer, std::make_shared<const std::string>(view(chunk.getSealed())));
    } else {
        answers_[from].push_back({chunk.getId(), Kind::REFUSED, "a chunk did not match its hash"});
        offers_.erase(offer);
    }
}

// The copy to the other cache overlaps with the write here.
void Receiver::keep(const std::shared_ptr<Offer>& offer, const Shelf::Sealed& sealed) {
    offer->state = Offer::State::writing;
    offer->is_known_here = !sealed;
    shelf_.keep(offer->pin, sealed, [this, offer] {
        offer->state = Offer::State::synced;
        (offer->relay ? writing_holders : copied_holders).insert(offer->pin.holder);
    });
    if (offer->relay) offer->spread = spreader_.spread(offer->pin, sealed);
}

void Receiver::on_change() {
    const auto is_void = [&](const auto& offer) {
        return !mesh_.self().keeps(Role::cache) || mesh_.session(offer->from) != offer->session;
    };
    offers_.remove_if(is_void);
    unverified_.remove_if(is_void);
    for (auto& [relay, senders] : queued_)
        std::erase_if(senders, [&](const auto& entry) { return is_void(entry.second.front()); });
}

bool Receiver::conclude(Offer& offer) {
    const bool is_under_replicated =
        offer.spread && !offer.spread->is_done && offer.spread->is_under_replicated;
    if (offer.state != Offer::State::synced ||
        (offer.spread && !offer.spread->is_done && !is_under_replicated))
        return false;
    const std::string refusal = offer.spread ? offer.spread->refusal : "";
    // The copy that was here may have been damaged, or lost its last pin just before this one.
    if (offer.is_known_here && (!refusal.empty() || !shelf_.store().has(offer.pin.hash)))
        queued_[offer.relay][offer.from].push_back(std::make_shared<Offer>(
            Offer{offer.from, offer.session, offer.id, offer.pin, offer.relay}));
    else if (is_under_replicated)
        answers_[offer.from].push_back({offer.id, Kind::UNDER_REPLICATED});
    else
        answers_[offer.from].push_back(
            {offer.id, refusal.empty() ? Kind::STORED : Kind::REFUSED, refusal});
    return true;
}

// Senders take turns, so a small upload does not wait for a large one.
void Receiver::invite() {
    for (auto& [relay, senders] : queued_) {
        if (senders.empty()) continue;
        std::size_t taken = 0;
        std::uint64_t coming = 0;
        for (const auto& offer : offers_) {
            if (!offer->wanted_at || (offer->state == Offer::State::wanted &&
                                      mesh_.now() - *offer->wanted_at > limits::chunk_patience))
                continue;
            if (offer->relay == relay) ++taken;
            if (offer->state != Offer::State::synced) coming += limits::chunk_bytes;
        }
        while (taken < limits::chunks_awaited && !senders.empty()) {
            const bool has_room = disk_.room() >= coming + limits::chunk_bytes;
            if (!has_room && coming > 0) break; // those may turn out to be small
            auto sender = senders.upper_bound(last_invited_);
            if (sender == senders.end()) sender = senders.begin();
            last_invited_ = sender->first;
            const std::shared_ptr<Offer> offer = std::move(sender->second.front());
            sender->second.pop_front();
            if (sender->second.empty()) senders.erase(sender);

            if (!has_room) {
                mesh_.update([](Member& self) { self.disk_is_full = true; });
                answers_[offer->from].push_back(
                    {offer->id, Kind::DISK_FULL,
                     fmt::format("the disk of the cache {} is full; free some space, or `peergrid "
                                 "forget` old jobs",
                                 describe(mesh_.self()))});
                continue;
            }
            offer->state = Offer::State::wanted;
            offer->wanted_at = mesh_.now();
            offers_.push_back(offer);
            answers_[offer->from].push_back({offer->id, Kind::WANTED});
            ++taken;
            coming += limits::chunk_bytes;
        }
    }
}

void Receiver::settle() {
    offers_.remove_if([&](const auto& offer) { return conclude(*offer); });
    for (; !unverified_.empty() && verifying_count_ < limits::chunks_awaited;
         unverified_.pop_front())
        verify_chunk(offers_.emplace_back(unverified_.front()));
    invite();
    for (const auto& [to, answers] : std::exchange(answers_, {})) {
        Outgoing message;
        auto list = message->initAnswers(length(answers));
        for (unsigned i = 0; i < list.size(); ++i) {
            list[i].setId(answers[i].id);
            list[i].setKind(answers[i].kind);
            list[i].setWhy(as_data(answers[i].why));
        }
        mesh_.send(to, message);
    }
}

} // namespace peergrid
