#include <peergrid/grid.hpp>

#include <ranges>

#include "client/status_reply.hpp"
#include "client/survey.hpp"

namespace peergrid {
namespace {

std::chrono::system_clock::time_point wall_time(std::int64_t micros) {
    return std::chrono::system_clock::time_point(Duration(micros));
}

GroupStatus read_group(const std::string& name, wire::Overview::Reader from) {
    GroupStatus group{.name = name,
                      .key = from.getKey(),
                      .successor = read(from.getSuccessor()),
                      .parent = read(from.getParent()),
                      .jobs = from.getJobs(),
                      .unfinished_jobs = from.getUnfinishedJobs(),
                      .tasks = read_counts(from),
                      .leads = from.getLeads(),
                      .promotions = from.getPromotions()};
    for (const auto one : from.getAppointments())
        group.appointments.push_back({wall_time(one.getAtMicros()), one.getPeer(),
                                      read(one.getHost()), read(one.getRole())});
    return group;
}

Timeline read_timeline(wire::Timeline::Reader from) {
    Timeline timeline{.gathered = from.getGathered()};
    for (const auto one : from.getStretches())
        timeline.stretches.push_back({one.getPeer(), wall_time(one.getBeginMicros()),
                                      wall_time(one.getEndMicros()), Duration(one.getBusyMicros()),
                                      one.getTask(), one.getSucceeded(), one.getFailed()});
    for (const auto one : from.getRunning())
        timeline.running.push_back({one.getPeer(), one.getTask(), wall_time(one.getBeginMicros())});
    return timeline;
}

} // namespace

std::vector<GroupStatus> Grid::groups() const {
    std::map<std::string, GroupStatus> groups;
    const auto missed = ask_every_group(*client_, [&](Connection& group) {
        Outgoing message;
        message->initRequest().setOverview();
        group.call(message, {.on_reply = [&](wire::Reply::Reader reply) {
                       const Member& self = group.mesh().self();
                       std::erase_if(groups,
                                     [&](const auto& entry) { return self.is_in(entry.first); });
                       groups[self.group] = read_group(self.group, reply.getOverview());
                   }});
    });
    for (const std::string& name : missed)
        groups.try_emplace(name,
                           GroupStatus{.name = name, .is_down = true, .key = stable_hash(name)});
    return {std::from_range, groups | std::views::values | std::views::as_rvalue};
}

Timeline JobHandle::timeline() const {
    Outgoing message;
    init_request(message, id()).setTimeline();
    Timeline timeline;
    connection_->call(message, {.on_reply =
                                    [&](wire::Reply::Reader reply) {
                                        timeline = read_timeline(reply.getTimeline());
                                    },
                                .job_exists = exists_});
    return timeline;
}

} // namespace peergrid
