#include "scheduler/embassy.hpp"

#include <algorithm>
#include <bit>

#include "group/wayfinding.hpp"

namespace peergrid {
namespace {

std::string commonest_site(const std::vector<Sighting>& peers) {
    std::map<std::string, std::size_t> counts;
    for (const Sighting& peer : peers)
        if (peer.health != Health::lost && !peer.member.site.empty()) ++counts[peer.member.site];
    if (counts.empty()) return {};
    return std::ranges::max_element(
               counts, {},
               [](const auto& count) { return std::pair(count.second, site_depth(count.first)); })
        ->first;
}

// In steps, so that a running job does not keep the monitors busy.
float load_of(const Pool& pool) {
    constexpr std::uint64_t steps_per_cpu = 4;
    std::uint64_t cpus = 0;
    for (const auto& [id, contact] : pool.mesh.contacts())
        if (!contact.lost() && contact.member.keeps(Role::worker))
            cpus += contact.member.offer.cpus;
    if (pool.mesh.self().keeps(Role::worker)) cpus += pool.mesh.self().offer.cpus;
    std::uint64_t tasks = 0;
    for (const auto& [id, queue] : pool.queues)
        tasks += queue.record().tasks.size() - queue.record().decided.size();
    if (cpus == 0) return std::numeric_limits<float>::max();
    return static_cast<float>(std::bit_floor(tasks * steps_per_cpu / cpus)) / steps_per_cpu;
}

} // namespace

Embassy::Embassy(Mesh& mesh, const Ledger& ledger, Dispatcher& dispatcher, GroupBounds bounds)
    : mesh_(mesh), ledger_(ledger), pool_(dispatcher.pool()),
      post_(mesh.switchboard(), mesh.ambient()),
      index_({mesh.own_group(), post_, mesh.ambient(),
              [this](const Demand& demand) {
                  Verdict verdict = loans_.assess(demand);
                  verdict.site = card_.site;
                  return verdict;
              }}),
      uplink_(mesh, false,
              [this](std::uint64_t /*after*/, std::vector<GroupCard>& cards) {
                  if (card_.serial > 0) cards.push_back(card_);
                  return card_.serial;
              }),
      loans_(mesh, dispatcher, index_, post_),
      reshaper_(mesh, pool_, index_.chord(), post_, bounds),
      card_{.site = mesh.self().site, .author = mesh.ambient().random()} {
    index_.chord().resume(mesh.neighbours());
    index_.chord().on_namesake = [this](const GroupRef& group) { meet(group); };
    uplink_.on_group = [this](const GroupRef& group) {
        named_by_monitor_ = group;
        // A list that is not full names the whole ring, so one that it lacks is in another.
        const std::vector<GroupRef>& ring = index_.chord().successors();
        if (mesh_.self().is_in(group.name) ||
            (ring.size() < limits::successors &&
             !std::ranges::contains(ring, group.key, &GroupRef::key)))
            meet(group);
    };
}

// Peers that founded the same group unknown to each other become one as after a partition.
void Embassy::meet(const GroupRef& group) {
    if (!mesh_.self().is_in(group.name))
        index_.introduce(group);
    else if (!group.shares_an_address(mesh_.own_group()))
        mesh_.add_seeds(group.addresses);
}

void Embassy::on_letter(Envelope from, Letter letter) {
    if (letter.isQuestion()) {
        direct(from, read(letter.getQuestion()));
        return;
    }
    Outgoing message;
    auto reply = message->initLetter();
    if (has_left_)
        reply.initElsewhere();
    else if (letter.isBulletin())
        uplink_.answer(letter.getBulletin(), reply.initReceipt());
    else if (letter.isBorrow())
        loans_.lend(letter.getBorrow());
    else
        index_.answer(letter, reply);
    mesh_.answer(from, message);
}

// The ring knows where a group is. All else, and a name that it does not know, is for the monitors.
void Embassy::direct(Envelope from, const Question& question) {
    const auto answer = [this, from, question](const Chord::Found& found) {
        Directions directions{.group = found.group, .others = mesh_.known_groups()};
        if (!found.group) {
            directions.next = uplink_.top();
            directions.next_stage = Question::Stage::CLIMBING;
            directions.is_from_top = directions.next.empty() && !mesh_.is_wide();
            directions.may_lack_groups = !mesh_.self().complete;
            directions.may_found = directions.next.empty() && !question.founder.empty();
            if (question.purpose == Question::Purpose::FIND)
                directions.group = mesh_.recall_group(question.group);
            if (question.group.empty()) directions.group = mesh_.own_group();
        }
        send_directions(mesh_, post_, from, question, std::move(directions));
    };
    if (question.purpose == Question::Purpose::FIND)
        index_.chord().resolve(question.group, answer);
    else
        answer({});
}

void Embassy::place(PeerId client, wire::Request::Reader request) {
    Demand demand = read(request.getPlace());
    if (demand.site.empty()) demand.site = card_.site;
    index_.look_up({std::move(demand)}, [this, client, id = request.getId()](const auto& path) {
        Outgoing message;
        message->initReply().setId(id);
        write_each(message->getReply().initLookup(length(path)), path);
        mesh_.send(client, message);
    });
}

GroupRef Embassy::own_group() const {
    GroupRef group = mesh_.own_group();
    group.has_jobs = !ledger_.listed().empty() || !mesh_.self().complete;
    group.is_replicated =
        Quorum::possible(mesh_, Role::scheduler).copies > 1 && mesh_.self().chunk_rule.copies > 1;
    return group;
}

void Embassy::on_change() {
    index_.chord().update(own_group());
    index_.chord().set_aliases(mesh_.self().aliases);
    if (mesh_.self().leaving.has(Role::scheduler) &&
        Quorum::possible(mesh_, Role::scheduler).copies == 0 && !std::exchange(has_left_, true))
        index_.leave();
}

void Embassy::settle() {
    // A newcomer is listed by the time that its `up` returns.
    if (mesh_.is_wide() && (card_.serial == 0 || mesh_.contacts().size() != contacts_))
        renew_card();
    uplink_.settle(card_.site, card_.serial);
}

void Embassy::on_tick() {
    post_.tick();
    uplink_.on_tick();
    reshaper_.on_tick(card_.site);
    if (has_left_) return;
    index_.on_tick();
    // Every peer remembers these, so that the next lead, or a restarted group, finds the ring
    // again.
    if (!index_.chord().is_alone() || mesh_.is_wide())
        mesh_.set_neighbours(index_.chord().successors());
    if (!mesh_.is_wide()) return;
    loans_.on_tick(card_.site);
    if (mesh_.now() >= next_rejoin_) rejoin();
    if (mesh_.now() < next_news_) return;
    next_news_ = mesh_.now() + limits::report_gap;
    renew_card();
    index_.chord().update(own_group());
    Inventory inventory = loans_.inventory();
    inventory.site = card_.site;
    index_.advertise(inventory);
}

// Through a group that a monitor has named, and one that was lost: either may be in another ring.
void Embassy::rejoin() {
    const bool is_alone = index_.chord().is_alone();
    // Often at first, since groups that start together may form several rings.
    next_rejoin_ = mesh_.now() + rejoin_pause_;
    rejoin_pause_ =
        std::min(2 * rejoin_pause_, is_alone ? limits::ask_the_way_every : limits::rejoin_every);
    if (named_by_monitor_) meet(*std::exchange(named_by_monitor_, std::nullopt));
    std::vector<GroupRef> others = mesh_.neighbours();
    std::erase_if(others, [&](const GroupRef& group) { return !is_alone && !group.is_lost; });
    if (!others.empty()) meet(others[mesh_.ambient().random() % others.size()]);
}

void Embassy::renew_card() {
    const Member& self = mesh_.self();
    contacts_ = mesh_.contacts().size();
    GroupCard card{.group = own_group(),
                   .aliases = {self.aliases.begin(), self.aliases.end()},
                   .is_named = is_named_group(mesh_),
                   .load = load_of(pool_),
                   .peers = mesh_.sightings(false),
                   .author = card_.author,
                   .serial = card_.serial + 1};
    card.site = commonest_site(card.peers);
    std::string digest =
        fmt::format("{} {} {}", card.group.has_jobs, card.group.is_replicated, card.load);
    for (Sighting& peer : card.peers) {
        const Member& member = peer.member;
        peer.member.serves = member.id == self.id;
        card.size += peer.health != Health::lost ? 1 : 0;
        digest += fmt::format(" {} {} {} {}", raw(member.id), member.boot, member.serial,
                              static_cast<int>(peer.health));
    }
    if (std::exchange(card_digest_, digest) == digest && mesh_.now() < next_card_) return;
    next_card_ = mesh_.now() + limits::readings_every;
    card_ = std::move(card);
}

} // namespace peergrid
