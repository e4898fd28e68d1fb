#include "sim/disk.hpp"

#include <algorithm>

namespace peergrid::sim {
namespace {

void purge(Platter& platter, const JobId& job) {
    for (auto entry = platter.facts.begin(); entry != platter.facts.end();) {
        const auto current = entry++;
        const Fact& fact = *current->second;
        if (fact.job != job) continue;
        if (entry != platter.facts.end() &&
            entry->first == std::pair(fact.stream, fact.number + 1) && entry->second->job == job)
            platter.facts.erase(current);
        else
            current->second = std::make_shared<const Fact>(fact.tombstone());
    }
}

void unpin(Platter& platter, const std::function<bool(const Pin&)>& goes) {
    for (const auto& [hash, holder] : std::set(platter.pins)) {
        if (!goes({holder, hash})) continue;
        platter.pins.erase({hash, holder});
        const auto other = platter.pins.lower_bound({hash, {}});
        if (other == platter.pins.end() || other->first != hash) platter.chunks.erase(hash);
        if (platter.on_unpinned) platter.on_unpinned({holder, hash});
    }
}

// Until the result is let go of, with the write that has landed, failed or died with its process.
std::shared_ptr<void> doom(Platter& platter, std::vector<Pin> pins) {
    if (pins.empty()) return {};
    platter.doomed.insert(pins.begin(), pins.end());
    return {nullptr, [&platter, pins = std::move(pins)](void*) {
                for (const Pin& pin : pins) platter.doomed.erase(platter.doomed.find(pin));
            }};
}

constexpr const char* deleted_error = "its files were deleted";
constexpr const char* no_space_error = "no space left on device";

WriteDone unless_destroyed(const std::shared_ptr<bool>& store, WriteDone done) {
    return [alive = std::weak_ptr(store), done = std::move(done)](const std::string& error) {
        if (!alive.expired()) done(error);
    };
}

} // namespace

Marks Platter::marks() const {
    Marks marks;
    for (auto entry = facts.begin(); entry != facts.end();) {
        entry = facts.upper_bound({entry->first.first, ~std::uint64_t{0}});
        marks.raise(std::prev(entry)->first.first, std::prev(entry)->first.second);
    }
    return marks;
}

class SimDisk::Facts final : public FactStore {
public:
    explicit Facts(SimDisk& disk) : disk_(disk), platter_(disk.platter_) {
        ++platter_.open_log_count;
    }
    ~Facts() override {
        --platter_.open_log_count;
        if (!platter_.is_log_unlinked) return;
        disk_.run_in_background(Role::scheduler,
                                [&platter = platter_] { platter.is_log_unlinked = false; }, {});
    }

    void check_files(WriteDone on_error) override {
        if (platter_.is_log_unlinked)
            disk_.write({[] { return deleted_error; },
                         unless_destroyed(alive_, std::move(on_error)), false});
    }

    void replay(const Visitor& visit) override {
        check_for_damage();
        for (const auto& [key, fact] : platter_.facts)
            if (!visit(fact)) return;
    }

    void read_stream(StreamId stream, std::uint64_t after, const Visitor& visit) override {
        check_for_damage();
        for (auto entry = platter_.facts.upper_bound({stream, after});
             entry != platter_.facts.end() && entry->first.first == stream; ++entry)
            if (!visit(entry->second)) return;
    }

    void read_shelf(const JobId& job, std::uint32_t shelf, TaskRange wanted, std::uint64_t widest,
                    const Visitor& visit) override {
        check_for_damage();
        std::multimap<std::uint64_t, FactPtr> found;
        for (const auto& [key, fact] : platter_.facts) {
            if (fact->shelf() != shelf || fact->job != job) continue;
            const TaskRange span = fact->span();
            if (span.begin + widest >= wanted.begin && span.begin < wanted.end &&
                wanted.begin < span.end)
                found.emplace(span.begin, fact);
        }
        for (const auto& [begin, fact] : found)
            if (!visit(fact)) return;
    }

    void commit(std::vector<FactPtr> facts, WriteDone done) override {
        const auto apply = [&disk = disk_, &platter = platter_, facts = std::move(facts),
                            is_broken = is_broken_,
                            deletion_count = deletion_count_]() -> std::string {
            if (std::exchange(*is_broken, true)) return "an earlier write failed";
            if (platter.deletion_count != deletion_count || platter.is_log_unlinked)
                return deleted_error;
            for (const FactPtr& fact : facts)
                if (std::string error = disk.allocate(fact->weight()); !error.empty()) return error;
            for (const FactPtr& fact : facts)
                if (!platter.facts.try_emplace({fact->stream, fact->number}, fact).second)
                    throw std::logic_error("a fact was stored twice");
            for (const FactPtr& fact : facts)
                if (fact->kind == Fact::Kind::forgotten) purge(platter, fact->job);
            if (platter.on_commit) platter.on_commit(facts);
            *is_broken = false;
            return {};
        };
        disk_.write({apply, unless_destroyed(alive_, std::move(done)), true, is_broken_});
    }

private:
    void check_for_damage() {
        if (!platter_.is_log_damaged || !platter_.is_log_damaged()) return;
        disk_.has_reported_damage_ = true;
        throw DiskError("a fact does not match its checksum", true);
    }

    SimDisk& disk_;
    Platter& platter_;
    unsigned deletion_count_ = platter_.deletion_count;          // a write may outlive this store
    std::shared_ptr<bool> is_broken_ = std::make_shared<bool>(); // after a failed commit
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

std::unique_ptr<FactStore> SimDisk::open_facts() {
    if (platter_.health != Platter::Health::sound) throw DiskError("input/output error", false);
    return std::make_unique<Facts>(*this);
}

void SimDisk::delete_facts() {
    if (platter_.before_delete) platter_.before_delete();
    platter_.facts.clear();
}

std::string SimDisk::set_facts_aside() {
    if (!std::exchange(has_reported_damage_, false))
        throw std::logic_error("a scheduler called a sound store damaged");
    platter_.facts.clear();
    platter_.is_log_damaged = nullptr;
    return "jobs.db.damaged";
}

void SimDisk::remember(const PeerMemory& memory, WriteDone done) {
    const auto apply = [this, memory] {
        std::string error = allocate(1);
        if (!error.empty()) return error;
        platter_.memory = memory;
        platter_.group = memory.self.group;
        return error;
    };
    write({apply, std::move(done)});
}

void SimDisk::run_in_background(Role /*role*/, std::function<void()> work, WriteDone done) {
    write({[work = std::move(work)] {
               work();
               return std::string();
           },
           std::move(done), false});
}

std::string SimDisk::allocate(std::uint64_t size_bytes) {
    if (!platter_.reserve_bytes) return {};
    if (*platter_.reserve_bytes < size_bytes) return no_space_error;
    *platter_.reserve_bytes -= size_bytes;
    return {};
}

class SimDisk::Chunks final : public ChunkStore {
public:
    explicit Chunks(SimDisk& disk) : disk_(disk), platter_(disk.platter_) {
        ++platter_.open_chunk_store_count;
    }
    ~Chunks() override {
        --platter_.open_chunk_store_count;
        if (!platter_.are_pins_unlinked) return;
        disk_.run_in_background(Role::cache,
                                [&platter = platter_] { platter.are_pins_unlinked = false; }, {});
    }

    void check_files(WriteDone on_error) override {
        if (platter_.are_pins_unlinked)
            disk_.write({[] { return deleted_error; },
                         unless_destroyed(alive_, std::move(on_error)), false});
    }

    bool has(const ChunkHash& hash) override { return platter_.chunks.contains(hash); }

    std::vector<Pin> pins_after(const Pin& pin, std::size_t most) override {
        std::vector<Pin> pins;
        for (auto next = platter_.pins.upper_bound({pin.hash, pin.holder});
             next != platter_.pins.end() && pins.size() < most; ++next)
            pins.push_back({next->second, next->first});
        return pins;
    }

    std::vector<Pin> pins_of(const JobId& wanted, std::size_t most) override {
        std::vector<Pin> pins;
        for (const auto& [hash, holder] : platter_.pins)
            if (holder == wanted && pins.size() < most) pins.push_back({holder, hash});
        return pins;
    }

    std::vector<JobId> holders_after(const JobId& after, std::size_t most) override {
        std::set<JobId> holders;
        for (const auto& [hash, holder] : platter_.pins)
            if (holder > after) holders.insert(holder);
        return {holders.begin(), std::next(holders.begin(), static_cast<std::ptrdiff_t>(
                                                                std::min(most, holders.size())))};
    }

    void read(const ChunkHash& hash, ReadDone done) override {
        disk_.process_.after(platter_.least_delay, [&platter = platter_, hash,
                                                    alive = std::weak_ptr(alive_),
                                                    done = std::move(done)] {
            if (alive.expired()) return;
            const bool can_read = platter.chunks.contains(hash) && !platter.fails_to_read_chunks;
            done(can_read ? platter.chunks.at(hash) : "");
        });
    }

    void commit(Changes changes, WriteDone done) override {
        const auto doomed = doom(platter_, changes.unpinned);
        const auto apply = [&platter = platter_, changes = std::move(changes), doomed,
                            deletion_count = deletion_count_]() -> std::string {
            if (platter.deletion_count != deletion_count || platter.are_pins_unlinked)
                return deleted_error;
            if (platter.reserve_bytes && !changes.chunks.empty()) return no_space_error;
            unpin(platter,
                  [&](const Pin& pin) { return std::ranges::contains(changes.unpinned, pin); });
            for (const ChunkHash& hash : changes.corrupt) platter.chunks.erase(hash);
            for (const auto& [hash, sealed] : changes.chunks) platter.chunks[hash] = *sealed;
            for (const Pin& pin : changes.pinned) {
                platter.pins.emplace(pin.hash, pin.holder);
                if (platter.on_pinned && platter.chunks.contains(pin.hash)) platter.on_pinned(pin);
            }
            return {};
        };
        disk_.write({apply, unless_destroyed(alive_, std::move(done))});
    }

private:
    SimDisk& disk_;
    Platter& platter_;
    unsigned deletion_count_ = platter_.deletion_count;
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

std::unique_ptr<ChunkStore> SimDisk::open_chunks() {
    if (platter_.health != Platter::Health::sound) throw DiskError("input/output error", false);
    return std::make_unique<Chunks>(*this);
}

void SimDisk::delete_chunks() {
    std::vector<Pin> pins;
    for (const auto& [hash, holder] : platter_.pins) pins.push_back({holder, hash});
    const auto doomed = doom(platter_, std::move(pins));
    unpin(platter_, [](const Pin&) { return true; });
}

void SimDisk::write(Write write) {
    writes_.push_back(std::move(write));
    if (writes_.size() == 1) work();
}

// A write lands first and is reported later, so a crash can fall between the two.
void SimDisk::work() {
    const bool hangs = platter_.health == Platter::Health::hanging;
    process_.after(hangs ? 250ms : world_.between(platter_.least_delay, platter_.most_delay),
                   [this] {
                       if (platter_.health == Platter::Health::hanging) {
                           work();
                           return;
                       }
                       // A failed sync may have written all the same.
                       const bool fails =
                           writes_.front().can_fail && platter_.health == Platter::Health::failing;
                       std::string error = fails ? "input/output error" : "";
                       if (const auto apply = std::exchange(writes_.front().apply, nullptr); !fails)
                           error = apply();
                       else if (world_.one_in(4))
                           std::ignore = apply();
                       if (fails && writes_.front().has_failed) *writes_.front().has_failed = true;
                       process_.after(20us, [this, error] {
                           const WriteDone done = std::move(writes_.front().done);
                           writes_.pop_front();
                           if (!writes_.empty()) work();
                           if (done) done(error);
                       });
                   });
}

} // namespace peergrid::sim
