// Answers offers of chunks: asks for those that the cache lacks, a few at a time, and says "stored"
// once the chunk and its pin are synced.
#pragma once

#include <set>

#include "cache/spreader.hpp"

namespace peergrid {

class Receiver {
public:
    Receiver(Mesh& mesh, Disk& disk, Shelf& shelf, Spreader& spreader)
        : mesh_(mesh), disk_(disk), shelf_(shelf), spreader_(spreader) {}

    void on_offers(PeerId from, capnp::List<wire::Offer>::Reader offers);
    void on_chunk(PeerId from, wire::Chunk::Reader chunk);
    void on_change();
    void settle();

    /// The holders that have got pins since these were last emptied: from a writer, and from a
    /// cache.
    std::set<JobId> writing_holders;
    std::set<JobId> copied_holders;

private:
    struct Offer {
        enum class State : std::uint8_t { queued, verifying, wanted, writing, synced };

        PeerId from = PeerId::none;
        LinkId session = LinkId::none;
        std::uint64_t id = 0;
        Pin pin;
        bool relay = false;
        State state = State::queued;
        std::optional<Time> wanted_at;
        bool is_known_here = false; ///< The cache seemed to have it, so it was not sent.
        Spreader::Handle spread;
    };
    struct Answer {
        std::uint64_t id;
        wire::Answer::Kind kind;
        std::string why;
    };
    using Offers = std::list<std::shared_ptr<Offer>>;

    void verify_chunk(const std::shared_ptr<Offer>& offer);
    void keep(const std::shared_ptr<Offer>& offer, const Shelf::Sealed& sealed);
    /// Returns whether it has had its last answer.
    [[nodiscard]] bool conclude(Offer& offer);
    void invite();

    Mesh& mesh_;
    Disk& disk_;
    Shelf& shelf_;
    Spreader& spreader_;
    Offers offers_; // under way
    Offers unverified_;
    std::size_t verifying_count_ = 0;
    /// Writers' offers wait for other caches' answers, so those must never wait behind them.
    std::map<bool, std::map<PeerId, Offers>> queued_; // by `relay`, and by sender
    PeerId last_invited_ = PeerId::none;
    std::map<PeerId, std::vector<Answer>> answers_;
};

} // namespace peergrid
