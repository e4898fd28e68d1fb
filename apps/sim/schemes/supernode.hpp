// Discovery in three layers, after Yin and Cui. Members that are near each other form an
// organization, whose super node lists them by resource. The super nodes form a ring, round which
// they pass their summaries, so that each can rank all organizations.
//
// An organization is the members from its super node's address up to the next one's. So a split is
// the promotion of its middle member, and a merge is a resignation.
#pragma once

#include "sim/schemes/scheme.hpp"

namespace peergrid::sim {

struct SupernodeOptions {
    std::size_t smallest = 8;
    std::size_t largest = 32;
    std::size_t width = 1; ///< Organizations that a lookup searches at once.
};

class Supernode final : public Scheme<wire::SuperNote> {
public:
    Supernode(Seat seat, SupernodeOptions options) : Scheme(std::move(seat)), options_(options) {}

    void introduce(const GroupRef& member) override;
    void leave() override;
    void advertise(const Inventory& inventory) override;
    void look_up(Lookup lookup, Done done) override;
    void on_tick() override;

    /// 0 unless it is a super node.
    [[nodiscard]] std::size_t organization_size() const { return is_head() ? listings_.size() : 0; }

private:
    /// Cpus, memory and speed.
    using Amounts = std::array<float, 3>;
    struct Listing {
        GroupRef member;
        Amounts amounts{};
        std::uint8_t interest = 0;
        Time heard;
    };
    struct Organization {
        GroupRef head;
        Amounts amounts{};
        std::uint8_t flags = 0; ///< Whether each amount is of members with that local interest.
        std::uint64_t version = 0;
        bool is_gone = false;
    };
    struct Search;

    /// The type in which the amounts are nearest to the most that any machine has.
    [[nodiscard]] static std::uint8_t strongest_type(const Amounts& amounts);
    static void write_listings(Builder note, const std::vector<Listing>& listings);

    void answer(Reader note, Builder reply) override;
    [[nodiscard]] bool is_head() const { return head_.key == self().key; }
    void enrol(const GroupRef& head, int referrals = 0);
    void become_head();

    [[nodiscard]] const GroupRef& head_for(std::uint64_t key) const;
    [[nodiscard]] const Organization* neighbour(bool is_next) const;
    void learn(Organization organization);
    void summarize();
    void tell(const GroupRef& to, Kind kind, bool all, const std::vector<Listing>& listings = {});
    void keep_bounds();
    void resign();

    // supernode_search.cpp
    void rank(Reader note, Builder reply) const;
    void search_next(const std::shared_ptr<Search>& search);
    void search_in(const std::shared_ptr<Search>& search, const GroupRef& head, bool is_first);
    void walk(const std::shared_ptr<Search>& search, std::shared_ptr<std::deque<GroupRef>> list);

    SupernodeOptions options_;
    Listing own_{self()};
    GroupRef head_ = self();
    std::vector<GroupRef> spare_heads_;
    Time next_beat_;

    // Of a super node.
    std::map<std::uint64_t, Listing> listings_;
    std::map<std::uint64_t, Organization> organizations_;
    std::set<std::uint64_t> unsent_;
    std::uint64_t version_ = 0;
    std::uint64_t successor_ = 0;
    bool has_changed_ = true;
    Time next_review_;
};

} // namespace peergrid::sim
