#include "client/session.hpp"

#include "core/limits.hpp"

namespace peergrid {

namespace {

template <class Transfer, class Visit>
void for_each_alive(std::vector<std::weak_ptr<Transfer>>& transfers, Visit visit) {
    std::erase_if(transfers, [](const auto& transfer) { return transfer.expired(); });
    for (const auto& transfer : transfers) visit(*transfer.lock());
}

} // namespace

Session::Session(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
                 Ambient& ambient)
    : mesh_(memory, seeds, network, ambient, *this) {}

void Session::ask(Outgoing& request, const std::shared_ptr<Call>& call) {
    request->getRequest().setId(++last_request_);
    last_job_ = read(request->getRequest().getJob().asReader());
    pending_[last_request_] = {call, request.frame()};
}

void Session::on_change() {
    const Member* lead = mesh_.serving_lead();
    const auto before = std::tuple(lead_, epoch_, session_);
    lead_ = lead != nullptr ? lead->id : PeerId::none;
    epoch_ = lead != nullptr ? lead->epoch : 0;
    session_ = mesh_.session(lead_);
    if (before != std::tuple(lead_, epoch_, session_))
        for (auto& [id, pending] : pending_) pending.send_at = Time{};
    pusher_.on_change();
    for_each_alive(downloads_, [](Download& download) { download.on_change(); });
}

// Time is counted in ticks, which stop while the program is busy with something else.
void Session::on_tick() {
    for_each_alive(downloads_, [](Download& download) { download.on_tick(); });
    for (auto& [id, pending] : pending_)
        if (pending.unavailable_for > Duration{}) pending.unavailable_for += limits::tick;
    leadless_for_ = lead_ == PeerId::none ? leadless_for_ + limits::tick : Duration{};
    if (leadless_for_ == limits::connect_patience && mesh_.ever_got_through() &&
        !mesh_.ever_linked() && mesh_.signposts().empty())
        mesh_.ambient().warn("waiting for the grid to answer");
    if (leadless_for_ == limits::vouched_for / 2 && mesh_.ever_linked())
        mesh_.ambient().warn("waiting for {} to have a scheduler",
                             mesh_.is_wide() ? "group " + mesh_.self().group : "the grid");
}

void Session::settle() {
    std::erase_if(pending_, [](const auto& entry) { return entry.second.call.expired(); });
    for (auto& [id, pending] : pending_) {
        if (lead_ == PeerId::none || !pending.send_at || *pending.send_at > mesh_.now()) continue;
        if (*std::exchange(pending.send_at, std::nullopt) == Time{})
            ++pending.call.lock()->leads_asked;
        mesh_.send(lead_, pending.frame);
    }
    for_each_alive(uploads_, [](Upload& upload) { upload.settle(); });
    for_each_alive(downloads_, [](Download& download) { download.settle(); });
    pusher_.settle();
}

void Session::on_message(PeerId from, wire::Message::Reader message) {
    if (message.isReply()) on_reply(message.getReply());
    if (message.isAnswers()) pusher_.on_answers(from, message.getAnswers());
    if (message.isChunk())
        for_each_alive(downloads_,
                       [&](Download& download) { download.on_chunk(from, message.getChunk()); });
}

void Session::on_reply(wire::Reply::Reader reply) {
    const auto pending = pending_.find(reply.getId());
    const auto call = pending != pending_.end() ? pending->second.call.lock() : nullptr;
    if (!call) return;
    if (reply.isProblem()) {
        if (on_problem(pending->second, *call, reply.getProblem())) return;
    } else if (call->on_reply) {
        call->on_reply(reply);
    }
    call->done = true;
    pending_.erase(pending);
}

bool Session::on_problem(Pending& pending, Call& call, wire::Reply::Problem::Reader problem) {
    using Kind = wire::Reply::Problem::Kind;
    const bool may_pass = problem.getKind() == Kind::UNAVAILABLE ||
                          (problem.getKind() == Kind::UNKNOWN && call.job_exists);
    pending.unavailable_for = std::max(pending.unavailable_for, limits::tick); // starts the timer
    if (may_pass &&
        pending.unavailable_for < (call.job_exists ? patience_ : limits::unavailable_patience)) {
        pending.send_at = mesh_.now() + limits::ask_again / 2;
        return true;
    }
    call.is_unknown = problem.getKind() == Kind::UNKNOWN;
    call.error = Error(may_pass ? Error::Kind::unavailable : Error::Kind::bad_input,
                       read(problem.getText()));
    return false;
}

std::shared_ptr<Upload> Session::upload(const JobId& holder) {
    auto upload = std::make_shared<Upload>(mesh_, pusher_, holder);
    uploads_.push_back(upload);
    return upload;
}

std::shared_ptr<Download> Session::download() {
    auto download = std::make_shared<Download>(mesh_);
    downloads_.push_back(download);
    return download;
}

// The grid answers, and this group does not.
std::optional<Error> Session::why_not_found() const {
    const std::string& group = mesh_.self().group;
    const std::optional<Directions>& way = mesh_.directions();
    // Monitors that have just taken over need a moment to hear of all groups.
    if (way && way->is_from_top && !way->may_lack_groups && !way->group &&
        (way->others.size() < 2 || leadless_for_ > 2 * limits::ask_the_way_every))
        return Error(Error::Kind::bad_input,
                     fmt::format("{}the grid has no group {}; `peergrid peers --tree` lists them",
                                 last_job_.empty() ? "--group " + group + ": "
                                                   : "no such job: " + last_job_ + ", since ",
                                 group));
    const bool is_lost = way && way->group && way->group->is_lost;
    if (leadless_for_ <= (is_lost ? limits::connect_patience : 2 * limits::letter_patience))
        return std::nullopt;
    return Error(Error::Kind::unavailable,
                 fmt::format("cannot reach {}; `peergrid peers` lists the peers that are lost",
                             group.empty() ? "any group" : "the group " + group));
}

std::optional<Error> Session::despair() const {
    if (lead_ != PeerId::none) return std::nullopt;
    const auto error = [](const std::string& text) {
        return Error(Error::Kind::unavailable, text);
    };
    if (!mesh_.times_out())
        return mesh_.all_seeds_failed()
                   ? std::optional(error("the private grid's process has ended"))
                   : std::nullopt;
    if (const auto rejection = mesh_.rejection()) return error(*rejection);
    if (!mesh_.ever_linked() && !mesh_.signposts().empty()) return why_not_found();
    if (!mesh_.ever_linked() &&
        leadless_for_ >
            (mesh_.ever_got_through() ? limits::handshake_time : limits::connect_patience))
        return error(fmt::format("cannot reach the grid at {}; start its peers again, as they were "
                                 "started before, or get a "
                                 "current ticket with `peergrid invite`",
                                 mesh_.describe_seeds()));
    if (leadless_for_ > patience_)
        return error(fmt::format("no scheduler of {} has answered for {} s; start one with "
                                 "`peergrid up`, and ask again",
                                 mesh_.is_wide() ? "group " + mesh_.self().group : "the grid",
                                 patience_ / std::chrono::seconds(1)));
    return std::nullopt;
}

} // namespace peergrid
