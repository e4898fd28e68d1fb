#include "group/wayfinding.hpp"

#include <algorithm>
#include <ranges>

#include "core/limits.hpp"

namespace peergrid {
namespace {

struct Walk {
    Courier& courier;
    Question question;
    OnDirections done;
    Directions so_far;
    std::set<std::pair<Question::Stage, std::vector<Address>>> asked;
};

void add(Directions& so_far, Directions answer) {
    if (answer.group) so_far.group = std::move(answer.group);
    if (!answer.others.empty()) so_far.others = std::move(answer.others);
    if (!answer.cards.empty()) so_far.cards = std::move(answer.cards);
    so_far.path.append_range(std::views::as_rvalue(answer.path));
    so_far.is_from_top = so_far.is_from_top || answer.is_from_top;
    if (answer.is_from_top) so_far.may_lack_groups = answer.may_lack_groups;
    so_far.may_found = answer.may_found;
}

void step(const std::shared_ptr<Walk>& walk, std::vector<Address> next) {
    // Monitors that have yet to notice a loss may refer to each other.
    if (!walk->asked.emplace(walk->question.stage, next).second ||
        walk->asked.size() > 2 * limits::site_levels) {
        walk->done(std::move(walk->so_far));
        return;
    }
    Outgoing letter;
    write(letter->initLetter().initQuestion(), walk->question);
    // With a monitor's answer in hand, a better one is not worth a long wait.
    walk->courier.ask({.addresses = std::move(next)}, letter,
                      walk->so_far.is_from_top ? limits::lookup_patience : limits::letter_patience,
                      [walk](std::optional<Letter> reply) {
                          Directions answer = reply ? read(reply->getDirections()) : Directions{};
                          std::vector<Address> referred = std::move(answer.next);
                          walk->question.stage = answer.next_stage;
                          add(walk->so_far, std::move(answer));
                          referred.empty() ? walk->done(std::move(walk->so_far))
                                           : step(walk, std::move(referred));
                      });
}

} // namespace

void send_directions(Mesh& mesh, Courier& courier, Envelope to, const Question& question,
                     Directions directions) {
    const bool must_dial = directions.may_found;
    const auto send = [&mesh, to, directions = std::move(directions)](bool has_answered) {
        Outgoing message;
        write(message->initLetter().initDirections(), directions);
        message->getLetter().getDirections().setMayFound(has_answered);
        mesh.answer(to, message);
    };
    if (!must_dial) {
        send(false);
        return;
    }
    Outgoing ping;
    ping->initLetter().setDone();
    courier.ask({.addresses = question.founder}, ping, limits::lookup_patience,
                [send](std::optional<Letter> answer) { send(answer.has_value()); });
}

void ask_the_way(Courier& courier, std::vector<Address> first, Question question,
                 OnDirections done) {
    step(std::make_shared<Walk>(Walk{courier, std::move(question), std::move(done)}),
         std::move(first));
}

} // namespace peergrid
