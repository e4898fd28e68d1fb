// The group's dealings with the rest of the grid: its member of the index, and its card for the
// monitors. In a grid of one group it only waits to be written to.
#pragma once

#include "index/rn_tree.hpp"
#include "scheduler/loans.hpp"
#include "scheduler/reshaper.hpp"
#include "sites/uplink.hpp"

namespace peergrid {

class Embassy : Pinned {
public:
    Embassy(Mesh& mesh, const Ledger& ledger, Dispatcher& dispatcher, GroupBounds bounds);

    void on_letter(Envelope from, Letter letter);
    /// Answers a client with the path of a lookup.
    void place(PeerId client, wire::Request::Reader request);
    void on_change();
    void on_tick();
    void settle();

    [[nodiscard]] const RnTree& index() const { return index_; }

private:
    void direct(Envelope from, const Question& question);
    [[nodiscard]] GroupRef own_group() const;
    void meet(const GroupRef& group);
    void rejoin();
    void renew_card();

    Mesh& mesh_;
    const Ledger& ledger_;
    const Pool& pool_;
    Post post_;
    RnTree index_;
    Uplink uplink_;
    Loans loans_;
    Reshaper reshaper_;

    GroupCard card_;
    std::string card_digest_;
    Time next_news_;
    Time next_card_;
    Time next_rejoin_;
    Duration rejoin_pause_ = limits::tick;
    std::size_t contacts_ = 0; // as of the card
    std::optional<GroupRef> named_by_monitor_;
    bool has_left_ = false;
};

} // namespace peergrid
