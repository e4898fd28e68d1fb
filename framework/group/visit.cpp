#include "group/visit.hpp"

namespace peergrid {
namespace {

PeerMemory visitor(const Mesh& home, const std::string& group, Member self) {
    self.group = group;
    self.aliases.clear();
    return {std::move(self), {}, home.known_groups()};
}

} // namespace

Visit::Visit(Mesh& home, const GroupRef& group, Member self, Listener listener)
    : listener_(std::move(listener)), line_(home.switchboard()),
      mesh_(visitor(home, group.name, std::move(self)), group.addresses, line_, home.ambient(),
            *this) {}

Visit::Visit(Mesh& home, const std::string& group, Listener listener)
    : Visit(home, {group},
            {.id = home.ambient().new_peer_id(),
             .host = home.self().host,
             .host_id = home.self().host_id,
             .client = true},
            std::move(listener)) {}

} // namespace peergrid
