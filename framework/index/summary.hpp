// What a subtree has, in a bounded size. A summary may promise a machine that is not there, but
// never hides one that is.
#pragma once

#include <array>

#include "index/demand.hpp"

namespace peergrid {

/// A set of words, as a Bloom filter.
struct Traits {
    std::array<std::uint64_t, 4> bits{};

    [[nodiscard]] static Traits of(std::string_view name, std::string_view value = {});
    void add(const Traits& other);
    [[nodiscard]] bool has(const Traits& other) const;
    auto operator<=>(const Traits&) const = default;
};

/// One machine, or the least that is as good as each of several.
struct Profile {
    /// Named resources, and labels that are numbers, share the other slots by their hashes.
    enum Slot : std::uint8_t { cpus, memory, speed, gpus, first_shared, slots = 12 };

    std::array<float, slots> amounts{};
    Traits traits; ///< Its platform, its labels, and the names of its resources.

    [[nodiscard]] static Profile of(const Member& worker);
    [[nodiscard]] bool covers(const Profile& other) const;
    void raise(const Profile& other);
    auto operator<=>(const Profile&) const = default;
};

/// Its host, id, group and sites. These would make every machine unbeaten, so no profile has them.
[[nodiscard]] Traits places_of(const Member& worker);

/// The machines that no other beats in everything.
class Skyline {
public:
    void add(const Profile& profile);
    /// Merges the most alike, upwards, until no more than `most` are left.
    void bound(std::size_t most);
    [[nodiscard]] const std::vector<Profile>& profiles() const { return profiles_; }
    bool operator==(const Skyline&) const = default;

private:
    std::vector<Profile> profiles_;
};

struct Summary {
    Skyline all;
    Skyline idle;
    Traits places;
    Traits idle_sites; ///< Of the groups that have an idle machine.

    void add(const Summary& other);
    /// The most levels of `site` that an idle group may share.
    [[nodiscard]] std::size_t nearness_of_idle(std::string_view site) const;
    bool operator==(const Summary&) const = default;
};

/// A demand, as far as a summary can judge it. Upper bounds and `!=` rule nothing out.
class Sieve {
public:
    explicit Sieve(const Demand& demand);
    [[nodiscard]] bool passes(const Profile& profile) const;
    [[nodiscard]] bool passes(const Skyline& skyline, const Traits& places) const;
    [[nodiscard]] const Profile& least() const { return least_; }

private:
    using Alternatives = std::vector<Traits>;
    void add(const Where::Condition& condition);

    Profile least_;
    std::vector<Alternatives> traits_;
    std::vector<Alternatives> places_;
};

void write(wire::Summary::Builder to, const Summary& summary);
[[nodiscard]] Summary read(wire::Summary::Reader from);

} // namespace peergrid
