// Letters: requests to peers with which there is no lasting link, each with one answer.
#pragma once

#include <functional>
#include <optional>

#include "core/ambient.hpp"
#include "core/wire.hpp"

namespace peergrid {

using Letter = wire::Letter::Reader;

class Courier : public Pinned {
public:
    /// Gets nothing if no answer came in time. Never called from within `ask`, nor after the
    /// courier is destroyed, which it must not bring about.
    using OnAnswer = std::function<void(std::optional<Letter> answer)>;

    /// `on_answer` may be empty. To the lead of a group; or, if `to` has no name, to whoever is at
    /// one of its addresses.
    virtual void ask(const GroupRef& to, Outgoing& letter, Duration patience,
                     OnAnswer on_answer) = 0;
};

} // namespace peergrid
