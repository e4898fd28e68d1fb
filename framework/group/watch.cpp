#include "group/watch.hpp"

#include "core/limits.hpp"

namespace peergrid {
namespace {
constexpr std::size_t witnesses = 3;

const std::string& beat_frame() {
    static const std::string frame = [] {
        Outgoing message;
        message->setBeat();
        return message.frame();
    }();
    return frame;
}

} // namespace

void Watch::heard_from(Contact& contact) {
    contact.heard = ambient_.now();
    if (contact.health == Health::alive) return;
    contact.gone = false;
    probes_.erase(contact.member.id);
    directory_.set_health(contact, Health::alive);
}

bool Watch::on_message(Contact& from, wire::Message::Reader message) {
    if (message.isBeat()) {
        // A client reads only while its program waits for something, so it gets only echoes.
        if (from.member.client) network_.send(from.link, beat_frame());
    } else if (message.isPing()) {
        Outgoing answer;
        answer->setPong(message.getPing());
        network_.send(from.link, answer.frame());
    } else if (message.isProbe()) {
        const Contact* subject = directory_.find(PeerId{message.getProbe()});
        Outgoing answer;
        answer->initWitness().setPeer(message.getProbe());
        answer->getWitness().setHeard(subject != nullptr && subject->linked() &&
                                      ambient_.now() - subject->heard < limits::suspect_after);
        network_.send(from.link, answer.frame());
    } else if (message.isWitness()) {
        const auto probe = probes_.find(PeerId{message.getWitness().getPeer()});
        if (probe == probes_.end() || probe->second.asked.erase(from.member.id) == 0) return true;
        Contact* subject = directory_.find(probe->first);
        if (message.getWitness().getHeard() || subject == nullptr)
            probes_.erase(probe); // the next tick asks again
        else if (probe->second.asked.empty())
            give_up(*subject);
    } else {
        return false;
    }
    return true;
}

std::vector<PeerId> Watch::tick(bool is_served_client) {
    const Time now = ambient_.now();
    const bool was_paused = now - last_tick_ > limits::pause;
    const bool beat_due = now - last_beat_ >= limits::beat - limits::tick / 2;
    last_tick_ = now;
    if (beat_due) last_beat_ = now;
    if (was_paused) probes_.clear();

    std::vector<PeerId> silent;
    const bool needs_beats = network_.needs_beats();
    if (!needs_beats && all_linked_at_ == directory_.revision()) return silent;
    all_linked_at_ = beat_due ? directory_.revision() : 0;
    const auto watch = [&](Contact& contact) {
        if (contact.lost() || contact.member.client) return;
        // The silence was our own: listen for a full timeout before blaming anyone.
        if (was_paused) contact.heard = now;
        if (!contact.linked()) {
            all_linked_at_ = 0;
            judge(contact);
            return;
        }
        if (!needs_beats) return;
        if (is_served_client && !contact.wanted && !contact.member.roles.has(Role::scheduler)) {
            contact.heard = now;
            return;
        }
        if (beat_due) network_.send(contact.link, beat_frame());
        if (now - contact.heard > limits::suspect_after)
            directory_.set_health(contact, Health::suspect);
        if (now - contact.heard > limits::lost_after) silent.push_back(contact.member.id);
    };
    for (auto& [id, contact] : directory_.contacts()) watch(contact);
    if (beat_due) // there may be thousands
        for (auto& [id, visitor] : directory_.visitors()) watch(visitor);
    return silent;
}

void Watch::judge(Contact& contact) {
    if (contact.lost() || contact.linked()) return;
    const Duration silence = ambient_.now() - contact.heard;
    if (silence <= limits::lost_after && !contact.gone) return;
    const auto under_way = probes_.find(contact.member.id);
    const bool went_unanswered =
        under_way != probes_.end() && ambient_.now() > under_way->second.ends;
    if (!is_watcher(self_) || silence > limits::vouched_for || went_unanswered)
        give_up(contact);
    else if (under_way == probes_.end())
        probe(contact);
}

void Watch::probe(Contact& contact) {
    Probe probe{ambient_.now() + limits::probe_time, {}};
    Outgoing message;
    message->setProbe(raw(contact.member.id));
    const std::string frame = message.frame();
    // Schedulers have a link with everyone, so they are asked first.
    for (const bool schedulers : {true, false})
        for (const auto& [id, other] : directory_.contacts())
            if (probe.asked.size() < witnesses && other.health == Health::alive &&
                other.member.roles.has(Role::scheduler) == schedulers) {
                probe.asked.insert(id);
                network_.send(other.link, frame);
            }
    if (probe.asked.empty())
        give_up(contact);
    else
        probes_[contact.member.id] = std::move(probe);
}

void Watch::give_up(Contact& contact) {
    probes_.erase(contact.member.id);
    directory_.set_health(contact, Health::lost);
    if (self_.roles.has(Role::scheduler)) ambient_.warn("lost {}", describe(contact.member));
}

} // namespace peergrid
