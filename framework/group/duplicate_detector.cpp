#include "group/duplicate_detector.hpp"

#include "core/wire.hpp"

namespace peergrid {
namespace {
constexpr Duration challenge_timeout = std::chrono::seconds(1);
} // namespace

void DuplicateDetector::add_challenger(LinkId challenger, LinkId incumbent) {
    challenges_[challenger] = {incumbent, ambient_.now() + challenge_timeout};
    Outgoing message;
    message->setPing(raw(challenger));
    network_.send(incumbent, message.frame());
}

// The connection stays open until the deadline, because closing it could discard the message.
void DuplicateDetector::reject_challenger(LinkId challenger) {
    challenges_[challenger] = {LinkId::none, ambient_.now() + challenge_timeout};
    Outgoing message;
    message->setDuplicateId();
    network_.send(challenger, message.frame());
}

bool DuplicateDetector::record_pong(LinkId incumbent, LinkId challenger) {
    const auto challenge = challenges_.find(challenger);
    if (challenge == challenges_.end() || challenge->second.incumbent != incumbent) return false;
    challenge->second.incumbent = LinkId::none;
    return true;
}

void DuplicateDetector::on_close(LinkId link) {
    std::erase_if(challenges_, [&](const auto& entry) {
        if (entry.second.incumbent == link) network_.close(entry.first);
        return entry.first == link || entry.second.incumbent == link;
    });
}

std::vector<LinkId> DuplicateDetector::expire_challenges() {
    std::vector<LinkId> silent;
    std::erase_if(challenges_, [&](const auto& entry) {
        const auto& [challenger, challenge] = entry;
        if (ambient_.now() <= challenge.deadline) return false;
        network_.close(challenger);
        if (challenge.incumbent != LinkId::none) silent.push_back(challenge.incumbent);
        return true;
    });
    return silent;
}

} // namespace peergrid
