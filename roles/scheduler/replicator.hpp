// Copies facts between schedulers, and knows which are safe. All schedulers do the same, lead or
// not: each tells the others how far its streams go, and is sent what follows.
#pragma once

#include <deque>
#include <map>

#include "group/staffing.hpp"
#include "scheduler/fact_log.hpp"

namespace peergrid {

class Replicator {
public:
    Replicator(Mesh& mesh, FactLog& log);

    void on_message(PeerId from, wire::Message::Reader message);
    void on_change();
    void on_tick();
    /// Sends the partners what they lack, as far as their windows allow.
    void feed();

    /// What has been synced here and on a second peer, or here alone when no other could hold it.
    [[nodiscard]] const Marks& safe() const { return safe_; }
    /// Rises whenever `safe` does.
    [[nodiscard]] std::uint64_t safe_revision() const { return safe_revision_; }
    /// The linked schedulers that have synced `marks`, not counting this one.
    [[nodiscard]] std::vector<const Member*> partners_with(const Marks& marks) const;
    /// How many live schedulers have synced all that is safe of `marks`.
    [[nodiscard]] std::uint32_t copies(const Marks& marks) const;
    /// Whether this scheduler has all that `partner` had when it last subscribed.
    [[nodiscard]] bool caught_up_with(PeerId partner) const;
    /// Whether it has all that each linked scheduler had after hearing of its present epoch.
    [[nodiscard]] bool caught_up_as_lead() const;
    /// This scheduler is stopping, and no live peer can succeed it. It accepts no more jobs.
    [[nodiscard]] bool is_final() const { return is_final_; }
    /// Whether every linked scheduler is final too, and the logs have been exchanged.
    [[nodiscard]] bool is_synced_with_final_partners() const;

private:
    struct InFlight {
        StreamId stream;
        std::uint64_t number;
        std::size_t bytes;
    };
    struct Partner {
        LinkId session = LinkId::none;
        std::uint64_t epoch_seen = 0; // the one it led under when we last subscribed
        Marks unannounced;            // synced here since we last told it

        bool subscribed = false;
        bool is_final = false;
        std::uint64_t our_epoch_seen = 0;
        Marks had; // when it subscribed
        Marks sent;
        Marks synced;
        std::deque<InFlight> window;
    };

    void subscribe(PeerId id, Partner& partner);
    void on_subscribe(Partner& partner, wire::Subscribe::Reader message);
    void on_copy(Partner& partner, wire::Copy::Reader copy);
    void on_synced_here(const Marks& raised);
    void announce(PeerId id, Partner& partner);
    void feed(PeerId id, Partner& partner, StreamId stream);
    void update_safe();

    Mesh& mesh_;
    FactLog& log_;
    std::map<PeerId, Partner> partners_;
    Quorum quorum_;
    Marks safe_;
    std::uint64_t safe_revision_ = 0;
    bool frozen_ = false;
    bool is_final_ = false;
    bool alone_ = false;
};

} // namespace peergrid
