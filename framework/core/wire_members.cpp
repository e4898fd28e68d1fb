// Peers and groups.
#include "core/wire.hpp"

#include "core/limits.hpp"

namespace peergrid {

void write(wire::Member::Builder to, const Member& member) {
    to.setId(raw(member.id));
    to.setBoot(member.boot);
    to.setSerial(member.serial);
    to.setHost(member.host);
    to.setHostId(member.host_id);
    to.setPid(member.pid);
    to.setRelease(member.release);
    to.setGroup(member.group);
    auto addresses = to.initAddresses(length(member.addresses));
    for (unsigned i = 0; i < addresses.size(); ++i) addresses.set(i, member.addresses[i]);
    to.setRoles(member.roles.bits);
    to.setNamed(member.named.bits);
    to.setLeaving(member.leaving.bits);
    to.setPromotable(member.promotable);
    to.setEager(member.eager);
    to.setClient(member.client);
    to.setFounder(member.founder);
    to.setDiskIsFull(member.disk_is_full);
    to.setIsUnreachable(member.is_unreachable);
    to.setHasOfflineLog(member.has_offline_log);
    to.setIsRemoved(member.is_removed);
    to.setLeads(member.leads);
    to.setServes(member.serves);
    to.setComplete(member.complete);
    to.setEpoch(member.epoch);
    to.setRedundancy(member.redundancy);
    write(to.initOffer(), member.offer);
    auto labels = to.initLabels(length(member.labels));
    unsigned i = 0;
    for (const auto& [name, value] : member.labels) {
        labels[i].setName(name);
        labels[i++].setValue(as_data(value));
    }
    to.setDraining(member.draining);
    to.setPlatform(member.platform);
    to.setChunkCopies(member.chunk_rule.copies);
    to.setChunkHosts(member.chunk_rule.hosts);
    to.setChunkHomes(member.chunk_rule.homes);
    to.setUsesFullCaches(member.chunk_rule.uses_full_caches);
    write(to.initAliases(length(member.aliases)), std::vector(std::from_range, member.aliases));
    to.setGroupIsNamed(member.group_is_named);
    to.setSite(member.site);
    to.setLentTo(member.lent_to);
    to.setGuestFrom(member.guest_from);
    to.setMoving(member.moving);
    to.setProcessor(as_data(member.processor));
    to.setOs(as_data(member.os));
    to.setSpeed(member.speed);
    to.setLoad(member.readings.load);
    to.setFreeCpus(member.readings.free_cpus);
    to.setFreeMemory(member.readings.free_memory);
    to.setFreeDisk(member.readings.free_disk);
    to.setRetransmissions(member.readings.retransmissions);
}

Member read(wire::Member::Reader from) {
    Member member{.id = PeerId{from.getId()},
                  .boot = from.getBoot(),
                  .serial = from.getSerial(),
                  .host = read(from.getHost()),
                  .host_id = from.getHostId(),
                  .pid = from.getPid(),
                  .release = read(from.getRelease()),
                  .group = read(from.getGroup()),
                  .roles = {from.getRoles()},
                  .named = {from.getNamed()},
                  .leaving = {from.getLeaving()},
                  .promotable = from.getPromotable(),
                  .eager = from.getEager(),
                  .client = from.getClient(),
                  .founder = from.getFounder(),
                  .disk_is_full = from.getDiskIsFull(),
                  .is_unreachable = from.getIsUnreachable(),
                  .has_offline_log = from.getHasOfflineLog(),
                  .is_removed = from.getIsRemoved(),
                  .leads = from.getLeads(),
                  .serves = from.getServes(),
                  .complete = from.getComplete(),
                  .epoch = from.getEpoch(),
                  .redundancy = std::min(from.getRedundancy(), limits::redundancy),
                  .offer = read(from.getOffer()),
                  .draining = from.getDraining(),
                  .platform = read(from.getPlatform()),
                  .chunk_rule = {from.getChunkCopies(), from.getChunkHosts(), from.getChunkHomes(),
                                 from.getUsesFullCaches()},
                  .group_is_named = from.getGroupIsNamed(),
                  .site = read(from.getSite()),
                  .lent_to = read(from.getLentTo()),
                  .guest_from = read(from.getGuestFrom()),
                  .moving = from.getMoving(),
                  .processor = read(from.getProcessor()),
                  .os = read(from.getOs()),
                  .speed = from.getSpeed(),
                  .readings = {from.getLoad(), from.getFreeCpus(), from.getFreeMemory(),
                               from.getFreeDisk(), from.getRetransmissions()}};
    for (const auto alias : from.getAliases()) member.aliases.insert(read(alias));
    for (const auto label : from.getLabels())
        member.labels[read(label.getName())] = read(label.getValue());
    for (const auto address : from.getAddresses()) member.addresses.push_back(read(address));
    return member;
}

void write(capnp::List<wire::Sighting>::Builder to, std::span<const Sighting> sightings) {
    for (unsigned i = 0; i < sightings.size(); ++i) {
        write(to[i].initMember(), sightings[i].member);
        to[i].setHealth(static_cast<wire::Sighting::Health>(sightings[i].health));
        to[i].setSilentSeconds(
            static_cast<std::uint32_t>(sightings[i].silent_for / std::chrono::seconds(1)));
    }
}

std::vector<Sighting> read(capnp::List<wire::Sighting>::Reader from) {
    std::vector<Sighting> sightings;
    for (const auto entry : from)
        sightings.push_back({read(entry.getMember()), read_enum(entry.getHealth(), Health::lost),
                             std::chrono::seconds(entry.getSilentSeconds())});
    return sightings;
}

void write(wire::GroupRef::Builder to, const GroupRef& group) {
    to.setName(group.name);
    to.setKey(group.key);
    write(to.initAddresses(length(group.addresses)), group.addresses);
    to.setIsLost(group.is_lost);
    to.setHasJobs(group.has_jobs);
    to.setIsReplicated(group.is_replicated);
}

GroupRef read(wire::GroupRef::Reader from) {
    return {read(from.getName()), from.getKey(),     read(from.getAddresses()),
            from.getIsLost(),     from.getHasJobs(), from.getIsReplicated()};
}

void write(wire::PeerMemory::Builder to, const PeerMemory& memory) {
    write(to.initSelf(), memory.self);
    write(to.initHolders(length(memory.holders)), memory.holders);
    write_each(to.initNeighbours(length(memory.neighbours)), memory.neighbours);
}

PeerMemory read(wire::PeerMemory::Reader from) {
    return {read(from.getSelf()), read(from.getHolders()), read_each(from.getNeighbours())};
}

} // namespace peergrid
