// A peer's links with a group that is not its own, as a borrowed worker or as a client. Its owner
// ticks and settles `mesh()`.
#pragma once

#include "group/mesh.hpp"

namespace peergrid {

class Visit final : Actor {
public:
    struct Listener {
        std::function<void(PeerId from, wire::Message::Reader message)> on_message;
        std::function<void()> on_change = [] {};
    };

    /// Without addresses, it asks the way of those that `home` knows.
    Visit(Mesh& home, const GroupRef& group, Member self, Listener listener);
    /// As a client.
    Visit(Mesh& home, const std::string& group, Listener listener);

    [[nodiscard]] Mesh& mesh() { return mesh_; }
    [[nodiscard]] const Mesh& mesh() const { return mesh_; }

private:
    void on_message(PeerId from, wire::Message::Reader message) override {
        listener_.on_message(from, message);
    }
    void on_change() override { listener_.on_change(); }

    Listener listener_;
    Line line_;
    Mesh mesh_;
};

} // namespace peergrid
