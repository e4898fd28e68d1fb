// What a monitor knows of the groups below it. None of it is stored: it can all be collected again.
#pragma once

#include <map>

#include "core/directions.hpp"

namespace peergrid {

class Atlas {
public:
    /// Returns a live group that a card has replaced, though the two have only the name in common.
    std::optional<GroupRef> take(std::uint64_t from, std::vector<Address> monitor,
                                 std::vector<GroupCard> cards, Time now);
    [[nodiscard]] bool knows_reporter(std::uint64_t id) const { return reporters_.contains(id); }
    void expire(Time now);
    /// If the group is lost, lists no peers for it, and no longer says that it has jobs.
    void remove_group(const std::string& name);

    /// Rises with each change. As for Uplink::Gather.
    [[nodiscard]] std::uint64_t changes() const { return changes_; }
    std::uint64_t gather(std::uint64_t after, std::vector<GroupCard>& cards) const;

    /// By name or alias, live or lost.
    [[nodiscard]] const GroupCard* find(const std::string& name) const;
    /// The live group that suits an asker at `origin`: by site and subnet first, then by load.
    [[nodiscard]] const GroupCard* choose(const Question& question,
                                          const std::string& origin) const;
    /// Of the monitor that reports a live group; none if its lead does.
    [[nodiscard]] std::vector<Address> monitor_of(const GroupCard& card) const;
    [[nodiscard]] std::vector<GroupRef> live_groups(std::size_t most, std::uint64_t from_key) const;
    [[nodiscard]] std::vector<GroupCard> survey(const Question& question, Time now) const;

private:
    struct Entry {
        GroupCard card;
        std::set<std::uint64_t> reporters; // two, while a group changes monitors
        std::uint64_t change = 0;
        Time lost_at;
    };
    struct Reporter {
        Time heard;
        std::vector<Address> monitor;
    };

    void withdraw(Entry& entry, std::uint64_t reporter, Time now);

    std::map<std::uint64_t, Entry> entries_; // by key
    std::map<std::uint64_t, Reporter> reporters_;
    std::uint64_t changes_ = 0;
};

} // namespace peergrid
