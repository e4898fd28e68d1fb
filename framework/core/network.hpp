// Links as roles see them: private, ordered, reliable until they close.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/ambient.hpp"

namespace peergrid {

enum class LinkEnd : std::uint8_t {
    refused,  ///< The host answered that nothing listens there.
    rejected, ///< Something listens there, but not under this grid's key.
    broken,
};

/// Never called from within a call to the Network.
class NetworkEvents : public Pinned {
public:
    /// A link that was dialled or accepted is ready.
    virtual void on_open(LinkId link) = 0;
    /// The other end lives: it has taken our call, or part of a long frame has arrived.
    virtual void on_activity(LinkId link) = 0;
    /// `frame` is aligned to 8 bytes, and valid during the call.
    virtual void on_frame(LinkId link, std::string_view frame) = 0;
    /// Not called for a link that was closed from this side.
    virtual void on_close(LinkId link, LinkEnd end, const std::string& detail) = 0;
    virtual void on_discovered(const Address& address) = 0;
    /// `Network::addresses` has a new value.
    virtual void on_addresses_changed() {}
};

class Network : public Pinned {
public:
    virtual void attach(NetworkEvents& events) = 0;
    [[nodiscard]] virtual LinkId dial(const Address& address) = 0;
    /// Queues the frame. Does nothing on a link that has closed.
    virtual void send(LinkId link, std::string_view frame) = 0;
    /// The bytes that are queued. The host settles the roles when it shrinks.
    [[nodiscard]] virtual std::size_t backlog(LinkId link) const = 0;
    /// The same for chunks. Other frames overtake these, even one that is partly sent.
    virtual void send_bulk(LinkId link, std::string frame) { send(link, frame); }
    [[nodiscard]] virtual std::size_t bulk_backlog(LinkId link) const { return backlog(link); }
    /// Frames that are still queued may be lost.
    virtual void close(LinkId link) = 0;
    /// False if a link closes by itself once the other end has been silent for limits::lost_after.
    [[nodiscard]] virtual bool needs_beats() const { return true; }
    /// The numeric host at the other end; empty if that is not known.
    [[nodiscard]] virtual std::string origin(LinkId /*link*/) const { return {}; }
    /// Where others can dial this peer. May change when the first link opens.
    [[nodiscard]] virtual std::vector<Address> addresses() const = 0;
    /// Asks the local network for peers of this grid.
    virtual void discover() = 0;
};

} // namespace peergrid
