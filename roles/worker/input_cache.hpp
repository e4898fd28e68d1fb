// The inputs that a worker has unpacked, or is fetching. Those that no task holds are kept, up to a
// cap, for the next that needs them.
#pragma once

#include <map>

#include "core/launcher.hpp"
#include "group/visit.hpp"
#include "transfer/download.hpp"

namespace peergrid {

class InputCache {
    struct Cached;

public:
    /// While it lives its inputs stay, even past the cap.
    using Lease = std::vector<std::shared_ptr<Cached>>;
    struct Trouble {
        Refusal refusal;
        std::string input;
    };

    /// Without `cap`, a share of the free space.
    InputCache(Mesh& mesh, Launcher& launcher, std::optional<std::uint64_t> cap);
    ~InputCache();
    /// Takes its cap, and the inputs that are whole.
    void inherit(InputCache& earlier);

    /// Begins to fetch what it lacks. Unless they are needed now, only if they fit under the cap.
    [[nodiscard]] std::optional<Lease> lease(const std::vector<Input>& inputs, bool are_needed_now);
    [[nodiscard]] static bool is_ready(const Lease& lease);
    [[nodiscard]] std::optional<Trouble> trouble(const Lease& lease) const;

    /// After a task tried to change a hard-linked file: tasks get copies of these inputs from now
    /// on.
    static void require_copies(const Lease& lease);
    [[nodiscard]] static bool must_copy(const Lease& lease);
    /// After files of `lease` were deleted: its inputs are fetched again. Running tasks continue.
    static void invalidate(const Lease& lease);
    /// Whether an input is invalidated, so that no task may start with `lease`.
    [[nodiscard]] static bool needs_refetch(const Lease& lease);

    void on_message(PeerId from, wire::Message::Reader message);
    void on_change();
    void on_tick();
    void settle();

private:
    void make_room(std::uint64_t bytes, std::uint64_t cap);
    [[nodiscard]] std::uint64_t bytes_in_use() const;
    [[nodiscard]] std::uint64_t bytes_beside(const Lease& lease) const;
    [[nodiscard]] bool claim_space(Cached& entry, std::uint64_t needed);
    void begin(Cached& entry);
    void pump(Cached& entry);
    void ask_for_results(Cached& entry);
    void take_results(Cached& entry, wire::Reply::Reader reply);

    Mesh& mesh_;
    Launcher& launcher_;
    std::uint64_t cap_;
    std::map<std::string, std::shared_ptr<Cached>> entries_; // by name
    std::vector<std::weak_ptr<Cached>> unready_;             // in order of arrival
};

} // namespace peergrid
