#include "scheduler/replicator.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {
namespace {

// A scheduler that is handing over takes no more facts, so that the others can catch up with it.
bool is_frozen(const Member& scheduler) {
    return scheduler.leaving.has(Role::scheduler) && !scheduler.leads;
}

std::uint64_t leading_epoch(const Member& scheduler) {
    return scheduler.leads ? scheduler.epoch : 0;
}

} // namespace

Replicator::Replicator(Mesh& mesh, FactLog& log) : mesh_(mesh), log_(log) {
    log.on_synced = [this](const Marks& raised) { on_synced_here(raised); };
}

void Replicator::on_change() {
    std::erase_if(partners_, [&](const auto& entry) {
        const Member* member = mesh_.linked(entry.first);
        return member == nullptr || !member->roles.has(Role::scheduler) ||
               mesh_.session(entry.first) != entry.second.session;
    });
    // Schedulers that stop together exchange their logs, so that any one can restart alone.
    const bool is_final = mesh_.self().leaving.has(Role::scheduler) &&
                          Quorum::possible(mesh_, Role::scheduler).copies == 0;
    const bool has_finality_changed = std::exchange(is_final_, is_final) != is_final;
    const bool thawed = std::exchange(frozen_, is_frozen(mesh_.self()) && !is_final) && !frozen_;
    for (const Member* member : mesh_.linked(Role::scheduler)) {
        if (member == &mesh_.self()) continue;
        const auto [entry, is_new] = partners_.try_emplace(member->id);
        if (is_new || thawed || has_finality_changed ||
            entry->second.epoch_seen < leading_epoch(*member))
            subscribe(member->id, entry->second);
    }

    quorum_ = Quorum::possible(mesh_, Role::scheduler, true);
    const bool alone = mesh_.self().serves && quorum_.copies < 2;
    if (alone && !alone_ && redundancy(mesh_) > 1)
        mesh_.ambient().warn(
            "keeping one copy of each job: no other live peer could hold a second");
    alone_ = alone;
    update_safe();
}

void Replicator::subscribe(PeerId id, Partner& partner) {
    partner.session = mesh_.session(id);
    partner.epoch_seen = leading_epoch(*mesh_.linked(id));
    partner.unannounced = {};
    Outgoing message;
    auto subscribe = message->initSubscribe();
    write(subscribe.initHave(length(log_.have())), log_.have());
    write(subscribe.initSynced(length(log_.synced())), log_.synced());
    subscribe.setEpoch(partner.epoch_seen);
    subscribe.setIsFinal(is_final_);
    mesh_.send(id, message);
}

void Replicator::on_message(PeerId from, wire::Message::Reader message) {
    const auto partner = partners_.find(from);
    if (partner == partners_.end()) return;
    if (message.isSubscribe()) {
        on_subscribe(partner->second, message.getSubscribe());
    } else if (message.isCopy()) {
        on_copy(partner->second, message.getCopy());
    } else {
        partner->second.synced.raise(read(message.getSynced()));
        update_safe();
    }
}

void Replicator::on_subscribe(Partner& partner, wire::Subscribe::Reader message) {
    partner.subscribed = true;
    partner.is_final = message.getIsFinal();
    partner.our_epoch_seen = message.getEpoch();
    partner.sent = partner.had = read(message.getHave());
    partner.synced = read(message.getSynced());
    partner.window.clear();
    // A stream is copied in order, so new facts need a new stream to overtake a backlog.
    const StreamId own = log_.own_stream();
    if (log_.have().at(own) > partner.had.at(own) + limits::facts_behind) log_.begin_stream();
    update_safe();
}

void Replicator::on_copy(Partner& partner, wire::Copy::Reader copy) {
    const StreamId stream{copy.getStream()};
    if (frozen_ || copy.getAfter() > log_.have().at(stream)) return;
    for (const auto entry : copy.getFacts()) {
        partner.sent.raise(stream, entry.getNumber());
        if (entry.getNumber() <= log_.have().at(stream)) continue;
        Fact fact = read(entry.getHead());
        fact.stream = stream;
        fact.number = entry.getNumber();
        fact.body = read(entry.getBody());
        log_.accept(std::move(fact));
    }
}

void Replicator::on_synced_here(const Marks& raised) {
    // Nobody waits to hear that a lead has synced its own facts; that can go with the next tick.
    const bool awaited =
        !mesh_.self().leads || is_final_ || raised.size() > 1 || raised.at(log_.own_stream()) == 0;
    for (auto& [id, partner] : partners_) {
        partner.unannounced.raise(raised);
        if (awaited) announce(id, partner);
    }
    update_safe();
}

void Replicator::on_tick() {
    for (auto& [id, partner] : partners_) announce(id, partner);
}

void Replicator::announce(PeerId id, Partner& partner) {
    if (partner.unannounced.size() == 0) return;
    Outgoing message;
    write(message->initSynced(length(partner.unannounced)), partner.unannounced);
    mesh_.send(id, message);
    partner.unannounced = {};
}

void Replicator::feed() {
    for (auto& [id, partner] : partners_) {
        if (!partner.subscribed || (is_frozen(*mesh_.linked(id)) && !partner.is_final)) continue;
        std::erase_if(partner.window, [&synced = partner.synced](const InFlight& sent) {
            return synced.at(sent.stream) >= sent.number;
        });
        feed(id, partner, log_.own_stream());
        for (const auto& [stream, number] : log_.have()) feed(id, partner, stream);
    }
}

void Replicator::feed(PeerId id, Partner& partner, StreamId stream) {
    while (partner.sent.at(stream) < log_.have().at(stream)) {
        std::size_t in_flight = 0;
        for (const InFlight& sent : partner.window) in_flight += sent.bytes;
        if (in_flight >= limits::copy_window_bytes) return;

        std::vector<FactPtr> facts;
        std::size_t bytes = 0;
        log_.read_stream(stream, partner.sent.at(stream), [&](const FactPtr& fact) {
            facts.push_back(fact);
            return (bytes += fact->weight()) < limits::copy_bytes;
        });
        if (facts.empty()) throw DiskError("facts that were stored are missing", true);

        Outgoing message;
        auto copy = message->initCopy();
        copy.setStream(raw(stream));
        copy.setAfter(partner.sent.at(stream));
        auto entries = copy.initFacts(length(facts));
        for (unsigned i = 0; i < entries.size(); ++i) {
            entries[i].setNumber(facts[i]->number);
            write(entries[i].initHead(), *facts[i]);
            entries[i].setBody(as_data(facts[i]->body));
        }
        mesh_.send(id, message);
        partner.sent.raise(stream, facts.back()->number);
        partner.window.push_back({stream, facts.back()->number, bytes});
    }
}

void Replicator::update_safe() {
    for (const auto& [stream, here] : log_.synced()) {
        if (safe_.at(stream) >= here) continue;
        std::uint64_t elsewhere = alone_ ? here : 0;
        for (const auto& [id, partner] : partners_) {
            const Member* member = mesh_.linked(id);
            if (member != nullptr && quorum_.met_by(std::array{&mesh_.self(), member}))
                elsewhere = std::max(elsewhere, partner.synced.at(stream));
        }
        if (safe_.raise(stream, std::min(here, elsewhere))) ++safe_revision_;
    }
}

std::vector<const Member*> Replicator::partners_with(const Marks& marks) const {
    std::vector<const Member*> members;
    for (const auto& [id, partner] : partners_)
        if (partner.subscribed && partner.synced.covers(marks)) members.push_back(mesh_.linked(id));
    return members;
}

std::uint32_t Replicator::copies(const Marks& marks) const {
    Marks acknowledged;
    for (const auto& [stream, number] : marks)
        acknowledged.raise(stream, std::min(number, safe_.at(stream)));
    return 1 + static_cast<std::uint32_t>(partners_with(acknowledged).size());
}

bool Replicator::caught_up_with(PeerId partner) const {
    const auto found = partners_.find(partner);
    return found != partners_.end() && found->second.subscribed &&
           log_.have().covers(found->second.had);
}

bool Replicator::caught_up_as_lead() const {
    return std::ranges::all_of(partners_, [&](const auto& entry) {
        return entry.second.our_epoch_seen == mesh_.self().epoch && caught_up_with(entry.first);
    });
}

bool Replicator::is_synced_with_final_partners() const {
    return std::ranges::all_of(partners_, [&](const auto& entry) {
        const auto& [id, partner] = entry;
        return partner.is_final && caught_up_with(id) && partner.synced.covers(log_.have());
    });
}

} // namespace peergrid
