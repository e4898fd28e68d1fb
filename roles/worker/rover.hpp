// The worker role as a whole: a Worker, and the group that it serves. It serves one at a time, and
// changes only when it runs no task. The peer's other roles stay at home.
#pragma once

#include "worker/worker.hpp"

namespace peergrid {

class Rover final : public Actor {
public:
    Rover(Mesh& home, Launcher& launcher, std::optional<Time> expires,
          std::optional<std::uint64_t> cache_bytes);

    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_directions(const Directions& directions) override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    [[nodiscard]] bool has_handed_over() const;
    [[nodiscard]] bool is_idle() const { return worker_->is_idle(); }
    [[nodiscard]] std::uint32_t free_cpus() const { return worker_->free_cpus(); }

    /// Whether the peer plays another role, or has given one up only while its disk fails.
    std::function<bool()> is_bound;
    /// Called when this peer has moved to a group that it is to found.
    std::function<void()> on_founding;

private:
    struct Errand {
        GroupRef group;
        bool is_for_good = false;
    };

    /// A loan, with its own links. It is parked if the borrower has lost its lead: the worker then
    /// serves others, and this stays only to deliver its results.
    struct Loan {
        std::string group;
        Time last_busy;
        Time last_led;
        std::unique_ptr<Visit> visit;
        std::unique_ptr<Worker> worker;
        bool has_said_goodbye = false;
    };

    [[nodiscard]] Loan* active_loan() { return home_worker_ ? nullptr : &loans_.back(); }
    void prepare(std::optional<Errand> errand);
    void set_out(const Errand& errand);
    /// Returns whether it is over.
    [[nodiscard]] bool watch(Loan& loan);
    void come_home();
    void serve(Mesh& mesh, std::unique_ptr<Worker>& place);

    Mesh& home_;
    Launcher& launcher_;
    std::optional<Time> expires_;
    std::unique_ptr<Worker> home_worker_; // null while it is lent, as the last of `loans_`
    std::list<Loan> loans_;
    Worker* worker_; // the one that takes tasks
    std::optional<Errand> errand_;
};

} // namespace peergrid
