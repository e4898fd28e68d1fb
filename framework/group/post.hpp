// Carries letters over links that it dials as needed, and keeps while they are used. A letter goes
// to one address after another, and to those that it is referred to, until one answers it.
#pragma once

#include <deque>
#include <map>

#include "core/courier.hpp"
#include "group/switchboard.hpp"

namespace peergrid {

class Post final : public Courier, NetworkEvents {
public:
    Post(Switchboard& board, Ambient& ambient);

    void ask(const GroupRef& to, Outgoing& letter, Duration patience, OnAnswer on_answer) override;
    void tick();

private:
    struct Errand {
        std::string frame;
        OnAnswer on_answer;
        Time deadline;
        Time hedge_at;
        std::deque<Address> untried;
        std::vector<Address> tried;
        std::set<LinkId> awaited;
        bool lead_is_coming = false;
    };
    struct Way {
        Address address;
        bool is_open = false;
        std::vector<std::uint64_t> queued;
        Time close_at;
    };

    void on_open(LinkId link) override;
    void on_activity(LinkId /*link*/) override {}
    void on_frame(LinkId link, std::string_view frame) override;
    void on_addresses_changed() override;
    void on_close(LinkId link, LinkEnd end, const std::string& detail) override;
    void on_discovered(const Address& /*address*/) override {}

    void send_next(std::uint64_t id, Errand& errand);
    void go_on(std::uint64_t id);
    void finish(std::uint64_t id, std::optional<Letter> answer);
    void hang_up(LinkId link);

    Line line_;
    Ambient& ambient_;
    std::map<std::uint64_t, Errand> errands_;
    std::uint64_t last_errand_ = 0;
    std::map<LinkId, Way> ways_;
    std::map<Address, LinkId> links_;
};

} // namespace peergrid
