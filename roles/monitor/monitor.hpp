// The front door. It collects what the groups below it report, and sends newcomers, submitters and
// peers that have lost their lead to a group. It stores nothing. For its own group, it sees that
// there is a scheduler to send them to.
#pragma once

#include "group/staffing.hpp"
#include "monitor/atlas.hpp"
#include "sites/uplink.hpp"

namespace peergrid {

class Monitor final : public Actor {
public:
    explicit Monitor(Mesh& mesh);

    void on_message(PeerId /*from*/, wire::Message::Reader /*message*/) override {}
    void on_letter(Envelope from, Letter letter) override;
    void on_change() override { revive_group(); }
    void on_tick() override;
    void settle() override { uplink_.settle(mesh_.self().site, atlas_.changes()); }

private:
    /// The right to found a group, which goes to one asker at a time.
    struct Charter {
        std::vector<Address> founder;
        Time until;
    };

    void revive_group();
    void write_own_card();
    void learn_groups(std::vector<GroupRef> groups);
    void take(wire::Bulletin::Reader bulletin, wire::Receipt::Builder receipt);
    [[nodiscard]] Directions direct(const Question& question, const std::string& origin);
    [[nodiscard]] bool may_lack_groups() const;
    void grant_charter(const Question& question, Directions& directions);

    Mesh& mesh_;
    Recruiter recruiter_;
    Time since_ = mesh_.now();
    Time top_since_ = since_;
    bool has_remembered_groups_ = !mesh_.neighbours().empty();
    Atlas atlas_;
    Uplink uplink_;
    std::map<std::string, Charter> charters_;
    std::optional<GroupRef> named_from_above_; // only the top one can name any group of the grid
    std::ptrdiff_t listed_alive_ = 0;
    Time next_card_;
};

} // namespace peergrid
