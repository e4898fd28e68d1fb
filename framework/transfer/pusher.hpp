// Offers chunks to caches, and sends those that they want. A cache asks only for what it lacks and
// has room for, so this is both "sent once" and the brake on senders.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "core/chunk.hpp"
#include "transfer/homes.hpp"

namespace peergrid {

class Pusher {
public:
    enum class Outcome : std::uint8_t {
        stored,
        under_replicated, ///< Of a relayed push: stored, but not on enough other caches.
        refused,
        interrupted, ///< The cache is gone or full, so another may be tried.
    };
    /// Takes the sealed chunk, or an empty string if it cannot be had.
    using Send = std::function<void(std::string_view sealed)>;
    struct Push {
        PeerId cache = PeerId::none; ///< Linked, and staying.
        Pin pin;
        bool relay = false;
        std::function<void(Send)> supply; ///< May answer later.
        std::function<void(Outcome, const std::string& why)> done;
        bool verify = false; ///< A copy that the cache has counts only if its hash matches.
    };
    /// Dropping it abandons the push, and none of its functions is called again.
    using Handle = std::shared_ptr<Push>;

    explicit Pusher(Mesh& mesh) : mesh_(mesh) {}

    [[nodiscard]] Handle push(Push push);
    void on_answers(PeerId from, capnp::List<wire::Answer>::Reader answers);
    void on_change();
    /// Sends the offers that have gathered.
    void settle();

private:
    struct Pending {
        std::weak_ptr<Push> push;
        PeerId cache = PeerId::none;
        LinkId session = LinkId::none;
    };

    [[nodiscard]] Outcome get_outcome(wire::Answer::Kind kind) const;
    void end(std::uint64_t id, Outcome outcome, const std::string& why = {});

    Mesh& mesh_;
    std::map<std::uint64_t, Pending> pending_;
    std::map<PeerId, std::vector<std::uint64_t>> unsent_;
};

} // namespace peergrid
