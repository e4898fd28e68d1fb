// Load is gathered up the tree and announced, and a newcomer splits one of the busiest members.
#include <algorithm>
#include <numeric>

#include "sim/schemes/nodewiz.hpp"

namespace peergrid::sim {
namespace {

// Midway between the centres of two clusters, by Lloyd's iteration.
float two_means(const std::vector<float>& values) {
    const auto mean = [](auto first, auto last) {
        return std::accumulate(first, last, 0.0) / static_cast<double>(last - first);
    };
    double cut = mean(values.begin(), values.end());
    for (int round = 0; round < 16; ++round) {
        const auto middle = std::ranges::lower_bound(values, cut);
        if (middle == values.begin() || middle == values.end()) break;
        cut = (mean(values.begin(), middle) + mean(middle, values.end())) / 2;
    }
    return static_cast<float>(cut);
}

} // namespace

void NodeWiz::keep_busiest(Loads& loads, capnp::List<wire::WizNote::Load>::Reader more) const {
    for (const auto one : more) loads.emplace_back(one.getLoad(), read(one.getMember()));
    std::ranges::stable_sort(loads, std::greater{}, [](const auto& one) { return one.first; });
    std::set<std::uint64_t> seen;
    std::erase_if(loads, [&](const auto& one) {
        return seen.size() == options_.busiest || !seen.insert(one.second.key).second;
    });
}

void NodeWiz::write_loads(Builder note, const Loads& loads) {
    auto list = note.initBusiest(length(loads));
    for (unsigned i = 0; const auto& [load, member] : loads) {
        write(list[i].initMember(), member);
        list[i++].setLoad(load);
    }
}

// The owner of a subtree's lowest corner speaks for it. Its answer brings the announcement down.
void NodeWiz::report_load() {
    Loads loads = std::exchange(gathered_, {});
    loads.emplace_back(load_, self());
    keep_busiest(loads);
    const auto last_above =
        std::find_if(rows_.rbegin(), rows_.rend(), [](const Row& one) { return one.is_above; });
    if (last_above == rows_.rend())
        announced_ = std::move(loads);
    else
        send_report(part(static_cast<std::size_t>(rows_.rend() - last_above - 1)).low, loads);
}

void NodeWiz::join(const GroupRef& member) {
    send(
        member, Kind::BUSIEST, [](Builder) {},
        [this, member](std::optional<Reader> answer) {
            if (!answer || !is_joining_) return;
            Loads loads;
            keep_busiest(loads, answer->getBusiest());
            if (loads.front().first >= options_.low_load || answer->getMembers().size() == 0) {
                const auto& [load, busy] = loads[random() % loads.size()];
                ask_to_split(busy, load);
                return;
            }
            copy_from(read(answer->getMembers()[0]));
            send(member, Kind::ADD_CONTACT, [&](Builder note) {
                write(note.initFrom(), self());
                note.setRow(answer->getRow());
            });
        });
}

// If others have relieved it since the announcement, the owner of a machine's point will do.
void NodeWiz::ask_to_split(const GroupRef& member, float announced_load) {
    const auto fill = [&](Builder note) {
        write(note.initFrom(), self());
        note.setLoad(announced_load);
    };
    send(member, Kind::SPLIT, fill, [this, announced_load](std::optional<Reader> answer) {
        if (!is_joining_) return;
        if (answer && answer->getIsYes()) {
            take_state(*answer);
            load_ = answer->getLoad();
            next_halving_ = now() + limits::report_lasts;
        } else if (announced_load > 0 && !machines_.empty()) {
            find_owner(machines_[random() % machines_.size()], {*introducer_},
                       [this](Reader owner) { ask_to_split(read(owner.getFrom()), 0); });
        }
    });
}

void NodeWiz::copy_from(const GroupRef& primary) {
    send(
        primary, Kind::COPY, [](Builder) {},
        [this, primary](std::optional<Reader> answer) {
            if (!is_joining_ && !primary_) return;
            if (!answer || !answer->getIsYes()) {
                start_over();
                return;
            }
            take_state(*answer);
            primary_ = primary;
        });
}

// The attributes take turns, but for those of which nothing is left.
NodeWiz::Row NodeWiz::choose_cut() const {
    const Box own = part();
    Row row{.id = random()};
    for (std::size_t turn = 0; turn < options_.attributes && row.cut <= own.low.at(row.attribute);
         ++turn) {
        row.attribute = static_cast<std::uint8_t>((rows_.size() + turn) % options_.attributes);
        std::vector<float> values;
        for (const Point& point : histogram_)
            if (options_.splits_by_k_means && own.contains(point))
                values.push_back(point.at(row.attribute));
        std::ranges::sort(values);
        row.cut = !values.empty() && values.front() < values.back()
                      ? two_means(values)
                      : std::midpoint(own.low.at(row.attribute),
                                      std::min(own.high.at(row.attribute),
                                               options_.extent.at(row.attribute)));
    }
    return row;
}

void NodeWiz::split(Reader note, Builder reply) {
    Row cut = choose_cut();
    const Box own = part();
    if (is_joining_ || primary_ || load_ <= note.getLoad() * 0.6F - 1 ||
        cut.cut <= own.low.at(cut.attribute) || cut.cut >= own.high.at(cut.attribute))
        return;
    std::vector<Row> theirs = rows_;
    theirs.push_back({cut.id, cut.attribute, cut.cut, true, {self()}});
    cut.contacts = {read(note.getFrom())};
    const auto moved = std::ranges::partition(
        adverts_, [&](const Advert& advert) { return advert.point.at(cut.attribute) < cut.cut; });
    write_state(reply, theirs, {moved.begin(), moved.end()});
    adverts_.erase(moved.begin(), moved.end());
    rows_.push_back(std::move(cut));
    reply.setIsYes(true);
    reply.setLoad(load_ /= 2);
}

void NodeWiz::write_state(Builder reply, const std::vector<Row>& rows,
                          const std::vector<Advert>& adverts) const {
    auto table = reply.initRows(length(rows));
    for (unsigned i = 0; const Row& one : rows) {
        table[i].setId(one.id);
        table[i].setAttribute(one.attribute);
        table[i].setCut(one.cut);
        table[i].setIsAbove(one.is_above);
        write_each(table[i++].initContacts(length(one.contacts)), one.contacts);
    }
    auto list = reply.initAdverts(length(adverts));
    for (unsigned i = 0; const Advert& advert : adverts) {
        list[i].setPoint(as_list(advert.point));
        write(list[i].initOwner(), advert.owner);
        list[i++].setMillisLeft(
            static_cast<std::uint32_t>(std::max(advert.expires - now(), Duration{}) / 1ms));
    }
}

void NodeWiz::take_state(Reader answer) {
    if (std::exchange(is_joining_, false)) next_adverts_ = {};
    rows_.clear();
    for (const auto one : answer.getRows())
        rows_.push_back({one.getId(), one.getAttribute(), one.getCut(), one.getIsAbove(),
                         read_each(one.getContacts())});
    adverts_.clear();
    histogram_.clear();
    for (const auto one : answer.getAdverts()) {
        adverts_.push_back({read_array<Point>(one.getPoint()), read(one.getOwner()),
                            now() + one.getMillisLeft() * 1ms});
        histogram_.push_back(adverts_.back().point);
    }
}

} // namespace peergrid::sim
