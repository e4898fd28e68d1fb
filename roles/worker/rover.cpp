#include "worker/rover.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace peergrid {

Rover::Rover(Mesh& home, Launcher& launcher, std::optional<Time> expires,
             std::optional<std::uint64_t> cache_bytes)
    : home_(home), launcher_(launcher), expires_(expires),
      home_worker_(std::make_unique<Worker>(home, launcher, expires, cache_bytes)),
      worker_(home_worker_.get()) {}

bool Rover::has_handed_over() const {
    return worker_->has_handed_over() && std::ranges::all_of(loans_, [](const Loan& loan) {
               return loan.worker->has_handed_over();
           });
}

void Rover::on_message(PeerId from, wire::Message::Reader message) {
    if (!message.isLend() && !message.isMove() && !message.isComeHome()) {
        if (home_worker_) worker_->on_message(from, message);
        return;
    }
    if (home_.lead() == nullptr || home_.lead()->id != from) return;
    if (!home_worker_) {
        if (message.isComeHome()) home_.update([](Member& self) { self.moving = true; });
    } else if (message.isMove()) {
        prepare(Errand{read(message.getMove()), true});
    } else if (message.isLend() && !errand_ && !worker_->has_tasks()) {
        prepare(Errand{read(message.getLend())});
    }
}

// Its group is gone, as far as the monitors can tell. They will name another.
void Rover::on_directions(const Directions& directions) {
    const auto is_live = [](const GroupRef& group) { return !group.is_lost; };
    if (home_worker_ && directions.is_from_top &&
        !(directions.group && is_live(*directions.group)) &&
        std::ranges::any_of(directions.others, is_live) && !home_.self().group.empty() &&
        !home_.self().group_is_named && home_.is_stranded() && worker_->is_idle())
        prepare(Errand{{}, true});
}

void Rover::prepare(std::optional<Errand> errand) {
    errand_ = std::move(errand);
    home_.update([&](Member& self) { self.moving = errand_.has_value(); });
}

void Rover::on_change() {
    if (home_worker_) worker_->on_change();
    for (Loan& loan : loans_)
        loan.visit->mesh().update([&, &own = home_.self()](Member& guest) {
            guest.draining = own.draining;
            guest.moving = own.moving || &loan != active_loan();
            if (own.leaving.has(Role::worker)) guest.leaving = guest.roles;
        });
}

void Rover::on_tick() {
    if (home_worker_) worker_->on_tick();
    loans_.remove_if([&](Loan& loan) {
        loan.visit->mesh().tick();
        loan.worker->on_tick();
        const bool is_over = watch(loan);
        const bool is_deserted =
            home_.now() - loan.last_led > limits::guest_patience && !loan.worker->computes();
        if (&loan == active_loan() && (is_over || is_deserted)) come_home();
        return is_over;
    });
}

void Rover::settle() {
    if (home_worker_) worker_->settle();
    for (Loan& loan : loans_) {
        loan.visit->mesh().settle();
        loan.worker->settle();
        if (loan.worker->has_tasks()) loan.last_busy = home_.now();
    }
    if (!errand_) return;
    const Member& self = home_.self();
    // A group takes a peer on one link only, and may not yet have its results from the last time.
    const bool is_owed = std::ranges::contains(loans_, errand_->group.name, &Loan::group);
    if (self.draining || !self.keeps(Role::worker) || is_owed ||
        (errand_->is_for_good && is_bound()))
        prepare(std::nullopt);
    else if (worker_->is_idle())
        set_out(*std::exchange(errand_, std::nullopt));
}

void Rover::set_out(const Errand& errand) {
    const GroupRef& group = errand.group;
    if (errand.is_for_good) {
        home_.ambient().info("leaving group {} for {}", home_.self().group,
                             group.name.empty() ? "another: it has no scheduler" : group.name);
        home_.move_to(group);
        serve(home_, home_worker_);
        if (!group.name.empty() && group.addresses.empty()) on_founding();
        return;
    }
    home_.ambient().info("lent to group {}", group.name);
    Member guest = home_.self();
    guest.guest_from = guest.group;
    guest.roles = guest.named = RoleSet::of({Role::worker});
    guest.leaving = {};
    guest.promotable = guest.founder = guest.leads = guest.serves = guest.moving = false;
    guest.group_is_named = false;
    if (loans_.size() > limits::parked_loans) loans_.pop_front();
    Loan& loan = loans_.emplace_back(Loan{group.name, home_.now(), home_.now()});
    loan.visit = std::make_unique<Visit>(home_, group, std::move(guest),
                                         Visit::Listener{[&loan](PeerId from, auto message) {
                                                             loan.worker->on_message(from, message);
                                                         },
                                                         [&loan] { loan.worker->on_change(); }});
    serve(loan.visit->mesh(), loan.worker);
    home_worker_.reset();
    home_.update([&](Member& self) {
        self.lent_to = group.name;
        self.moving = false;
    });
}

// It ends a tick after its goodbye, which has then gone out.
bool Rover::watch(Loan& loan) {
    Mesh& away = loan.visit->mesh();
    const Time now = home_.now();
    if (away.serving_lead() != nullptr) loan.last_led = now;
    if (now - loan.last_led > limits::parked_results && !loan.worker->computes()) return true;
    if (!loan.worker->is_idle() ||
        (!away.self().moving && now - loan.last_busy <= limits::idle_guest))
        return false;
    away.update([](Member& guest) { guest.leaving = guest.roles; });
    return std::exchange(loan.has_said_goodbye, true);
}

void Rover::come_home() {
    home_.ambient().info("back from group {}", home_.self().lent_to);
    loans_.back().visit->mesh().update([](Member& guest) { guest.moving = true; });
    worker_->settle(); // which gives back what has not started
    home_.update([](Member& self) {
        self.lent_to.clear();
        self.moving = false;
    });
    serve(home_, home_worker_);
}

void Rover::serve(Mesh& mesh, std::unique_ptr<Worker>& place) {
    place = std::make_unique<Worker>(mesh, launcher_, expires_, *worker_);
    worker_ = place.get();
    worker_->on_change();
}

} // namespace peergrid
