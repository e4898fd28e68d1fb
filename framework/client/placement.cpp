#include "client/placement.hpp"

#include <algorithm>

#include "core/units.hpp"
#include "index/demand.hpp"

namespace peergrid {
namespace {

std::string at_site(const std::string& site) {
    return site.empty() ? "" : " at " + site;
}

std::string stop_text(const Stop& stop) {
    const Verdict& verdict = stop.verdict;
    return fmt::format("group {}{}: {}", stop.group.name, at_site(verdict.site),
                       stop.group.is_lost ? "no answer"
                       : !verdict.fits    ? "no worker fits"
                       : verdict.free > 0 ? "room for " + count_of(verdict.free, "task") + " now"
                                          : "a worker fits, but is busy");
}

std::vector<Stop> look_up(Connection& entry, const Work& work, const JobSpec& spec,
                          const JobOptions& options) {
    Demand demand = Demand::of(spec);
    demand.site = entry.client().options().site;
    if (const auto* function = std::get_if<Function>(&work)) {
        demand.platforms = {LibraryFile(function->library).platform()};
        for (const std::string& path : options.files.libraries)
            demand.platforms.push_back(LibraryFile(path).platform());
    }
    Outgoing message;
    write(message->initRequest().initPlace(), demand);
    std::vector<Stop> path;
    entry.call(message, {.on_reply = [&](wire::Reply::Reader reply) {
                   for (const auto stop : reply.getLookup()) path.push_back(read(stop));
               }});
    return path;
}

// The monitors send a client to such a group if there is one, so the path usually starts there.
std::optional<GroupRef> find_replicated_group(std::vector<Stop> path, const std::string& site,
                                              const Mesh& entry) {
    const auto is_usable = [](const GroupRef& group) {
        return group.is_replicated && !group.is_lost;
    };
    std::erase_if(path, [&](const Stop& stop) { return !is_usable(stop.group); });
    if (const Stop* best = best_stop(path, site)) return best->group;
    if (!path.empty()) return path.front().group;
    const auto neighbour = std::ranges::find_if(entry.neighbours(), is_usable);
    return neighbour != entry.neighbours().end() ? std::optional(*neighbour) : std::nullopt;
}

} // namespace

Placed place_job(Client& client, const Work& work, const JobSpec& spec, const JobOptions& options) {
    const auto explain = [&](const std::string& line) {
        if (options.explain) options.explain(line);
    };
    if (spec.is_pinned) {
        Connection& group = client.connect({options.needs.group});
        group.wait_for_holders();
        if (!group.mesh().self().is_in(options.needs.group))
            throw Error(Error::Kind::bad_input, "--group: a private grid has only the group main");
        explain(fmt::format("placed in group {}, as --group says", group.mesh().self().group));
        return {group};
    }

    // A job that reads another's files looks first where they are.
    Connection& entry = spec.input_jobs.empty()
                            ? client.wait_for_entry_with_scheduler()
                            : client.connect({group_of(spec.input_jobs.front())});
    if (!entry.mesh().is_wide() && !options.explain) return {entry};
    const std::vector<Stop> path = look_up(entry, work, spec, options);
    for (const MonitorRef& monitor : entry.mesh().path())
        explain(fmt::format("monitor {} on {}{}", to_string(monitor.id), monitor.host,
                            at_site(monitor.site)));
    if (const Member* lead = entry.mesh().lead())
        explain(fmt::format("scheduler {}, the lead of group {}", describe(*lead), lead->group));
    for (const Stop& stop : path) explain(stop_text(stop));

    const std::string& site = client.options().site;
    const std::string& origin = site.empty() ? path.at(0).verdict.site : site;
    const Stop* best = best_stop(path, origin);
    GroupRef chosen = (best != nullptr ? *best : path.at(0)).group;
    if (const auto other = chosen.is_replicated
                               ? std::nullopt
                               : find_replicated_group(path, origin, entry.mesh())) {
        explain(fmt::format(
            "group {} can keep only one copy, and group {} two; it borrows workers as needed",
            chosen.name, other->name));
        chosen = *other;
    }
    explain(fmt::format("placed in group {}, after visiting {}{}", chosen.name,
                        count_of(path.size(), "group"),
                        best != nullptr ? "" : "; it waits there until a worker that fits joins"));
    Connection& group = client.connect(chosen);
    group.wait_for_holders();
    return {group, best == nullptr};
}

} // namespace peergrid
