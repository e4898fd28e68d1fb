// Keeping enough schedulers, caches and monitors, on enough hosts. One mechanism serves all three.
#pragma once

#include <map>
#include <span>

#include "group/mesh.hpp"

namespace peergrid {

/// How many holders of each role the group keeps: the most that any member asks for.
[[nodiscard]] std::size_t redundancy(const Mesh& mesh);

/// Whether a user chose its name, so that it neither splits nor merges.
[[nodiscard]] bool is_named_group(const Mesh& mesh);

/// Why the group can store no more just now; empty if it can.
[[nodiscard]] std::string why_full(const Mesh& mesh);

/// What the leader requires of each chunk. A full cache counts only if no other is possible.
[[nodiscard]] ChunkRule choose_chunk_rule(const Mesh& mesh);

/// What makes something safe: two copies on two hosts, or as near as the live peers allow.
struct Quorum {
    std::size_t copies = 0;
    std::size_t hosts = 0;

    /// Counts the peers that hold `role` and stay, and those that could be invited to. A leaving
    /// lead passes `with_self`, since it holds the first copy of whatever it writes.
    [[nodiscard]] static Quorum possible(const Mesh& mesh, Role role, bool with_self = false);
    [[nodiscard]] bool met_by(std::span<const Member* const> holders) const;
};

/// Invites and dismisses. The lead has one; so has a monitor, for when no scheduler is left.
class Recruiter {
public:
    explicit Recruiter(Mesh& mesh) : mesh_(mesh), since_(mesh.now()) {}

    /// Invites a worker if fewer than `wanted` hold the role, or all are on one host. Unless it is
    /// `urgent`, plain workers are first left alone for a grace, in case a named holder is
    /// starting.
    void fill(Role role, std::size_t wanted, bool urgent);
    /// Dismisses a holder that has been one too many for a while.
    void trim(Role role, std::size_t wanted);

    /// Called when a peer has taken the role that it was invited to.
    std::function<void(const Member&, Role)> on_promoted;

private:
    struct Invitation {
        PeerId peer = PeerId::none;
        Time deadline;
    };

    [[nodiscard]] bool awaits_answer(Role role);

    Mesh& mesh_;
    Time since_;
    std::map<Role, Invitation> invitations_;
    std::map<Role, Time> surplus_since_;
};

} // namespace peergrid
