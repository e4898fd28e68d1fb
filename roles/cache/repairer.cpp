#include "cache/repairer.hpp"

#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {

// The first scrub comes at random, so that a cache that is restarted often has one too.
Repairer::Repairer(Mesh& mesh, Shelf& shelf, Spreader& spreader)
    : mesh_(mesh), shelf_(shelf), spreader_(spreader),
      next_scrub_(mesh.now() + Duration(mesh.ambient().random() % limits::scrub_every.count())) {}

void Repairer::on_change() {
    if (download_) download_->on_change();
    const ChunkRule rule = chunk_rule(mesh_);
    std::string caches =
        fmt::format("{} {} {}", rule.homes, rule.uses_full_caches, mesh_.serving_lead() != nullptr);
    for (const Member* cache : caches_for(mesh_, {}))
        caches += fmt::format(" {} {} {} {}", raw(cache->id), raw(mesh_.session(cache->id)),
                              cache->keeps(Role::cache), cache->disk_is_full);
    if (std::exchange(caches_, caches) != caches) is_due_ = has_changed_ = true;
}

void Repairer::on_tick() {
    if (download_) download_->on_tick();
    // A cache that heard of a change late may have given up what it was sent meanwhile.
    const Duration rest = was_refused_   ? rest_after_refusal_
                          : has_changed_ ? limits::repair_after_change
                                         : limits::repair_every;
    if (mesh_.now() >= last_walked_ + rest && !cursor_ && !is_due_) {
        is_due_ = true;
        has_changed_ = false;
    }
    if (mesh_.now() >= next_scrub_ && !scrub_cursor_) scrub_cursor_.emplace();
    if (!scrub_cursor_ || restoring_) return;
    const std::vector<Pin> next = shelf_.store().pins_after(*scrub_cursor_, 1);
    scrub_cursor_ = next.empty() ? std::nullopt : std::optional(next.front());
    next_scrub_ = mesh_.now() + limits::scrub_every;
    if (!scrub_cursor_) return;
    scrub_cursor_->holder = "\xFF"; // past the chunk's other pins
    examine(scrub_cursor_->hash);
}

void Repairer::settle() {
    spreads_.remove_if([&](const Spreader::Handle& spread) {
        if (!spread->is_done) return false;
        if (!spread->refusal.empty()) {
            was_refused_ = true;
            examine(spread->pin.hash);
        } else if (!spread->belongs_here && mesh_.self().keeps(Role::cache)) {
            // Not behind another commit: the homes may be lost before that is through.
            if (shelf_.is_committing()) return false;
            shelf_.unpin(spread->pin);
        }
        return true;
    });
    walk();
    restore();
}

// A page at a time, so that other work goes on between them.
void Repairer::walk() {
    if (is_due_ && !cursor_ && spreads_.empty()) {
        rest_after_refusal_ = was_refused_ ? std::min(2 * rest_after_refusal_, limits::repair_every)
                                           : limits::repair_again_after;
        is_due_ = was_refused_ = false;
        cursor_.emplace();
    }
    if (!cursor_ || spreads_.size() > limits::pins_being_repaired / 2) return;
    const std::vector<Pin> pins =
        shelf_.store().pins_after(*cursor_, limits::pins_being_repaired / 2);
    for (const Pin& pin : pins) {
        if (shelf_.store().has(pin.hash))
            spreads_.push_back(spreader_.spread(pin));
        else
            examine(pin.hash);
    }
    cursor_ = pins.empty() ? std::nullopt : std::optional(pins.back());
    last_walked_ = mesh_.now();
}

// Those beyond the bound are found again by the next walk, or pushed here by their other home.
void Repairer::examine(const ChunkHash& hash) {
    if (suspects_.size() < limits::upload_window_chunks) suspects_.insert(hash);
}

void Repairer::on_chunk(PeerId from, wire::Chunk::Reader chunk) {
    if (download_) download_->on_chunk(from, chunk);
}

void Repairer::restore() {
    if (download_) {
        download_->settle();
        if (auto bytes = download_->pop()) {
            download_.reset();
            shelf_.keep(*restoring_, std::make_shared<const std::string>(seal(std::move(*bytes))),
                        [this] { restoring_.reset(); });
        } else if (download_->stuck_for() > Duration{}) {
            download_.reset();
            restoring_.reset();
        }
    }
    while (!restoring_ && !suspects_.empty()) {
        const ChunkHash hash = suspects_.extract(suspects_.begin()).value();
        const std::vector<Pin> pins = shelf_.store().pins_after({{}, hash}, 1);
        if (pins.empty() || pins.front().hash != hash) continue;
        restoring_ = pins.front();
        shelf_.read(hash, [this, hash](const std::string& sealed) {
            if (is_sealed(sealed, hash)) {
                restoring_.reset();
                return;
            }
            const auto fetch = [this, hash] {
                download_.emplace(mesh_).append({.chunks = {hash}});
            };
            // One that could not be read may be sound, or may be being written.
            if (sealed.empty()) {
                fetch();
                return;
            }
            mesh_.ambient().warn("the chunk {} is damaged; fetching it from another cache",
                                 to_hex(hash));
            shelf_.discard(hash, fetch);
        });
    }
}

} // namespace peergrid
