// `--where`: conditions on a peer, such as "gpu=a100|h100, memory>=64G, ssd".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/member.hpp"

namespace peergrid {

/// Throws Error, naming `option`, unless `name` may be that of a label or a resource.
void check_attribute_name(std::string_view option, std::string_view name);

class Where {
public:
    struct Condition {
        std::string name;
        std::string relation; ///< Empty: the peer has that attribute.
        std::vector<std::string> values;

        [[nodiscard]] bool holds_for(const Member& member) const;
    };

    /// Throws Error. An empty text matches every peer.
    explicit Where(std::string_view text);
    /// Throws Error if a condition is on what changes while a peer runs, which suits no job.
    void require_lasting() const;

    [[nodiscard]] const std::vector<Condition>& conditions() const { return conditions_; }
    [[nodiscard]] bool matches(const Member& member) const;
    /// For a listing. What a lost peer last said of itself meets no condition.
    [[nodiscard]] bool selects(const Sighting& peer) const {
        return conditions_.empty() || (peer.health != Health::lost && matches(peer.member));
    }
    /// Given peers of which none matches: the condition that none meets, and what they have
    /// instead.
    [[nodiscard]] std::string why_none(const std::vector<const Member*>& members) const;
    /// Names a condition that is on nothing built in, in case that is a slip.
    [[nodiscard]] std::string hint() const;

private:
    [[nodiscard]] static Condition parse(std::string_view text);

    std::vector<Condition> conditions_;
};

} // namespace peergrid
