// How the mesh's links come and go. Two peers share at most one. The listener says hello first, so
// a dialler that reached the wrong peer, or one that it has a link with, hangs up unnoticed.
#include "core/limits.hpp"
#include "group/mesh.hpp"

namespace peergrid {
namespace {

bool same_process(const Member& a, const Member& b) {
    return a.boot == b.boot;
}

} // namespace

// The dials that failed may have failed for lack of an address.
void Mesh::on_addresses_changed() {
    dialer_.reset_backoffs();
    next_discovery_ = now();
    update([&](Member& self) { self.addresses = network_.addresses(); });
}

void Mesh::on_open(LinkId link) {
    if (dialer_.attempt(link) != nullptr) return;
    greeted_[link] = {now() + limits::handshake_time, self_.serial};
    say_hello(link);
}

void Mesh::say_hello(LinkId link) {
    Outgoing message;
    message->initHello().setProtocol(limits::protocol_version);
    message->getHello().setGridIsWide(is_wide());
    write(message->getHello().initMember(), self_);
    network_.send(link, message.frame());
}

void Mesh::on_activity(LinkId link) {
    if (dialer_.attempt(link) != nullptr) dialer_.got_through(link);
    if (const auto peer = peers_by_link_.find(link); peer != peers_by_link_.end())
        watch_.heard_from(*directory_.find(peer->second));
}

void Mesh::on_frame(LinkId link, std::string_view frame) {
    notify();
    try {
        Incoming incoming(frame);
        const auto message = incoming.root();
        if (message.isDuplicateId()) {
            actor_.on_duplicate_id();
        } else if (const auto peer = peers_by_link_.find(link); peer != peers_by_link_.end()) {
            on_message(*directory_.find(peer->second), message);
        } else if (duplicates_.is_challenger(link)) {
            return;
        } else if (message.isHello()) {
            on_hello(link, message.getHello());
        } else if (message.isLetter() && greeted_.contains(link)) {
            greeted_[link].deadline = now() + 2 * limits::idle_letter_link;
            actor_.on_letter({link, message.getLetter().getId()}, message.getLetter());
        } else {
            throw MalformedMessage("it did not say hello");
        }
    } catch (const std::exception& error) {
        const std::string cause = describe_handler_error(error);
        ambient_.log(Ambient::Level::error, "closed a link after " + cause);
        drop(link, LinkEnd::broken, cause);
    }
}

void Mesh::on_message(Contact& from, wire::Message::Reader message) {
    watch_.heard_from(from);
    if (watch_.on_message(from, message)) return;
    if (message.isChanged()) {
        Member member = read(message.getChanged());
        if (member.id != from.member.id) throw MalformedMessage("it changed its id");
        if (!shares_group(member)) {
            turn_from(from.link, member);
            return;
        }
        learn_names(member);
        if (member.addresses != from.member.addresses) {
            from.dial_back = Contact::DialBack::unknown;
            dialer_.forget(member.id);
        }
        from.member = std::move(member);
        directory_.touch();
    } else if (message.isPong()) {
        // The leader decides, so that two peers do not each reject the other's incumbent. A copy of
        // the leader itself may not know where to find it.
        if (const LinkId challenger{message.getPong()};
            duplicates_.record_pong(from.link, challenger) &&
            (self_.leads || from.member.leads || lead() == nullptr))
            duplicates_.reject_challenger(challenger);
    } else if (message.isCanDial()) {
        from.reverse_dial =
            message.getCanDial() ? Contact::DialBack::answered : Contact::DialBack::failed;
        directory_.touch();
    } else if (message.isNeighbours()) {
        if (from.member.leads || lead() == nullptr || (self_.client && neighbours_.empty()))
            set_neighbours(read_each(message.getNeighbours()));
    } else if (message.isHolders()) {
        const std::vector<Sighting> holders = read(message.getHolders());
        learn(holders);
        if (from.member.roles.has(Role::scheduler)) heed_scheduler(from, holders);
    } else {
        const PeerId sender = from.member.id;
        notify();
        actor_.on_message(sender, message);
    }
}

void Mesh::on_hello(LinkId link, wire::Hello::Reader hello) {
    if (hello.getProtocol() != limits::protocol_version) {
        const std::string detail = fmt::format(
            "it speaks version {} of the protocol, and this program speaks version {}; install the "
            "same release of peergrid on both",
            hello.getProtocol(), limits::protocol_version);
        if (dialer_.attempt(link) == nullptr) ambient_.warn("refused a peer: {}", detail);
        drop(link, LinkEnd::rejected, detail);
    } else if (dialer_.attempt(link) != nullptr) {
        on_listener_hello(link, read(hello.getMember()), hello.getGridIsWide());
    } else {
        on_dialler_hello(link, read(hello.getMember()));
    }
}

void Mesh::on_listener_hello(LinkId link, Member member, bool grid_is_wide) {
    const Dialer::Target target = dialer_.attempt(link)->target;
    if (const auto* expected = std::get_if<PeerId>(&target); expected && *expected != member.id) {
        drop(link, LinkEnd::refused, "another peer listens there");
        return;
    }
    if (member.id != self_.id && (!shares_group(member) || (self_.group.empty() && grid_is_wide))) {
        turn_from(link, member);
        return;
    }
    if (defer_if_duplicate(link, member)) {
        std::ignore = dialer_.failed(link, false);
        return;
    }
    dialer_.succeeded(link);
    if (member.id != self_.id) learn_names(member); // a guest may have dialled its own process
    if (const auto* address = std::get_if<Address>(&target))
        seeds_[*address] = {member.id, "answered"};

    const PeerId id = member.id;
    if (linked(id) != nullptr) {
        network_.close(link);
    } else {
        say_hello(link);
        adopt(link, std::move(member), true);
    }
    if (Contact* contact = directory_.find(id);
        contact != nullptr && std::holds_alternative<PeerId>(target))
        record_dial_back(*contact, true);
}

bool Mesh::defer_if_duplicate(LinkId link, const Member& member) {
    const Member* incumbent = linked(member.id);
    if (incumbent == nullptr || same_process(*incumbent, member)) return false;
    if (incumbent != &self_) {
        duplicates_.add_challenger(link, session(member.id));
    } else if (self_.boot < member.boot) {
        duplicates_.reject_challenger(link);
    } else {
        network_.close(link);
        actor_.on_duplicate_id();
    }
    return true;
}

void Mesh::record_dial_back(Contact& contact, bool has_answered) {
    const auto result = has_answered ? Contact::DialBack::answered : Contact::DialBack::failed;
    contact.dial_back_at = now();
    if (std::exchange(contact.dial_back, result) == result) return;
    directory_.touch();
    if (!is_watcher(self_) || contact.member.host_id == self_.host_id) return;
    Outgoing message;
    message->setCanDial(has_answered);
    send(contact.member.id, message);
}

void Mesh::on_dialler_hello(LinkId link, Member member) {
    const auto greeted = greeted_.extract(link);
    Contact* known = directory_.find(member.id);
    // When two peers dial each other at once, both keep the link of the one with the smaller id.
    // If the other dials once more, it has lost that link.
    if (greeted.empty() || member.id == self_.id || !shares_group(member) ||
        (known != nullptr && known->linked() && self_.id < member.id &&
         same_process(known->member, member) && std::exchange(known->dialled, false))) {
        network_.close(link);
        return;
    }
    if (defer_if_duplicate(link, member)) return;
    learn_names(member);
    if (greeted.mapped().serial != self_.serial) network_.send(link, self_frame());
    adopt(link, std::move(member), false);
}

void Mesh::adopt(LinkId link, Member member, bool dialled) {
    Contact& contact = directory_.admit(member);
    if (contact.linked()) {
        peers_by_link_.erase(contact.link);
        network_.close(contact.link);
    }
    if (contact.dial_back == Contact::DialBack::failed || contact.lost() ||
        contact.member.addresses != member.addresses)
        contact.dial_back = Contact::DialBack::unknown;
    contact.reverse_dial = Contact::DialBack::unknown;
    if (!dialled) dialer_.forget(member.id);
    peers_by_link_[link] = member.id;
    contact.member = std::move(member);
    contact.link = link;
    contact.dialled = dialled;
    contact.written_off = false;
    watch_.heard_from(contact);
    directory_.touch();
    ever_linked_ = true;
    if (self_.is_visitor()) return;
    if (!neighbours_.empty()) network_.send(link, neighbours_frame());
    network_.send(link, holders_frame());
}

void Mesh::end_silent_links() {
    for (const PeerId id : watch_.tick(self_.client && serving_lead() != nullptr)) {
        drop(directory_.find(id)->link, LinkEnd::broken, "it fell silent");
        if (Contact* contact = directory_.find(id)) watch_.judge(*contact);
    }
    for (const LinkId link : duplicates_.expire_challenges())
        drop(link, LinkEnd::broken, "its peer has restarted");
    for (const LinkId link : dialer_.overdue()) drop(link, LinkEnd::broken, "no answer");
    std::erase_if(greeted_, [&](const auto& entry) {
        if (now() <= entry.second.deadline) return false;
        network_.close(entry.first);
        return true;
    });
}

void Mesh::drop(LinkId link, LinkEnd end, const std::string& detail) {
    network_.close(link);
    on_close(link, end, detail);
}

void Mesh::on_close(LinkId link, LinkEnd end, const std::string& detail) {
    greeted_.erase(link);
    duplicates_.on_close(link);
    if (dialer_.attempt(link) != nullptr) on_dial_failed(link, end, detail);

    const auto peer = peers_by_link_.extract(link);
    if (peer.empty()) return;
    Contact& contact = *directory_.find(peer.mapped());
    const Member& member = contact.member;
    contact.link = LinkId::none;
    directory_.touch();
    if (member.client) {
        directory_.erase(peer.mapped());
    } else {
        directory_.set_health(contact, member.has_said_goodbye() ? Health::lost : Health::suspect);
    }
}

void Mesh::on_dial_failed(LinkId link, LinkEnd end, const std::string& detail) {
    const Dialer::Attempt attempt = *dialer_.attempt(link);
    if (const auto* address = std::get_if<Address>(&attempt.target)) {
        seeds_[*address] = {PeerId::none, detail};
        if (end == LinkEnd::rejected) {
            std::string rejection = fmt::format("refused at {}: {}", *address, detail);
            if (ever_linked_ && !dialer_.has_failed(*address)) ambient_.warn("{}", rejection);
            rejection_ = std::move(rejection);
        }
    }
    // A peer that rejects the key may be alive: peers take a new key one after the other.
    const auto failure = dialer_.failed(link, end == LinkEnd::refused);
    const auto* id = std::get_if<PeerId>(&attempt.target);
    Contact* contact = failure && id != nullptr ? directory_.find(*id) : nullptr;
    if (contact == nullptr) return;

    if (!contact->linked()) {
        if (failure->all_refused &&
            (contact->dialled || contact->dial_back == Contact::DialBack::answered ||
             contact->lost())) {
            contact->gone = true;
            watch_.judge(*contact);
        }
    } else if (needs_dial_back(*contact)) {
        record_dial_back(*contact, false);
    }
}

void Mesh::on_discovered(const Address& address) {
    if (!seeds_.contains(address)) add_seeds({address});
}

} // namespace peergrid
