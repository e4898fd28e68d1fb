// Keeps a group that the grid has formed within its size bounds.
//
// A split moves only workers: one founds the new group, and the others follow once the ring knows
// it. A merge is a change of name, after which the two groups heal as if a partition had ended.
#pragma once

#include "index/chord.hpp"
#include "scheduler/pool.hpp"

namespace peergrid {

class Reshaper : Pinned {
public:
    Reshaper(Mesh& mesh, const Pool& pool, Chord& chord, Courier& courier, GroupBounds bounds)
        : mesh_(mesh), pool_(pool), chord_(chord), courier_(courier), bounds_(bounds) {}

    void on_tick(const std::string& site);

private:
    struct Offshoot {
        std::string name;
        PeerId founder = PeerId::none;
        Time deadline;
    };

    /// Not counting those that are leaving.
    [[nodiscard]] std::size_t size() const;
    /// The plain workers that would make up the other half.
    [[nodiscard]] std::vector<const Contact*> movers(const std::string& site) const;
    void begin_split(const std::string& site);
    void finish_split(const std::string& site);
    void send_away(PeerId worker, const GroupRef& to);

    [[nodiscard]] bool is_quiet() const;
    void look_for_merge(const std::string& site);

    Mesh& mesh_;
    const Pool& pool_;
    Chord& chord_;
    Courier& courier_;
    GroupBounds bounds_;

    Time next_look_;
    Time within_bound_at_ = mesh_.now();
    std::optional<Offshoot> offshoot_;
    Time next_merge_ = mesh_.now() + bounds_.merge_after;
};

} // namespace peergrid
