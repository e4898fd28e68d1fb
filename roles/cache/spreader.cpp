#include "cache/spreader.hpp"

#include <algorithm>

#include "group/staffing.hpp"

namespace peergrid {

Spreader::Handle Spreader::spread(Pin pin, Shelf::Sealed sealed) {
    while (!open_.empty() && open_.front().expired()) open_.pop_front();
    auto spread = std::make_shared<Spread>(Spread{std::move(pin), std::move(sealed)});
    open_.push_back(spread);
    review(spread);
    return spread;
}

void Spreader::on_change() {
    pusher_.on_change();
    open_.remove_if([](const auto& spread) { return spread.expired(); });
    for (const auto& spread : open_) review(spread.lock());
}

void Spreader::review(const Handle& spread) {
    if (!spread->refusal.empty()) return;
    const ChunkRule rule = chunk_rule(mesh_);
    std::vector<const Member*> homes = caches_for(mesh_, spread->pin.hash);
    std::erase_if(homes, [&](const Member* cache) { return !accepts_chunks(*cache, rule); });
    homes.resize(std::min<std::size_t>(homes.size(), std::max<std::size_t>(rule.homes, 2)));

    // Only the lead says how many homes a chunk has. A full cache keeps its chunks, because
    // deleting them would make it their home again.
    const Member& self = mesh_.self();
    spread->belongs_here =
        std::ranges::contains(homes, &self) || self.disk_is_full || mesh_.serving_lead() == nullptr;
    const bool may_delete = !spread->belongs_here || !self.keeps(Role::cache);

    bool all_have_it = !homes.empty();
    for (const Member* home : homes) {
        const LinkId session = cache_session(mesh_, home->id);
        const auto confirmed = spread->confirmed.find(home->id);
        if (home == &self ||
            (confirmed != spread->confirmed.end() && confirmed->second.first == session &&
             (confirmed->second.second || !may_delete)))
            continue;
        all_have_it = false;
        if (session != LinkId::none && !spread->pushes.contains(home->id))
            push(spread, home->id, may_delete);
    }
    spread->is_done = all_have_it && Quorum{rule.copies, rule.hosts}.met_by(homes);
    spread->is_under_replicated = !spread->is_done && (all_have_it || homes.empty());
}

void Spreader::push(const Handle& spread, PeerId cache, bool verify) {
    const auto supply = [this, hash = spread->pin.hash,
                         sealed = spread->sealed](const Pusher::Send& send) {
        if (sealed)
            send(*sealed);
        else
            shelf_.read(hash, [hash, send](const std::string& read) {
                send(is_sealed(read, hash) ? read : "");
            });
    };
    const auto done = [this, cache, verify, weak = std::weak_ptr(spread)](Pusher::Outcome outcome,
                                                                          const std::string& why) {
        const Handle own = weak.lock();
        own->pushes.erase(cache);
        if (outcome == Pusher::Outcome::stored)
            own->confirmed[cache] = {cache_session(mesh_, cache), verify};
        if (outcome == Pusher::Outcome::refused) {
            own->is_done = true;
            own->refusal = why;
        }
        review(own);
    };
    spread->pushes[cache] = pusher_.push({cache, spread->pin, false, supply, done, verify});
}

} // namespace peergrid
