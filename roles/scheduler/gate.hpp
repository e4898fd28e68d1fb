// Holds back what the lead says until the facts behind it are safe. The lead acts on a fact at
// once; only the outside world has to wait for the second copy.
#pragma once

#include <functional>
#include <vector>

#include "scheduler/replicator.hpp"

namespace peergrid {

class Gate {
public:
    explicit Gate(const Replicator& replicator) : replicator_(replicator) {}

    [[nodiscard]] bool is_safe(const Marks& marks) const {
        return replicator_.safe().covers(marks);
    }

    void when_safe(const Marks& marks, std::function<void()> action) {
        if (is_safe(marks))
            action();
        else
            held_.push_back({marks, std::move(action)});
    }

    /// Returns whether anything became safe since the last call.
    bool release() {
        if (revision_ == replicator_.safe_revision()) return false;
        revision_ = replicator_.safe_revision();
        for (Held& held : std::exchange(held_, {})) when_safe(held.marks, std::move(held.action));
        return true;
    }

private:
    struct Held {
        Marks marks;
        std::function<void()> action;
    };

    const Replicator& replicator_;
    std::vector<Held> held_;
    std::uint64_t revision_ = 0;
};

} // namespace peergrid
