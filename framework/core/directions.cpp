#include "core/directions.hpp"

namespace peergrid {

void write(wire::MonitorRef::Builder to, const MonitorRef& monitor) {
    to.setId(raw(monitor.id));
    to.setHost(monitor.host);
    to.setSite(monitor.site);
    to.setIsNamed(monitor.is_named);
    write(to.initAddresses(length(monitor.addresses)), monitor.addresses);
    to.setAgeMillis(static_cast<std::uint32_t>(
        std::chrono::ceil<std::chrono::milliseconds>(monitor.age).count()));
}

std::vector<MonitorRef> read(capnp::List<wire::MonitorRef>::Reader from) {
    std::vector<MonitorRef> monitors;
    for (const auto monitor : from)
        monitors.push_back({PeerId{monitor.getId()}, read(monitor.getHost()),
                            read(monitor.getSite()), monitor.getIsNamed(),
                            read(monitor.getAddresses()),
                            std::chrono::milliseconds(monitor.getAgeMillis())});
    return monitors;
}

void write(wire::GroupCard::Builder to, const GroupCard& card) {
    write(to.initGroup(), card.group);
    write(to.initAliases(length(card.aliases)), card.aliases);
    to.setSite(card.site);
    to.setIsNamed(card.is_named);
    to.setSize(card.size);
    to.setLoad(card.load);
    to.setAuthor(card.author);
    to.setSerial(card.serial);
    write(to.initPeers(length(card.peers)), card.peers);
}

std::vector<GroupCard> read(capnp::List<wire::GroupCard>::Reader from) {
    std::vector<GroupCard> cards;
    for (const auto card : from)
        cards.push_back({read(card.getGroup()), read(card.getAliases()), read(card.getSite()),
                         card.getIsNamed(), card.getSize(), card.getLoad(), read(card.getPeers()),
                         card.getAuthor(), card.getSerial()});
    return cards;
}

void write(wire::Question::Builder to, const Question& question) {
    to.setPurpose(question.purpose);
    to.setGroup(question.group);
    to.setSite(question.site);
    write(to.initFounder(length(question.founder)), question.founder);
    to.setSize(question.size);
    to.setWhere(as_data(question.where));
    to.setMostPeers(question.most_peers);
    to.setStage(question.stage);
}

Question read(wire::Question::Reader from) {
    return {from.getPurpose(), read(from.getGroup()), read(from.getSite()), read(from.getFounder()),
            from.getSize(),    read(from.getWhere()), from.getMostPeers(),  from.getStage()};
}

void write(wire::Directions::Builder to, const Directions& directions) {
    if (directions.group) write(to.initGroup(), *directions.group);
    write(to.initNext(length(directions.next)), directions.next);
    to.setNextStage(directions.next_stage);
    write_each(to.initPath(length(directions.path)), directions.path);
    write_each(to.initOthers(length(directions.others)), directions.others);
    to.setIsFromTop(directions.is_from_top);
    to.setMayLackGroups(directions.may_lack_groups);
    to.setMayFound(directions.may_found);
    write_each(to.initCards(length(directions.cards)), directions.cards);
}

Directions read(wire::Directions::Reader from) {
    return {read_if_set(from.getGroup()), read(from.getNext()),        from.getNextStage(),
            read(from.getPath()),         read_each(from.getOthers()), from.getIsFromTop(),
            from.getMayLackGroups(),      from.getMayFound(),          read(from.getCards())};
}

} // namespace peergrid
