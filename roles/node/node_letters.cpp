// Which role answers a letter. A peer that cannot answer one names those that may.
#include "node/node.hpp"
#include "scheduler/scheduler.hpp"

namespace peergrid {

Actor* Node::addressee_of(Letter letter) const {
    Actor* lead = index() != nullptr ? scheduler_ : nullptr;
    if (letter.getGroup().size() > 0)
        return read(letter.getGroup()) == mesh_.self().group ? lead : nullptr;
    if (!letter.isQuestion() && !letter.isBulletin()) return nullptr;
    const auto question = letter.isQuestion() ? read(letter.getQuestion()) : Question{};
    // A name is looked for in the ring first, which is better informed than a monitor.
    const bool is_for_ring = letter.isQuestion() && question.purpose == Question::Purpose::FIND &&
                             question.stage == Question::Stage::ENTERING &&
                             mesh_.serving_lead() != nullptr;
    if (!is_for_ring && roles_.contains(Role::monitor)) return roles_.at(Role::monitor).get();
    return question.stage == Question::Stage::ENTERING ? lead : nullptr;
}

void Node::on_letter(Envelope from, Letter letter) {
    if (letter.isDone() || letter.isRemovePeer() ||
        letter.isRemoveGroup()) { // `done` is a dial-back
        if (letter.isRemovePeer()) mesh_.remove_peer(PeerId{letter.getRemovePeer()});
        if (letter.isRemoveGroup()) {
            mesh_.remove_group(read(letter.getRemoveGroup()));
            if (roles_.contains(Role::monitor)) roles_.at(Role::monitor)->on_letter(from, letter);
        }
        Outgoing message;
        message->initLetter().setDone();
        mesh_.answer(from, message);
    } else if (Actor* addressee = addressee_of(letter)) {
        addressee->on_letter(from, letter);
    } else {
        refer(from, letter);
    }
}

void Node::refer(Envelope from, Letter letter) {
    const std::string group = read(letter.getGroup());
    std::vector<Address> addresses;
    // A report is for one monitor, and a question that one has passed on is too.
    const bool is_for_anyone = letter.isQuestion()
                                   ? letter.getQuestion().getStage() == Question::Stage::ENTERING
                                   : letter.isBulletin() && letter.getBulletin().getFrom() == 0;
    if (is_for_anyone || group == mesh_.self().group) addresses = mesh_.own_group().addresses;
    if (is_for_anyone && mesh_.serving_lead() == nullptr) addresses.append_range(mesh_.signposts());
    Outgoing message;
    auto elsewhere = message->initLetter().initElsewhere();
    write(elsewhere.initAddresses(length(addresses)), addresses);
    elsewhere.setIsComing(group == mesh_.self().group && mesh_.expects_lead());
    mesh_.answer(from, message);
}

} // namespace peergrid
