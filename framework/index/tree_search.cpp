#include "index/tree_search.hpp"

#include <queue>
#include <unordered_set>

#include "core/limits.hpp"

namespace peergrid {
namespace {

class Search : public std::enable_shared_from_this<Search> {
public:
    Search(Courier& courier, Lookup lookup, Index::Done done)
        : courier_(courier), lookup_(std::move(lookup)), done_(std::move(done)) {
        write(visit_->initLetter().initVisit(), lookup_.demand);
    }

    void take(wire::Visited::Reader visited, bool has_climbed) {
        const Stop& stop = path_.emplace_back(read(visited.getStop()));
        seen_.insert(stop.group.key);
        // A borrower's own idle workers have a reason to be idle.
        const Verdict verdict = borrows() && path_.size() == 1 ? Verdict{} : stop.verdict;
        const bool is_idle = (borrows() ? verdict.spare : verdict.free) > 0;
        fruitless_ = is_idle && borrows() ? 0 : fruitless_ + (found_.empty() ? 0 : 1);
        if (verdict.fits) {
            found_[{is_idle, nearness(lookup_.demand.site, verdict.site)}] +=
                borrows() ? verdict.spare : 1;
        }
        if (has_climbed) climb(read_each(visited.getAbove()));
        for (const auto lead : visited.getBelow())
            frontier_.push({{lead.getMayBeIdle(), lead.getNearness()},
                            ++pushed_,
                            read(lead.getGroup()),
                            read_each(lead.getChildren())});
    }

    void go_on() {
        while (done_ && under_way_ < (borrows() ? limits::lookup_width : 1) && is_worth_more()) {
            const Way way = frontier_.top();
            frontier_.pop();
            if (seen_.insert(way.group.key).second) visit(way);
        }
        if (done_ && under_way_ == 0) std::exchange(done_, nullptr)(std::move(path_));
    }

private:
    /// Idle, and how near.
    using Merit = std::pair<bool, std::size_t>;

    struct Way {
        Merit at_best;
        std::size_t order = 0;
        GroupRef group;
        std::vector<GroupRef> detours; // if it is silent: other ways up, or its children
        bool climbs = false;

        bool operator<(const Way& other) const {
            return std::tie(at_best, order) < std::tie(other.at_best, other.order);
        }
    };

    [[nodiscard]] bool borrows() const { return lookup_.to_borrow > 0; }

    // What lies above is not known, so it may be perfect.
    void climb(std::vector<GroupRef> groups) {
        std::erase_if(groups, [&](const GroupRef& group) { return seen_.contains(group.key); });
        if (groups.empty()) return;
        frontier_.push({{true, site_depth(lookup_.demand.site)}, 0, groups.front(), groups, true});
    }

    void go_round(const Way& way) {
        path_.emplace_back(Stop{way.group}).group.is_lost = true;
        if (way.climbs)
            climb(way.detours);
        else
            for (const GroupRef& child : way.detours)
                frontier_.push({way.at_best, ++pushed_, child});
    }

    // A borrower has no use for a busy group, except to know that waiting is not hopeless.
    [[nodiscard]] bool is_worth_more() const {
        if (frontier_.empty() || fruitless_ >= limits::fruitless_visits) return false;
        const Merit& at_best = frontier_.top().at_best;
        if (borrows() && !at_best.first) return found_.empty();
        std::uint64_t as_good = 0;
        for (auto found = found_.lower_bound(at_best); found != found_.end(); ++found)
            as_good += found->second;
        return as_good < std::max<std::uint64_t>(lookup_.to_borrow, 1);
    }

    void visit(const Way& way) {
        ++under_way_;
        courier_.ask(way.group, visit_, limits::lookup_patience,
                     [search = shared_from_this(), way](std::optional<Letter> answer) {
                         --search->under_way_;
                         answer ? search->take(answer->getVisited(), way.climbs)
                                : search->go_round(way);
                         search->go_on();
                     });
    }

    Courier& courier_;
    Lookup lookup_;
    Index::Done done_;
    Outgoing visit_;
    std::vector<Stop> path_;
    std::map<Merit, std::uint64_t> found_;
    std::priority_queue<Way> frontier_;
    std::unordered_set<std::uint64_t> seen_;
    std::size_t fruitless_ = 0; // visits since something fitted
    std::size_t pushed_ = 0;
    std::size_t under_way_ = 0;
};

} // namespace

void search_tree(Courier& courier, Lookup lookup, wire::Visited::Reader first, Index::Done done) {
    const auto search = std::make_shared<Search>(courier, std::move(lookup), std::move(done));
    search->take(first, true);
    search->go_on();
}

} // namespace peergrid
