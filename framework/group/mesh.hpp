// One peer's or client's place in its group: who the others are, and a link with those that matter.
//
// Everyone keeps a link with every scheduler, so a failover needs no new connection. Schedulers
// also dial every other holder, lost ones too, which is how a healed partition finds itself. Those
// without a lead dial the monitors and the ticket's addresses. Whoever is dialled answers with the
// holders that it knows. Links with peers of other groups are hung up; those get letters.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>

#include "group/actor.hpp"
#include "group/dialer.hpp"
#include "group/directory.hpp"
#include "group/duplicate_detector.hpp"
#include "group/post.hpp"
#include "group/watch.hpp"

namespace peergrid {

class Mesh final : NetworkEvents {
public:
    Mesh(const PeerMemory& memory, const std::vector<Address>& seeds, Network& network,
         Ambient& ambient, Actor& actor);

    // For the host: `tick` every limits::tick, and `settle` after any event.
    void tick();
    void settle();

    /// For a private grid's client, whose one link cannot be dialled again, and ends with a close.
    void never_time_out() { times_out_ = false; }
    [[nodiscard]] bool times_out() const { return times_out_; }

    [[nodiscard]] Ambient& ambient() const { return ambient_; }
    [[nodiscard]] Time now() const { return ambient_.now(); }

    [[nodiscard]] const Member& self() const { return self_; }
    /// Changes this peer's record, and tells every link before anything sent later.
    template <class Change>
    void update(Change change) {
        Member changed = self_;
        change(changed);
        publish(std::move(changed));
    }

    /// The group's other peers.
    [[nodiscard]] const Directory::Contacts& contacts() const { return directory_.contacts(); }
    /// Its clients and borrowed workers.
    [[nodiscard]] const Directory::Contacts& visitors() const { return directory_.visitors(); }
    [[nodiscard]] const Contact* contact(PeerId id) const { return directory_.find(id); }
    /// The peers in a role that can be sent to now, this one included.
    [[nodiscard]] std::vector<const Member*> linked(Role role) const;
    /// Null unless it is this peer or has a link.
    [[nodiscard]] const Member* linked(PeerId id) const;
    /// Changes whenever messages to or from the peer may have been lost; none without a link.
    [[nodiscard]] LinkId session(PeerId id) const;
    /// Of the linked schedulers that claim to lead, the one with the highest epoch.
    [[nodiscard]] const Member* lead() const;
    /// The lead, once it serves.
    [[nodiscard]] const Member* serving_lead() const;
    /// Whether the lead has lost that holder, which this peer may still reach.
    [[nodiscard]] bool is_lost_to_lead(PeerId holder) const;
    /// Whether a scheduler is known that has not been given up.
    [[nodiscard]] bool expects_lead() const;
    /// Whether each that is known has a link, or has been given up.
    [[nodiscard]] bool hears_all_schedulers() const;
    /// This peer and all that it knows, or only the holders among them.
    [[nodiscard]] std::vector<Sighting> sightings(bool only_holders) const;
    /// Rises when the holders, their roles, addresses or losses change.
    [[nodiscard]] std::uint64_t holders_revision() const { return holders_revision_; }

    /// Dropped if there is no link. A message to this peer itself arrives during `settle`.
    void send(PeerId to, Outgoing& message) { send(to, message.frame()); }
    void send(PeerId to, std::string frame);
    /// For a checker, since such a message does not pass the network.
    std::function<void(std::string_view frame)> on_send_to_self;
    /// For chunks: later messages may overtake it.
    void send_bulk(PeerId to, Outgoing& message);
    [[nodiscard]] std::size_t bulk_backlog(PeerId id) const {
        return network_.bulk_backlog(session(id));
    }
    /// Whether those who send many tasks or results should wait.
    [[nodiscard]] bool is_congested(PeerId id) const;
    /// Keeps a link with a known peer from now on.
    void reach(PeerId id);
    /// Listens for a peer that may never have been heard of, so that it can be given up.
    void expect(PeerId id);
    /// Gives a lost peer another full timeout to be heard.
    void listen_again(PeerId id);
    /// Leaves a peer out of invitations for a while.
    void pass_over(PeerId id);
    /// Replaces the record of a lost peer by a tombstone, so that nobody waits for it or dials it.
    void remove_peer(PeerId id);

    /// Whether another peer has said who the holders are, or any are remembered.
    [[nodiscard]] bool has_heard_of_holders() const { return has_heard_of_holders_; }
    /// That, or there is nobody to ask.
    [[nodiscard]] bool knows_the_holders() const;
    [[nodiscard]] bool ever_linked() const { return ever_linked_; }
    /// Set if no link was ever made, every seed has been tried, and one turned this peer away.
    [[nodiscard]] std::optional<std::string> rejection() const;
    [[nodiscard]] bool all_seeds_failed() const;
    /// Something listens at one of the addresses, whether or not it has answered.
    [[nodiscard]] bool ever_got_through() const { return dialer_.ever_got_through(); }
    /// The seeds, and what dialling each came to.
    [[nodiscard]] std::string describe_seeds() const;

    // The rest of the grid.
    [[nodiscard]] Switchboard& switchboard() { return switchboard_; }
    [[nodiscard]] Courier& post() { return post_; }
    void answer(Envelope to, Outgoing& letter);
    [[nodiscard]] std::string origin(Envelope from) const { return network_.origin(from.link); }
    /// With its linked schedulers; marked as lost if it has no lead.
    [[nodiscard]] GroupRef own_group() const;
    /// Some other groups, as the lead last named them.
    [[nodiscard]] const std::vector<GroupRef>& neighbours() const { return neighbours_; }
    [[nodiscard]] bool has_lost_neighbour() const {
        return std::ranges::any_of(neighbours_, &GroupRef::is_lost);
    }
    /// Its own, and then those.
    [[nodiscard]] std::vector<GroupRef> known_groups() const;
    /// Earlier ones are kept behind these, as lost, while there is room. Returns whether the list
    /// changed.
    bool set_neighbours(std::vector<GroupRef> groups);
    /// If that neighbour is lost, it no longer counts as having jobs.
    void remove_group(const std::string& name);
    /// Sends the list to the group's peers and clients, which do not pass it on.
    void announce_neighbours();
    /// Its own group, or a neighbour, which counts as lost: for when nothing better is known.
    [[nodiscard]] std::optional<GroupRef> recall_group(const std::string& name) const;
    /// Whether the grid has sites or other groups. If not, none of what they take is running.
    [[nodiscard]] bool is_wide() const { return has_sites_ || !neighbours_.empty(); }
    /// Whom to ask the way: the monitors that led here, the nearest first; then other groups.
    [[nodiscard]] std::vector<Address> signposts() const;
    /// The latest, if it has ever had to ask.
    [[nodiscard]] const std::optional<Directions>& directions() const { return directions_; }
    [[nodiscard]] const std::vector<MonitorRef>& path() const { return path_; }
    /// It has had no lead for long, and knows no scheduler or monitor that could make one.
    [[nodiscard]] bool is_stranded() const;

    /// Dials these too, for peers of this group.
    void add_seeds(const std::vector<Address>& addresses);
    /// Begins the group, or begins it anew, having asked in vain for its peers.
    void found(bool is_new);
    /// Forgets its group, and joins that one; or without a name, the one that monitors choose.
    void move_to(const GroupRef& group);
    /// The two groups become one, under the smaller name. Their other peers follow as they hear.
    void merge_with(const GroupRef& group);

private:
    struct Seed {
        PeerId peer = PeerId::none;
        std::string outcome = "no answer";
        bool is_stranger = false; // of another group:
        std::string group;
    };
    struct Greeted {
        Time deadline;
        std::uint64_t serial = 0;
    };

    void on_open(LinkId link) override;
    void on_activity(LinkId link) override;
    void on_frame(LinkId link, std::string_view frame) override;
    void on_close(LinkId link, LinkEnd end, const std::string& detail) override;
    void on_discovered(const Address& address) override;
    void on_addresses_changed() override;

    void say_hello(LinkId link);
    void on_hello(LinkId link, wire::Hello::Reader hello);
    void on_listener_hello(LinkId link, Member member, bool grid_is_wide);
    void on_dialler_hello(LinkId link, Member member);
    void adopt(LinkId link, Member member, bool dialled);
    void end_silent_links();
    /// Returns whether another process with the ID of `member` is connected. If so, defers `link`.
    [[nodiscard]] bool defer_if_duplicate(LinkId link, const Member& member);
    void record_dial_back(Contact& contact, bool has_answered);
    [[nodiscard]] bool needs_dial_back(const Contact& contact) const;
    void update_reachability();
    void drop(LinkId link, LinkEnd end, const std::string& detail);
    void on_dial_failed(LinkId link, LinkEnd end, const std::string& detail);
    void on_message(Contact& from, wire::Message::Reader message);

    void learn(const std::vector<Sighting>& holders);
    void heed_scheduler(Contact& scheduler, const std::vector<Sighting>& holders);
    void publish(Member changed);
    [[nodiscard]] std::string self_frame() const;
    [[nodiscard]] std::string holders_frame() const;
    void broadcast(const std::string& frame);
    void gossip();
    void discover();
    void dial();
    void notify();

    // mesh_group.cpp
    [[nodiscard]] bool shares_group(const Member& other) const;
    void learn_names(const Member& other);
    void turn_from(LinkId link, const Member& stranger);
    void find_group();
    void follow(Directions directions);
    [[nodiscard]] std::string neighbours_frame() const;

    Member self_;
    Network& network_;
    Ambient& ambient_;
    Actor& actor_;
    Switchboard switchboard_;
    Post post_;
    Directory directory_;
    Dialer dialer_;
    Watch watch_;
    DuplicateDetector duplicates_{network_, ambient_};

    std::map<Address, Seed> seeds_;
    std::map<LinkId, Greeted> greeted_; // accepted: for letters, or awaiting the dialler's hello
    std::unordered_map<LinkId, PeerId> peers_by_link_;
    std::deque<std::string> to_self_;

    std::uint64_t notified_revision_ = 0;
    mutable const Member* lead_ = nullptr; // as of this revision:
    mutable std::uint64_t lead_revision_ = 0;
    std::uint64_t holders_revision_ = 0;
    std::string holders_digest_;
    Time next_discovery_;
    Time last_discovery_ = ambient_.now();
    bool times_out_ = true;
    bool ever_linked_ = false;
    bool has_heard_of_holders_ = false;
    std::string rejection_;

    std::vector<GroupRef> neighbours_;
    std::map<std::string, Time> neighbour_lost_since_;
    bool has_sites_ = false;
    std::vector<MonitorRef> path_;
    std::optional<Directions> directions_;
    bool is_asking_ = false;
    Time next_question_;
    Time last_led_;
};

} // namespace peergrid
