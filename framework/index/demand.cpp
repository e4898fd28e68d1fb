#include "index/demand.hpp"

#include <algorithm>

namespace peergrid {

Demand Demand::of(const JobSpec& spec) {
    Demand demand{.needs = spec.needs, .where = spec.where, .timeout = spec.policy.timeout};
    for (const Library& library : spec.libraries) demand.platforms.push_back(library.platform);
    return demand;
}

bool Demand::is_met_by(const Member& worker, const Where& parsed) const {
    return Room(worker.offer).fits(needs) && parsed.matches(worker) &&
           (platforms.empty() || std::ranges::contains(platforms, worker.platform)) &&
           !std::ranges::binary_search(refusers, worker.id);
}

const Stop* best_stop(const std::vector<Stop>& path, const std::string& site) {
    const auto best = std::ranges::max_element(path, {}, [&](const Stop& stop) {
        return std::tuple(stop.verdict.fits, stop.verdict.free > 0,
                          nearness(site, stop.verdict.site));
    });
    return best != path.end() && best->verdict.fits ? &*best : nullptr;
}

void write(wire::Demand::Builder to, const Demand& demand) {
    write(to.initNeeds(), demand.needs);
    to.setWhere(as_data(demand.where));
    write(to.initPlatforms(length(demand.platforms)), demand.platforms);
    to.setTimeoutMicros(static_cast<std::uint64_t>(demand.timeout.count()));
    to.setSite(demand.site);
    auto refusers = to.initRefusers(length(demand.refusers));
    for (unsigned i = 0; i < refusers.size(); ++i) refusers.set(i, raw(demand.refusers[i]));
}

Demand read(wire::Demand::Reader from) {
    Demand demand{read(from.getNeeds()), read(from.getWhere()), read(from.getPlatforms()),
                  Duration(from.getTimeoutMicros()), read(from.getSite())};
    for (const std::uint64_t refuser : from.getRefusers())
        demand.refusers.push_back(PeerId{refuser});
    return demand;
}

void write(wire::Stop::Builder to, const Stop& stop) {
    write(to.initGroup(), stop.group);
    to.setSite(stop.verdict.site);
    to.setFits(stop.verdict.fits);
    to.setFree(stop.verdict.free);
    to.setSpare(stop.verdict.spare);
}

Stop read(wire::Stop::Reader from) {
    return {read(from.getGroup()),
            {from.getFits(), from.getFree(), from.getSpare(), read(from.getSite())}};
}

} // namespace peergrid
