// A member scans its rows from the top, names a contact for each that a box overlaps, and answers
// for what is left. Adverts and reports travel the same way, as boxes of one point.
#include <algorithm>
#include <numeric>

#include "sim/schemes/nodewiz.hpp"

namespace peergrid::sim {
namespace {

constexpr Duration advert_lasts = 70s;
constexpr std::size_t histogram_size = 128;

} // namespace

struct NodeWiz::Trip {
    struct Piece {
        Box box;
        std::vector<GroupRef> contacts;
        std::size_t hops = 0;
    };

    Kind kind = Kind::QUERY;
    std::function<void(Builder)> fill = [](Builder) {};
    /// For each member that answers for a part. The trip goes on only if it calls back.
    std::function<void(Reader, const std::function<void()>&)> on_arrival =
        [](Reader, const auto& go_on) { go_on(); };
    std::function<void()> on_end = [] {};
    std::size_t* longest_path = nullptr;
    std::vector<Piece> pieces;
};

void NodeWiz::route(Reader note, Builder reply) {
    if (is_joining_) return;
    Box box = Box::of(note.getBox());
    const Kind kind = note.getKind();
    load_ += kind == Kind::QUERY || kind == Kind::ADVERT ? 1 : 0;
    write(reply.initFrom(), self());
    std::vector<std::pair<Box, std::vector<GroupRef>>> forwards;
    for (const Row& one : rows_)
        if (const Box other = one.cut_off(box); other.overlaps(other))
            forwards.emplace_back(other, one.contacts);
    const bool is_here = box.overlaps(box) && (!primary_ || kind == Kind::QUERY);
    if (box.overlaps(box) && !is_here) forwards.emplace_back(box, std::vector{*primary_});
    auto list = reply.initForwards(length(forwards));
    for (unsigned i = 0; const auto& [other, contacts] : forwards) {
        list[i].setBox(as_list(other.flat()));
        write_each(list[i++].initContacts(length(contacts)), contacts);
    }
    if (!is_here) return;

    reply.setIsYes(true);
    reply.setBox(as_list(part().flat()));
    if (kind == Kind::PROBE) {
        write_state(reply, rows_, {});
        return;
    }
    if (kind == Kind::REPORT) {
        keep_busiest(gathered_, note.getBusiest());
        write_loads(reply, announced_);
        return;
    }
    Point centre = box.low;
    for (std::size_t i = 0; kind == Kind::QUERY && i < options_.attributes; ++i)
        centre[i] =
            std::midpoint(box.low[i], std::clamp(options_.extent[i], box.low[i], box.high[i]));
    histogram_.push_back(centre);
    if (histogram_.size() > histogram_size) histogram_.pop_front();
    if (kind == Kind::ADVERT) {
        Advert advert{box.low, read(note.getFrom()), now() + advert_lasts};
        std::erase_if(adverts_, [&](const Advert& old) {
            return old.point == advert.point && old.owner.key == advert.owner.key;
        });
        adverts_.push_back(std::move(advert));
        return;
    }
    std::vector<GroupRef> owners;
    for (const Advert& advert : adverts_)
        if (box.contains(advert.point)) owners.push_back(advert.owner);
    write_each(reply.initMembers(length(owners)), owners);
}

void NodeWiz::set_out(Trip trip, const Box& box, std::vector<GroupRef> first) {
    if (first.empty()) first = {is_joining_ && introducer_ ? *introducer_ : self()};
    trip.pieces = {{box, std::move(first)}};
    travel(std::make_shared<Trip>(std::move(trip)));
}

void NodeWiz::travel(const std::shared_ptr<Trip>& trip) {
    std::erase_if(trip->pieces, [](const Trip::Piece& piece) {
        return piece.contacts.empty() || piece.hops > limits::lookup_hops;
    });
    if (trip->pieces.empty()) {
        trip->on_end();
        return;
    }
    const GroupRef member = trip->pieces.back().contacts.front();
    const auto fill = [&](Builder note) {
        note.setBox(as_list(trip->pieces.back().box.flat()));
        trip->fill(note);
    };
    send(member, trip->kind, fill, [this, trip, member](std::optional<Reader> answer) {
        Trip::Piece& piece = trip->pieces.back();
        if (!answer || !answer->hasFrom()) {
            forget(member.key);
            piece.contacts.erase(piece.contacts.begin());
            travel(trip);
            return;
        }
        const std::size_t hops = piece.hops + 1;
        if (!answer->getIsYes()) // if that was a cached route, it is out of date
            std::erase_if(routes_, [&](const auto& cached) {
                return cached.second.key == member.key && cached.first.contains(piece.box.low);
            });
        trip->pieces.pop_back();
        for (const auto forward : answer->getForwards()) {
            Trip::Piece& next = trip->pieces.emplace_back(
                Trip::Piece{Box::of(forward.getBox()), read_each(forward.getContacts()), hops});
            const auto cached = std::ranges::find_if(
                routes_, [&](const auto& one) { return one.first.contains(next.box.low); });
            if (cached != routes_.end() && trip->kind != Kind::PROBE)
                next.contacts.insert(next.contacts.begin(), cached->second);
        }
        if (!answer->getIsYes()) {
            travel(trip);
            return;
        }
        if (trip->longest_path != nullptr)
            *trip->longest_path = std::max(*trip->longest_path, hops - 1);
        std::erase_if(routes_, [&](const auto& cached) { return cached.second.key == member.key; });
        routes_.emplace_front(Box::of(answer->getBox()), member);
        if (routes_.size() > options_.cached_routes) routes_.pop_back();
        trip->on_arrival(*answer, [this, trip] { travel(trip); });
    });
}

void NodeWiz::find_owner(const Point& point, std::vector<GroupRef> first,
                         std::function<void(Reader)> on_owner) {
    set_out({.kind = Kind::PROBE,
             .on_arrival = [on_owner = std::move(on_owner)](Reader owner,
                                                            const auto&) { on_owner(owner); }},
            Box::around(point), std::move(first));
}

void NodeWiz::send_report(const Point& point, const Loads& loads) {
    set_out(
        {.kind = Kind::REPORT,
         .fill = [loads](Builder note) { write_loads(note, loads); },
         .on_arrival = [this](Reader answer,
                              const auto&) { keep_busiest(announced_ = {}, answer.getBusiest()); }},
        Box::around(point));
}

void NodeWiz::send_advert(const Point& point, Done done) {
    forward_advert(point, self(), std::move(done));
}

void NodeWiz::forward_advert(const Point& point, const GroupRef& owner, Done done) {
    set_out({.kind = Kind::ADVERT,
             .fill = [owner](Builder note) { write(note.initFrom(), owner); },
             .on_end =
                 [done = std::move(done)] {
                     if (done) done({});
                 }},
            Box::around(point));
}

void NodeWiz::query(const Box& box, Done done, std::size_t* longest_path) {
    const auto found = std::make_shared<std::vector<Stop>>();
    set_out({.on_arrival =
                 [found](Reader answer, const auto& go_on) {
                     for (GroupRef& owner : read_each(answer.getMembers()))
                         found->push_back({std::move(owner), {.fits = true}});
                     go_on();
                 },
             .on_end = [found, done = std::move(done)] { done(std::move(*found)); },
             .longest_path = longest_path},
            box);
}

// Adverts may be old, so each match is checked. The first that holds ends the lookup.
void NodeWiz::check_each(const std::shared_ptr<Search>& search, std::vector<GroupRef> owners,
                         const std::function<void()>& go_on) {
    while (!owners.empty() && !search->checked.insert(owners.back().key).second) owners.pop_back();
    if (owners.empty()) {
        go_on();
        return;
    }
    check(owners.back(), search->demand, [this, search, owners, go_on](const Stop& stop) {
        stop.verdict.fits ? search->done({stop}) : check_each(search, owners, go_on);
    });
}

void NodeWiz::look_up(Lookup lookup, Done done) {
    const auto search = std::make_shared<Search>(Search{std::move(lookup.demand), std::move(done)});
    check_each(search, {self()}, [this, search] {
        set_out({.on_arrival =
                     [this, search](Reader answer, const auto& go_on) {
                         check_each(search, read_each(answer.getMembers()), go_on);
                     },
                 .on_end = [search] { search->done({}); }},
                {.low = point_of(Sieve(search->demand).least())});
    });
}

} // namespace peergrid::sim
