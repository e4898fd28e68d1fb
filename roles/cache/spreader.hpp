// Sees that a chunk of this cache is on all of its homes. A new chunk's second copy, a repair and a
// handover are all this.
#pragma once

#include <list>

#include "cache/shelf.hpp"
#include "transfer/pusher.hpp"

namespace peergrid {

class Spreader {
public:
    struct Spread {
        Pin pin;
        Shelf::Sealed sealed; ///< Null to read it from the shelf.

        // Its outcome. A change of caches can open it again, unless it was refused.
        bool is_done = false;
        bool belongs_here = true;
        bool is_under_replicated = false; ///< All reachable homes have it, and they are too few.
        std::string refusal;

        /// By cache: the connection on which it confirmed its copy, and whether it verified it.
        std::map<PeerId, std::pair<LinkId, bool>> confirmed;
        std::map<PeerId, Pusher::Handle> pushes;
    };
    /// Dropping it abandons the spread.
    using Handle = std::shared_ptr<Spread>;

    Spreader(Mesh& mesh, Shelf& shelf) : mesh_(mesh), shelf_(shelf), pusher_(mesh) {}

    [[nodiscard]] Handle spread(Pin pin, Shelf::Sealed sealed = {});
    void on_answers(PeerId from, capnp::List<wire::Answer>::Reader answers) {
        pusher_.on_answers(from, answers);
    }
    void on_change();
    void send() { pusher_.settle(); }

private:
    void review(const Handle& spread);
    void push(const Handle& spread, PeerId cache, bool verify);

    Mesh& mesh_;
    Shelf& shelf_;
    Pusher pusher_;
    std::list<std::weak_ptr<Spread>> open_;
};

} // namespace peergrid
