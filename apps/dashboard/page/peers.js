// Sites, groups and peers; and what has lately happened to them.

const mostPeerCards = 24; // in a larger grid, plain workers are tiles
const works = peer => peer.roles.includes('worker');
const busyShare = peer => works(peer) && peer.state !== 'lost' ? 1 - peer.free_cpus / peer.cpus : 0;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups].sort(([a], [b]) => a.localeCompare(b));
}

function peerLoad(peer) {
  if (peer.state === 'lost') return 'Out of reach';
  const use = works(peer) ? `${peer.cpus - peer.free_cpus} of ${countOf(peer.cpus, 'cpu')}` : `${bytes(peer.free_disk)} of disk free`;
  return `${use} · load ${peer.load.toFixed(1)}${peer.gpus > 0 ? ` · ${countOf(peer.gpus, 'GPU')}` : ''}`;
}

function peerTip(peer) {
  return [`${peer.host} (${peer.id}), ${peer.state}`, peer.roles.join(', '), peerLoad(peer),
    `${bytes(peer.free_memory)} of memory free`, peer.lent_to && `Lent to ${peer.lent_to}`,
    Object.entries(peer.labels).map(pair => pair.join('=')).join(', '), peer.addresses[0],
  ].filter(Boolean).join('\n');
}

function peerCard(peer) {
  return h(`div.peer.${peer.state}`, {'data-tip': peerTip(peer)},
    h('div.row.name', {}, h('span.dot'), h('b.cut', {}, peer.host), h('code.dim.push', {}, peer.id.slice(0, 6))),
    h('div.row', {}, peer.roles.map(role => chip(role === 'scheduler' && peer.lead ? 'lead' : role)),
      peer.state !== 'alive' && chip(peer.state), peer.draining && chip('draining'),
      peer.lent_to && chip('lent', `lent to ${peer.lent_to}`)),
    bar([['running', busyShare(peer)]], 1), h('span.dim', {}, peerLoad(peer)));
}

function peerTile(peer) {
  const share = peer.state === 'alive' ? 14 + 86 * busyShare(peer) : 70;
  return h(`i.${peer.state === 'alive' ? 'running' : peer.state}`,
    {style: `--share: ${Math.round(share)}%`, 'data-tip': peerTip(peer)});
}

const byName = new Intl.Collator('en', {numeric: true}).compare;

function groupBlock(site, name, peers, isCrowded) {
  peers.sort((a, b) => b.lead - a.lead || byName(a.host, b.host) || byName(a.id, b.id));
  const hasCard = peer => !isCrowded || (peer.state !== 'lost' && peer.roles.some(role => role !== 'worker'));
  const live = peers.filter(peer => peer.state !== 'lost');
  return h('div.group', {},
    h('h3', {}, site && h('span.dim', {}, `${site.replaceAll('/', ' › ')} › `), name, h('span.dim', {},
      ` · ${countOf(live.length, 'peer')}, ${countOf(sum(live.filter(works), peer => peer.cpus), 'cpu')}`)),
    h('div.peers', {}, peers.filter(hasCard).map(peerCard)),
    isCrowded && h('div.tiles', {}, peers.filter(peer => !hasCard(peer)).map(peerTile)));
}

function peersCard(peers) {
  const isCrowded = peers.length > mostPeerCards;
  const sites = groupBy(peers, peer => peer.site ?? '');
  return card('Peers', isCrowded && 'A tile is a worker; the stronger its colour, the busier',
    h('div.groups', {}, sites.map(([site, here]) =>
      groupBy(here, peer => peer.group).map(([name, own]) => groupBlock(site, name, own, isCrowded)))));
}

function newsOf(group, namesGroup) {
  let lead = null;
  return group.appointments.map(one => {
    const name = peer => peer.host === one.host && lead && lead.host === one.host ? `${peer.host} (${peer.peer.slice(0, 6)})` : peer.host;
    let [tone, text] = ['succeeded', `${one.host} became a ${one.role}`];
    if (one.role === 'lead') {
      [tone, text] = lead && lead.peer !== one.peer
        ? ['waiting', `${name(one)} took over the lead from ${name(lead)}`]
        : ['lead', `${one.host} took the lead${lead ? ' again' : ''}`];
      lead = one;
    }
    return {at: one.at, tone, text: namesGroup ? `${group.name}: ${text}` : text};
  });
}

function newsCard({groups, now}) {
  const news = groups.flatMap(group => newsOf(group, groups.length > 1)).sort((a, b) => b.at - a.at);
  return card('Failovers and promotions', '', h('div.news', {}, news.slice(0, 50).map(one =>
    [h(`span.dot.${one.tone}`), h('span', {}, one.text), h('span.dim', {}, ago(now - one.at))])));
}

