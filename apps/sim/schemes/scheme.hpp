// What the indexes that exist only in the simulator share. Each has one kind of note for its
// requests and their answers, and keys its members by their addresses.
#pragma once

#include <schema/experiment.capnp.h>

#include "core/limits.hpp"
#include "sim/lab/lab.hpp"

namespace peergrid::sim {

template <class Note>
class Scheme : public Index {
public:
    void answer(Letter letter, wire::Letter::Builder reply) final {
        if (letter.isVisit())
            write(reply.initVisited().initStop(), {self_, seat_.assess(read(letter.getVisit()))});
        else
            answer(letter.getExperiment().template getAs<Note>(),
                   reply.initExperiment().template initAs<Note>());
    }

    [[nodiscard]] const GroupRef& self() const { return self_; }

protected:
    using Reader = typename Note::Reader;
    using Builder = typename Note::Builder;
    using Kind = typename Note::Kind;
    using OnNote = std::function<void(std::optional<Reader> answer)>;

    explicit Scheme(Seat seat) : seat_(std::move(seat)), self_(keyed(seat_.self)) {}

    virtual void answer(Reader note, Builder reply) = 0;

    [[nodiscard]] static GroupRef keyed(GroupRef group) {
        group.key = address_number(group);
        return group;
    }

    template <class Fill>
    void send(const GroupRef& to, Kind kind, Fill fill, OnNote on_answer = {}) {
        Outgoing letter;
        Builder note = letter->initLetter().initExperiment().template initAs<Note>();
        note.setKind(kind);
        fill(note);
        seat_.courier.ask(
            to, letter, limits::lookup_patience,
            [on_answer = std::move(on_answer)](std::optional<Letter> answer) {
                if (!on_answer) return;
                on_answer(answer ? std::optional(answer->getExperiment().template getAs<Note>())
                                 : std::nullopt);
            });
    }

    /// The final check: asks a candidate about its present state.
    void check(const GroupRef& candidate, const Demand& demand, std::function<void(Stop)> done) {
        Outgoing letter;
        write(letter->initLetter().initVisit(), demand);
        seat_.courier.ask(candidate, letter, limits::lookup_patience,
                          [done = std::move(done)](std::optional<Letter> answer) {
                              done(answer ? read(answer->getVisited().getStop()) : Stop{});
                          });
    }

    [[nodiscard]] Time now() const { return seat_.ambient.now(); }
    [[nodiscard]] std::uint64_t random() const { return seat_.ambient.random(); }
    /// If so, it is next due after `pause`.
    [[nodiscard]] bool is_due(Time& next, Duration pause) const {
        if (now() < next) return false;
        next = now() + pause;
        return true;
    }

private:
    Seat seat_;
    GroupRef self_;
};

} // namespace peergrid::sim
