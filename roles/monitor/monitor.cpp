#include "monitor/monitor.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "group/wayfinding.hpp"

namespace peergrid {

Monitor::Monitor(Mesh& mesh)
    : mesh_(mesh), recruiter_(mesh),
      uplink_(mesh, true, [this](std::uint64_t after, std::vector<GroupCard>& cards) {
          return atlas_.gather(after, cards);
      }) {
    uplink_.on_group = [this](const GroupRef& group) { named_from_above_ = group; };
}

void Monitor::on_tick() {
    revive_group();
    uplink_.on_tick();
    if (uplink_.has_parent()) top_since_ = mesh_.now();
    if (mesh_.is_wide() && !mesh_.expects_lead()) write_own_card();
    atlas_.expire(mesh_.now());
    std::erase_if(charters_, [&](const auto& entry) { return entry.second.until < mesh_.now(); });
}

// Or the monitors of a group that is nothing else would be listed nowhere.
void Monitor::write_own_card() {
    GroupCard card{.group = mesh_.own_group(),
                   .site = mesh_.self().site,
                   .peers = mesh_.sightings(false),
                   .author = mesh_.ambient().random()};
    const auto alive = std::ranges::count(card.peers, Health::alive, &Sighting::health);
    if (std::exchange(listed_alive_, alive) == alive && mesh_.now() < next_card_) return;
    next_card_ = mesh_.now() + limits::report_every;
    card.group.is_lost = false;
    card.group.has_jobs = std::ranges::any_of(
        card.peers, [](const Sighting& peer) { return peer.member.roles.has(Role::scheduler); });
    for (Sighting& peer : card.peers) peer.member.serves = false;
    atlas_.take(raw(mesh_.self().id), {}, {std::move(card)}, mesh_.now());
}

void Monitor::on_letter(Envelope from, Letter letter) {
    if (letter.isRemoveGroup()) { // the node answers
        atlas_.remove_group(read(letter.getRemoveGroup()));
        return;
    }
    if (letter.isQuestion()) {
        const Question question = read(letter.getQuestion());
        send_directions(mesh_, mesh_.post(), from, question, direct(question, mesh_.origin(from)));
        return;
    }
    Outgoing reply;
    take(letter.getBulletin(), reply->initLetter().initReceipt());
    mesh_.answer(from, reply);
}

void Monitor::take(wire::Bulletin::Reader bulletin, wire::Receipt::Builder receipt) {
    uplink_.answer(bulletin, receipt);
    // The reports may all go to a better monitor, and then only a greeting tells of other groups.
    if (mesh_.neighbours().empty()) learn_groups({read(bulletin.getGroup())});
    // Our leader knows no other group and reports to no monitor, so the sender must introduce
    // itself.
    const bool is_isolated = !mesh_.is_wide() && mesh_.lead() != nullptr;
    if (is_isolated) write(receipt.initSomeGroup(), mesh_.own_group());
    if (bulletin.getFrom() == 0) return;
    receipt.setLacksEarlier(!bulletin.getIsFirst() && !atlas_.knows_reporter(bulletin.getFrom()));
    if (const auto namesake = atlas_.take(bulletin.getFrom(), read(bulletin.getMonitor()),
                                          read(bulletin.getCards()), mesh_.now()))
        write(receipt.initSomeGroup(), *namesake);
    else if (!is_isolated && named_from_above_ && !uplink_.top().empty())
        write(receipt.initSomeGroup(), *named_from_above_);
    else if (!is_isolated)
        for (const GroupRef& group : atlas_.live_groups(1, mesh_.ambient().random()))
            write(receipt.initSomeGroup(), group);
    if (bulletin.getCards().size() > 0)
        learn_groups(atlas_.live_groups(limits::ticket_addresses, 0));
}

// Without a leader, nobody else tells this group's other monitors and its clients of other groups.
void Monitor::learn_groups(std::vector<GroupRef> groups) {
    if (mesh_.lead() == nullptr && mesh_.set_neighbours(std::move(groups)))
        mesh_.announce_neighbours();
}

Directions Monitor::direct(const Question& question, const std::string& origin) {
    using Purpose = Question::Purpose;
    Directions directions{.others = atlas_.live_groups(limits::ticket_addresses, 0)};
    if (directions.others.size() < 2) { // it may have only just begun
        directions.others = mesh_.neighbours();
        directions.others.push_back(mesh_.own_group());
    }
    for (const auto& [name, charter] : charters_)
        if (directions.others.size() < limits::neighbours)
            directions.others.push_back(GroupRef::of(name, charter.founder));
    const GroupCard* card = nullptr;
    if (question.purpose == Purpose::SURVEY)
        directions.cards = atlas_.survey(question, mesh_.now());
    else if (question.purpose == Purpose::FIND)
        card = atlas_.find(question.group);
    else
        card = atlas_.choose(question, origin);
    if (card != nullptr) directions.group.emplace(card->group).is_lost = !card->has_lead();
    if (question.purpose == Purpose::FIND &&
        (card == nullptr || mesh_.self().is_in(question.group)))
        directions.group = mesh_.recall_group(question.group);

    const bool has_found = question.purpose == Purpose::FIND && card != nullptr && card->has_lead();
    if (question.stage != Question::Stage::DESCENDING) {
        if (!has_found) directions.next = uplink_.top();
        directions.next_stage = Question::Stage::CLIMBING;
        if (!directions.next.empty()) return directions;
        // Until all have found their way to a new top, it cannot speak for the whole grid.
        const bool is_new = mesh_.now() - top_since_ < limits::report_lasts;
        directions.is_from_top = !has_found && !(question.purpose == Purpose::SURVEY && is_new);
    }
    directions.may_lack_groups = may_lack_groups();
    directions.path = {MonitorRef::of(mesh_.self())};
    if (question.purpose == Purpose::FIND) {
        if (!has_found && (card == nullptr || card->group.is_lost))
            grant_charter(question, directions);
        if (directions.may_found && card != nullptr) directions.cards = {*card};
    } else if (card != nullptr) {
        directions.next = atlas_.monitor_of(*card);
        directions.next_stage = Question::Stage::DESCENDING;
    } else if (directions.is_from_top &&
               (question.purpose == Purpose::JOIN || question.purpose == Purpose::SUBMIT)) {
        directions.group = mesh_.own_group();
    }
    return directions;
}

// A monitor with a new state directory knows only the groups that have found it since, and one that
// has just lost its parent only those below it.
bool Monitor::may_lack_groups() const {
    if (top_since_ != since_ && mesh_.now() - top_since_ < limits::report_lasts) return true;
    const Member* lead = mesh_.lead();
    return !has_remembered_groups_ && !mesh_.self().founder &&
           (lead == nullptr || !lead->complete) &&
           std::ranges::none_of(mesh_.linked(Role::monitor), &Member::founder) &&
           mesh_.now() - since_ < limits::rootless_time;
}

void Monitor::grant_charter(const Question& question, Directions& directions) {
    if (mesh_.self().is_in(question.group) && question.founder != mesh_.self().addresses) return;
    if (!question.founder.empty())
        charters_.try_emplace(question.group,
                              Charter{question.founder, mesh_.now() + limits::charter_time});
    const auto charter = charters_.find(question.group);
    if (charter == charters_.end()) return;
    directions.may_found = charter->second.founder == question.founder;
    if (!directions.may_found)
        directions.group = GroupRef::of(question.group, charter->second.founder);
}

void Monitor::revive_group() {
    if (mesh_.expects_lead()) return;
    // A monitor with a new folder may be new only to us: schedulers that remember it will dial.
    const auto is_scheduler = [](const auto& entry) {
        return entry.second.member.roles.has(Role::scheduler);
    };
    if (!mesh_.self().founder && std::ranges::none_of(mesh_.contacts(), is_scheduler) &&
        mesh_.now() - since_ < limits::redial_settled + limits::pause)
        return;
    bool urgent = !mesh_.visitors().empty();
    for (const auto& [id, contact] : mesh_.contacts()) {
        // One monitor acts for all that can hear each other.
        if (contact.linked() && contact.member.keeps(Role::monitor) && id < mesh_.self().id) return;
        urgent = urgent || contact.member.roles.has(Role::scheduler);
    }
    recruiter_.fill(Role::scheduler, 1, urgent);
}

} // namespace peergrid
