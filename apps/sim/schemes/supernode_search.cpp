// A lookup goes by one type, the one that it asks most of. The other minimums are left to the final
// check at each candidate.
#include <algorithm>
#include <ranges>

#include "sim/schemes/supernode.hpp"

namespace peergrid::sim {

struct Supernode::Search {
    Demand demand;
    Done done;
    std::uint8_t type = 0;
    float least = 0;
    std::deque<GroupRef> ranked;
    std::set<std::uint64_t> asked;
    std::set<std::uint64_t> checked;
    std::size_t under_way = 0;
};

void Supernode::rank(Reader note, Builder reply) const {
    const std::uint8_t type = note.getType();
    std::multimap<std::pair<bool, float>, GroupRef, std::greater<>> ranked;
    const auto put_ranked = [&](auto list) {
        for (unsigned i = 0; const auto& [merit, group] : std::exchange(ranked, {}))
            write(list[i++], group);
    };
    for (const auto& [key, listing] : listings_)
        if (listing.amounts.at(type) >= note.getLeast())
            ranked.emplace(std::pair(listing.interest == type, listing.amounts.at(type)),
                           listing.member);
    put_ranked(reply.initCandidates(length(ranked)));
    if (!note.getWantsRanking()) return;

    // A flagged amount leaves out the members with other interests, so it rules nothing out.
    for (const auto& [key, other] : organizations_) {
        const float amount = other.amounts.at(type);
        const bool is_flagged = (other.flags >> type & 1) != 0;
        if (key != self().key && !other.is_gone && (is_flagged || amount >= note.getLeast()))
            ranked.emplace(std::pair(amount >= note.getLeast(), amount), other.head);
    }
    put_ranked(reply.initHeads(length(ranked)));
}

void Supernode::look_up(Lookup lookup, Done done) {
    const auto search = std::make_shared<Search>(Search{std::move(lookup.demand), std::move(done)});
    Amounts least{};
    std::copy_n(Sieve(search->demand).least().amounts.begin(), least.size(), least.begin());
    search->type = strongest_type(least);
    search->least = least.at(search->type);
    search->checked = {self().key};
    check(self(), search->demand, [this, search](const Stop& stop) {
        stop.verdict.fits ? search->done({stop}) : search_in(search, head_, true);
    });
}

void Supernode::search_next(const std::shared_ptr<Search>& search) {
    for (; search->done && search->under_way < options_.width && !search->ranked.empty();
         search->ranked.pop_front())
        search_in(search, search->ranked.front(), false);
    if (search->done && search->under_way == 0) std::exchange(search->done, nullptr)({});
}

void Supernode::search_in(const std::shared_ptr<Search>& search, const GroupRef& head,
                          bool is_first) {
    ++search->under_way;
    search->asked.insert(head.key);
    const auto fill = [&](Builder note) {
        note.setType(search->type);
        note.setLeast(search->least);
        note.setWantsRanking(is_first);
    };
    send(head, Kind::SEARCH, fill,
         [this, search, is_first, key = head.key](std::optional<Reader> answer) {
             if (answer && answer->getHead().getKey() == key) {
                 search->ranked.append_range(std::views::as_rvalue(read_each(answer->getHeads())));
                 const std::vector<GroupRef> list = read_each(answer->getCandidates());
                 walk(search, std::make_shared<std::deque<GroupRef>>(list.begin(), list.end()));
                 return;
             }
             --search->under_way;
             std::vector<GroupRef> others = is_first ? spare_heads_ : std::vector<GroupRef>{};
             if (answer) others.insert(others.begin(), read(answer->getHead()));
             const auto other = std::ranges::find_if(
                 others, [&](const GroupRef& one) { return !search->asked.contains(one.key); });
             other != others.end() ? search_in(search, *other, is_first) : search_next(search);
         });
}

void Supernode::walk(const std::shared_ptr<Search>& search,
                     std::shared_ptr<std::deque<GroupRef>> list) {
    while (!list->empty() && !search->checked.insert(list->front().key).second) list->pop_front();
    if (!search->done || list->empty()) {
        --search->under_way;
        search_next(search);
        return;
    }
    check(list->front(), search->demand, [this, search, list](const Stop& stop) {
        if (stop.verdict.fits && search->done) std::exchange(search->done, nullptr)({stop});
        walk(search, list);
    });
}

} // namespace peergrid::sim
