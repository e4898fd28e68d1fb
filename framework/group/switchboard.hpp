// Shares one network among several users, each of which hears only of the links that it dialled.
#pragma once

#include <set>
#include <unordered_map>

#include "core/network.hpp"

namespace peergrid {

class Line;

class Switchboard final : NetworkEvents {
public:
    /// `owner` uses the network directly, and gets the links that are accepted.
    explicit Switchboard(Network& network, NetworkEvents* owner = nullptr);

private:
    friend Line;

    void on_open(LinkId link) override;
    void on_activity(LinkId link) override;
    void on_frame(LinkId link, std::string_view frame) override;
    void on_close(LinkId link, LinkEnd end, const std::string& detail) override;
    void on_discovered(const Address& address) override;
    void on_addresses_changed() override;
    [[nodiscard]] NetworkEvents* user_of(LinkId link) const;

    Network& network_;
    NetworkEvents* owner_;
    std::unordered_map<LinkId, Line*> lines_;
    std::vector<Line*> discoverers_;
};

/// A network that only dials out. Its links end with it.
class Line final : public Network {
public:
    explicit Line(Switchboard& board) : board_(board), network_(board.network_) {}
    ~Line() override;

    void attach(NetworkEvents& events) override { events_ = &events; }
    [[nodiscard]] LinkId dial(const Address& address) override;
    void close(LinkId link) override;
    void discover() override;
    [[nodiscard]] std::vector<Address> addresses() const override { return {}; }

    void send(LinkId link, std::string_view frame) override { network_.send(link, frame); }
    void send_bulk(LinkId link, std::string frame) override {
        network_.send_bulk(link, std::move(frame));
    }
    [[nodiscard]] bool needs_beats() const override { return network_.needs_beats(); }
    [[nodiscard]] std::size_t backlog(LinkId link) const override { return network_.backlog(link); }
    [[nodiscard]] std::size_t bulk_backlog(LinkId link) const override {
        return network_.bulk_backlog(link);
    }

private:
    friend Switchboard;

    Switchboard& board_;
    Network& network_;
    NetworkEvents* events_ = nullptr;
    std::set<LinkId> links_;
};

} // namespace peergrid
