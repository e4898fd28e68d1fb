#include "scheduler/reshaper.hpp"

#include <algorithm>

#include "group/staffing.hpp"
#include "group/wayfinding.hpp"

namespace peergrid {
namespace {

bool could_found(const Contact* contact) {
    return contact->member.promotable && !contact->member.disk_is_full &&
           contact->dial_back == Contact::DialBack::answered;
}

} // namespace

void Reshaper::on_tick(const std::string& site) {
    if (mesh_.now() < next_look_) return;
    next_look_ = mesh_.now() + limits::ask_the_way_every;
    if (size() <= bounds_.largest) within_bound_at_ = mesh_.now();
    if (is_named_group(mesh_)) return;
    if (offshoot_)
        finish_split(site);
    else if (mesh_.now() - within_bound_at_ > limits::split_after)
        begin_split(site);
    else if (mesh_.self().group != first_group && mesh_.now() >= next_merge_ && is_quiet())
        look_for_merge(site);
}

std::size_t Reshaper::size() const {
    return 1 +
           static_cast<std::size_t>(std::ranges::count_if(mesh_.contacts(), [](const auto& entry) {
               return entry.second.linked() && !entry.second.member.moving;
           }));
}

std::vector<const Contact*> Reshaper::movers(const std::string& site) const {
    std::vector<const Contact*> plain;
    for (const auto& [id, contact] : mesh_.contacts())
        if (contact.linked() && !contact.member.is_holder() && contact.member.works_here() &&
            contact.member.takes_tasks())
            plain.push_back(&contact);
    std::ranges::sort(plain, {}, [&](const Contact* contact) {
        const Member& member = contact->member;
        return std::tuple(nearness(site, member.site), member.site, member.addresses, member.id);
    });
    // The new group needs two peers that can hold its jobs.
    auto next = plain.begin();
    for (std::size_t holders = 0; holders < limits::default_redundancy; ++holders)
        if (const auto able = std::find_if(next, plain.end(), could_found); able != plain.end())
            std::rotate(next++, able, able + 1);
    plain.resize(std::min(plain.size(), size() / 2));
    return plain;
}

void Reshaper::begin_split(const std::string& site) {
    std::vector<const Contact*> founders = movers(site);
    if (founders.size() < bounds_.smallest) return;
    std::erase_if(founders, std::not_fn(could_found));
    if (founders.size() < limits::default_redundancy) return;
    const PeerId founder = std::ranges::min(founders, {}, [&](const Contact* contact) {
                               const auto desk = pool_.workers.find(contact->member.id);
                               return desk == pool_.workers.end() || !desk->second.held().empty();
                           })->member.id;
    constexpr std::size_t suffix = 5;
    const JobId random = make_job_id({}, mesh_.ambient().random());
    offshoot_ = {fmt::format("{}.{}", first_group, random.substr(1, suffix)), founder,
                 mesh_.now() + limits::stranded_after};
    mesh_.ambient().info("splitting the group, which has {} peers: half will form {}", size(),
                         offshoot_->name);
    send_away(founder, GroupRef::of(offshoot_->name, {}));
}

void Reshaper::finish_split(const std::string& site) {
    // It first finishes its tasks, however long they take.
    if (const Member* founder = mesh_.linked(offshoot_->founder);
        founder != nullptr && founder->moving)
        offshoot_->deadline = mesh_.now() + limits::stranded_after;
    if (mesh_.now() > offshoot_->deadline) {
        offshoot_.reset();
        return;
    }
    chord_.resolve(offshoot_->name, [this, site](const Chord::Found& found) {
        if (!found.group || !offshoot_ || found.group->name != offshoot_->name) return;
        offshoot_.reset();
        within_bound_at_ = mesh_.now();
        for (const Contact* mover : movers(site)) send_away(mover->member.id, *found.group);
    });
}

void Reshaper::send_away(PeerId worker, const GroupRef& to) {
    Outgoing order;
    write(order->initMove(), to);
    mesh_.send(worker, order);
}

// No task is under way that the change of lead could start twice, and no log is left behind.
bool Reshaper::is_quiet() const {
    const auto is_busy = [](const auto& entry) { return !entry.second.held().empty(); };
    const auto is_away = [](const auto& entry) {
        const Contact& contact = entry.second;
        return !contact.lost() && (!contact.linked() || !contact.member.lent_to.empty() ||
                                   !contact.member.guest_from.empty());
    };
    return mesh_.self().complete && mesh_.self().lent_to.empty() &&
           std::ranges::none_of(pool_.workers, is_busy) &&
           std::ranges::none_of(mesh_.contacts(), is_away) &&
           std::ranges::none_of(mesh_.visitors(), is_away);
}

// The one with the larger name moves, whichever of the two is too small. The sum stays well below
// the upper bound, or they would soon split again.
void Reshaper::look_for_merge(const std::string& site) {
    next_merge_ = mesh_.now() + bounds_.merge_after;
    const std::size_t room = bounds_.largest * 3 / 4 - std::min(size(), bounds_.largest * 3 / 4);
    const std::size_t most =
        size() < bounds_.smallest ? room : std::min(room, bounds_.smallest - 1);
    const auto merge = [this](const Chord::Found& found) {
        if (!found.group || found.group->name >= mesh_.self().group || !is_quiet()) return;
        mesh_.ambient().info("merging group {} into {}", mesh_.self().group, found.group->name);
        mesh_.merge_with(*found.group);
    };
    ask_the_way(courier_, mesh_.self().addresses,
                {.purpose = Question::Purpose::MERGE,
                 .group = mesh_.self().group,
                 .site = site,
                 .size = static_cast<std::uint32_t>(most)},
                [this, merge](const Directions& directions) {
                    // The monitors' word may be old, so the group itself must answer.
                    if (directions.group) chord_.resolve(directions.group->name, merge);
                });
}

} // namespace peergrid
