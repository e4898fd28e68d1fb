// "Where?": what newcomers and clients ask on their way to a group, and what monitors know.
#pragma once

#include "core/wire.hpp"

namespace peergrid {

struct MonitorRef {
    PeerId id = PeerId::none;
    std::string host;
    std::string site;
    bool is_named = false; ///< Started as a monitor, and so preferred to those that were promoted.
    std::vector<Address> addresses;
    Duration age{}; ///< Since it was last known to live.

    [[nodiscard]] static MonitorRef of(const Member& member) {
        return {member.id, member.host, member.site, member.named.has(Role::monitor),
                member.addresses};
    }
};

/// What a lead tells the monitors of its group.
struct GroupCard {
    GroupRef group;
    std::vector<std::string> aliases;
    std::string site;
    bool is_named = false; ///< By a user, so it neither splits nor merges.
    /// Its live peers; 0 on the card that a monitor writes for a group without a lead.
    std::uint32_t size = 0;
    float load = 0; ///< Unfinished tasks for each cpu, roughly.
    std::vector<Sighting> peers;
    std::uint64_t author = 0; ///< Drawn by each lead.
    std::uint64_t serial = 0; ///< Counts its cards.

    [[nodiscard]] bool has_lead() const { return !group.is_lost && size > 0; }
};

struct Question {
    using Purpose = wire::Question::Purpose;
    using Stage = wire::Question::Stage;

    Purpose purpose = Purpose::FIND;
    std::string group; ///< To find, or that wants to merge.
    std::string site;
    std::vector<Address> founder; ///< The asker's, if it would found that group.
    std::uint32_t size = 0;       ///< The most peers that a group to merge with may have.
    std::string where;            ///< Which peers a survey lists,
    std::uint64_t most_peers = 0; ///< and how many.
    Stage stage = Stage::ENTERING;
};

/// One peer's answer, or all that were given on the way.
struct Directions {
    std::optional<GroupRef> group;
    std::vector<Address> next; ///< Who may know better.
    Question::Stage next_stage = Question::Stage::ENTERING;
    std::vector<MonitorRef> path; ///< The monitors passed, from the top down.
    std::vector<GroupRef> others; ///< A few live groups.
    bool is_from_top = false;     ///< A monitor that knows all groups has answered.
    bool may_lack_groups = false; ///< But it has lost its state, or never had any.
    bool may_found = false;       ///< The group has no lead, and the asker is first.
    std::vector<GroupCard> cards; ///< Of a survey, or of the lost group that is to be founded anew.
};

void write(wire::MonitorRef::Builder to, const MonitorRef& monitor);
void write(wire::GroupCard::Builder to, const GroupCard& card);
void write(wire::Question::Builder to, const Question& question);
void write(wire::Directions::Builder to, const Directions& directions);

[[nodiscard]] std::vector<MonitorRef> read(capnp::List<wire::MonitorRef>::Reader from);
[[nodiscard]] std::vector<GroupCard> read(capnp::List<wire::GroupCard>::Reader from);
[[nodiscard]] Question read(wire::Question::Reader from);
[[nodiscard]] Directions read(wire::Directions::Reader from);

} // namespace peergrid
