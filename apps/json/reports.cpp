#include "json/reports.hpp"

#include <fmt/format.h>

#include "json/parts.hpp"

namespace peergrid {
namespace {

std::string failures_object(const Failures& cause) {
    return fmt::format(R"({{"count":{},"task":{},"error":{},"stderr":{},"peer":{}}})", cause.count,
                       cause.task, json_string(cause.error), json_string(cause.last_words),
                       peer_or_null(cause.peer));
}

std::string peer_object(const PeerStatus& peer) {
    return fmt::format(
        R"({{"id":"{}","host":{},"pid":{},"version":{},"platform":{},"group":{},"site":{},"roles":{},"lead":{},)"
        R"("state":"{}","draining":{},"left":{},"lent_to":{},"cpus":{},"memory":{},"gpus":{},"resources":{},"labels":{},)"
        R"("addresses":{},"processor":{},"os":{},"speed":{},"load":{},"free_cpus":{},"free_memory":{},)"
        R"("free_disk":{},"retransmissions":{},"host_id":"{}"}})",
        peer.id, json_string(peer.host), peer.pid, json_string(peer.version),
        json_string(peer.platform), json_string(peer.group), text_or_null(peer.site),
        json_array(peer.roles, json_string), peer.lead, peer.state, peer.draining, peer.left,
        text_or_null(peer.lent_to), peer.cpus, peer.memory, peer.gpus,
        json_object(peer.resources, [](std::uint64_t amount) { return std::to_string(amount); }),
        json_object(peer.labels, json_string), json_array(peer.addresses, json_string),
        json_string(peer.processor), json_string(peer.os), peer.speed, peer.load, peer.free_cpus,
        peer.free_memory, peer.free_disk, peer.retransmissions, peer.host_id);
}

std::string status_object(const JobStatus& status) {
    return fmt::format(
        R"({{"id":{},"name":{},"state":"{}","group":{},"owner":{},"what":{},"submitted":{},"copies":{},"reason":{},)"
        R"("tasks":{},"failures":{}}})",
        json_string(status.id), text_or_null(status.name), to_string(status.state),
        json_string(status.group), json_string(status.owner), json_string(status.what),
        std::chrono::system_clock::to_time_t(status.submitted), status.copies,
        text_or_null(status.reason), counts_json(status.tasks),
        json_array(status.failures, failures_object));
}

} // namespace

std::string peer_or_null(std::uint64_t peer) {
    return text_or_null(peer == 0 ? "" : peer_name(peer));
}

std::string counts_json(const TaskCounts& tasks) {
    return fmt::format(
        R"({{"total":{},"waiting":{},"running":{},"succeeded":{},"failed":{},"cancelled":{}}})",
        tasks.total, tasks.waiting, tasks.running, tasks.succeeded, tasks.failed, tasks.cancelled);
}

std::string status_json(const JobStatus& status) {
    return status_object(status) + '\n';
}

std::string jobs_json(const std::vector<JobStatus>& jobs) {
    return json_array(jobs, status_object) + '\n';
}

std::string peers_json(const std::vector<PeerStatus>& peers) {
    return json_array(peers, peer_object) + '\n';
}

} // namespace peergrid
