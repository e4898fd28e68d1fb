#include "client/connection.hpp"

#include <algorithm>

#include "client/client.hpp"
#include "core/limits.hpp"

namespace peergrid {

Connection::Connection(Client& client, Switchboard& board, const PeerMemory& memory,
                       const std::vector<Address>& seeds)
    : client_(client), line_(board), session_(memory, seeds, line_, client.ambient()) {
    session_.set_patience(client.options().patience);
}

std::shared_ptr<Call> Connection::start(Outgoing& request, Call call) {
    auto shared = std::make_shared<Call>(std::move(call));
    session_.ask(request, shared);
    client_.settle();
    return shared;
}

void Connection::finish(const Call& call) {
    wait([&] { return call.done; });
    if (call.error) throw Error(*call.error);
}

void Connection::try_call(Outgoing& request) noexcept {
    try {
        const auto call = start(request);
        const Time deadline = mesh().now() + limits::connect_patience;
        while (!call->done && mesh().now() < deadline) client_.turn();
    } catch (const std::exception&) {
        return;
    }
}

void Connection::wait_for_holders() {
    wait([&] { return mesh().has_heard_of_holders(); });
}

void Connection::wait_for_higher_leader() {
    // For the three round trips of a handshake. Only an unreachable leader takes all of it.
    constexpr Duration timeout = std::chrono::milliseconds(500);
    const auto is_higher_leader = [&](const auto& entry) {
        const Contact& contact = entry.second;
        return contact.member.leads && !contact.gone &&
               (mesh().lead() == nullptr || contact.member.epoch > mesh().lead()->epoch);
    };
    const auto has_higher_leader = [&] {
        return std::ranges::any_of(mesh().contacts(), is_higher_leader);
    };
    if (!has_higher_leader() || std::exchange(has_waited_for_higher_leader_, true)) return;
    wait([&, deadline = mesh().now() + timeout] {
        return !has_higher_leader() || mesh().now() > deadline;
    });
}

void Connection::wait(const std::function<bool()>& done) {
    session_.renew_patience();
    client_.wait([&] {
        if (done()) return true;
        if (auto error = session_.despair()) throw std::move(*error);
        return false;
    });
}

bool Connection::has_new_holders() {
    return std::exchange(holders_revision_, mesh().holders_revision()) != mesh().holders_revision();
}

wire::Request::Builder init_request(Outgoing& message, const JobId& job) {
    auto request = message->initRequest();
    request.setJob(job);
    return request;
}

} // namespace peergrid
