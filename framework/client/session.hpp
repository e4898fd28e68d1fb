// A client's state machine. It puts each request to the lead, and again to each new lead.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <peergrid/error.hpp>

#include "transfer/download.hpp"
#include "transfer/upload.hpp"

namespace peergrid {

/// A request under way. Dropping it abandons the request.
struct Call {
    std::function<void(wire::Reply::Reader)> on_reply;
    /// The job has been seen, so a lead that does not know it has yet to catch up.
    bool job_exists = false;

    bool done = false;
    unsigned leads_asked = 0;
    std::optional<Error> error;
    bool is_unknown = false; ///< The error is that there is no such job.
};

class Session final : Actor {
public:
    Session(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
            Ambient& ambient);

    [[nodiscard]] Mesh& mesh() { return mesh_; }
    void ask(Outgoing& request, const std::shared_ptr<Call>& call);
    /// Each goes on for as long as it lives.
    [[nodiscard]] std::shared_ptr<Upload> upload(const JobId& holder);
    [[nodiscard]] std::shared_ptr<Download> download();
    /// Why it is no use waiting any longer, if that is so. Each wait gets its full patience.
    [[nodiscard]] std::optional<Error> despair() const;
    void set_patience(Duration patience) { patience_ = patience; }
    void renew_patience() { leadless_for_ = {}; }

private:
    struct Pending {
        std::weak_ptr<Call> call;
        std::string frame;
        std::optional<Time> send_at = Time{};
        Duration unavailable_for{};
    };

    void on_message(PeerId from, wire::Message::Reader message) override;
    void on_change() override;
    void on_tick() override;
    void settle() override;

    void on_reply(wire::Reply::Reader reply);
    [[nodiscard]] std::optional<Error> why_not_found() const;
    /// Returns whether the request will be made again.
    bool on_problem(Pending& pending, Call& call, wire::Reply::Problem::Reader problem);

    Mesh mesh_;
    PeerId lead_ = PeerId::none;
    std::uint64_t epoch_ = 0;
    LinkId session_ = LinkId::none;
    Duration patience_ = limits::lead_patience;
    Duration leadless_for_{};
    std::uint64_t last_request_ = 0;
    JobId last_job_; // for messages
    std::map<std::uint64_t, Pending> pending_;
    Pusher pusher_{mesh_};
    std::vector<std::weak_ptr<Upload>> uploads_;
    std::vector<std::weak_ptr<Download>> downloads_;
};

} // namespace peergrid
