#include <peergrid/grid.hpp>

#include <ranges>

#include <dlfcn.h>
#include <peergrid/abi.hpp>

#include "client/removal.hpp"
#include "client/submission.hpp"
#include "client/survey.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "home/home.hpp"

namespace peergrid {
namespace {

// Asks every library, because the address may be that of a stub in the program itself.
Function find_task(void (*address)()) {
    for (const std::string& path : loaded_libraries()) {
        const std::unique_ptr<void, int (*)(void*)> library(
            dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
        void* entry = library ? dlsym(library.get(), PEERGRID_ABI_ENTRY) : nullptr;
        Dl_info home{}; // dlsym also looks in the libraries that this one needs
        if (entry == nullptr || dladdr(entry, &home) == 0) continue;
        for (const auto* task = reinterpret_cast<peergrid_entry>(entry)(); task != nullptr;
             task = task->next)
            if (task->address == address) return {fs::absolute(home.dli_fname), task->name};
    }
    bad_input(
        "map() got a function that is no task: mark it with PEERGRID_TASK, in a shared library "
        "built with peergrid_add_tasks()");
}

// The lead writes the next page while this one is read.
std::vector<JobStatus> jobs_of(Connection& group, const JobQuery& query) {
    kj::Own<wire::Reply::Jobs::Reader> arrived;
    const auto ask = [&](const JobId& after, std::uint64_t stamp) {
        Outgoing message;
        auto listing = init_request(message, after).initList();
        listing.setStamp(stamp);
        listing.setEnded(query.ended);
        return group.start(message, {.on_reply = [&](wire::Reply::Reader reply) {
                               arrived = capnp::clone(reply.getJobs());
                           }});
    };
    std::vector<JobStatus> jobs;
    for (auto call = ask({}, 0);;) {
        group.finish(*call);
        const auto reply = std::exchange(arrived, nullptr);
        const auto page = reply->getPage();
        if (page.size() == 0) return jobs;
        const auto last = page[page.size() - 1];
        call = ask(read(last.getJob()), last.getStamp());
        jobs.reserve(
            std::min<std::uint64_t>({reply->getStored(), query.ended, limits::jobs_per_group}));
        for (const auto status : page) jobs.push_back(group.client().statuses.read_reply(status));
    }
}

PeerStatus describe_peer(const Sighting& peer) {
    constexpr std::array health{"alive", "suspect", "lost"};
    const Member& member = peer.member;
    PeerStatus status{.id = to_string(member.id),
                      .host = member.host,
                      .pid = member.pid,
                      .version = member.release,
                      .platform = member.platform,
                      .group = member.group,
                      .addresses = member.addresses,
                      .lead = member.serves,
                      .state = health.at(static_cast<std::size_t>(peer.health)),
                      .cpus = member.offer.cpus,
                      .memory = member.offer.memory,
                      .gpus = member.offer.gpus,
                      .resources = member.offer.named,
                      .labels = member.labels,
                      .draining = member.draining,
                      .left = peer.health == Health::lost && member.has_said_goodbye(),
                      .site = member.site,
                      .lent_to = member.lent_to,
                      .processor = member.processor,
                      .os = member.os,
                      .speed = member.speed,
                      .load = member.readings.load,
                      .free_cpus = member.readings.free_cpus,
                      .free_memory = member.readings.free_memory,
                      .free_disk = member.readings.free_disk,
                      .retransmissions = member.readings.retransmissions,
                      .host_id = format_host_id(member.host_id)};
    for (const Role role : all_roles)
        if (member.roles.has(role)) status.roles.emplace_back(to_string(role));
    return status;
}

} // namespace

JobHandle Grid::submit(const Work& work, const std::vector<Rows>& rows,
                       const JobOptions& options) const {
    return submit_job(*client_, work, rows, options);
}

JobHandle Grid::find(const std::string& id) const {
    return find_job(*client_, id);
}

Function Grid::locate(void (*function)()) const {
    auto& located = client_->located_functions;
    if (!located.contains(function)) located[function] = find_task(function);
    return located[function];
}

// Each group's jobs stay in its own order, whatever their submitters' clocks said.
std::vector<JobStatus> Grid::jobs(const JobQuery& query) const {
    std::vector<JobStatus> all;
    std::set<JobId> earlier_ids; // groups that merge meanwhile list the same jobs
    bool is_incomplete = false;
    const auto missed = ask_every_group(*client_, [&](Connection& group) {
        std::vector<JobStatus> own = jobs_of(group, query);
        is_incomplete =
            is_incomplete || group.mesh().lead() == nullptr || !group.mesh().lead()->complete;
        if (all.empty()) {
            all = std::move(own);
            return;
        }
        if (earlier_ids.empty())
            for (const JobStatus& job : all) earlier_ids.insert(job.id);
        std::erase_if(own,
                      [&](const JobStatus& job) { return !earlier_ids.insert(job.id).second; });
        std::vector<JobStatus> earlier = std::exchange(all, {});
        all.reserve(earlier.size() + own.size());
        auto next = earlier.begin();
        for (JobStatus& job : own) {
            for (; next != earlier.end() && next->submitted <= job.submitted; ++next)
                all.push_back(std::move(*next));
            all.push_back(std::move(job));
        }
        std::move(next, earlier.end(), std::back_inserter(all));
    });
    for (const std::string& group : missed) client_->ambient().warn("group {} is down", group);
    client_->may_lack_jobs = is_incomplete || !missed.empty();
    return all;
}

bool Grid::may_lack_jobs() const {
    return client_->may_lack_jobs;
}

std::vector<PeerStatus> Grid::peers(const PeerQuery& query) const {
    return {std::from_range, find_peers(*client_, query) | std::views::transform(describe_peer)};
}

void Grid::remove_peer(const std::string& id) const {
    remove_lost_peer(*client_, id);
}

void Grid::remove_group(const std::string& name) const {
    remove_lost_group(*client_, name);
}

} // namespace peergrid
