// The index: its groups on the Chord ring, and as the RN-Tree. The links are those that the groups
// report, so a gap shows where the index is still healing.

const mostNamedGroups = 12;

function groupDot(group, x, y, count) {
  return svg('circle', {
    class: group.down ? 'lost' : 'lead', cx: x, cy: y, r: count > 60 ? 3.5 : 6.5,
    'data-tip': group.down ? `${group.name} is down` : [`Group ${group.name}`,
      group.successor && `Next on the ring: ${group.successor}`,
      group.parent ? `Its parent: ${group.parent}` : 'The root of the tree'].filter(Boolean).join('\n'),
  });
}

const groupLabel = group => group.name.length > 12 ? `${group.name.slice(0, 11)}…` : group.name;

function ring(groups, named) {
  const radius = 68;
  const at = (place, r = radius) =>
    [160 + r * Math.sin(2 * Math.PI * place), 92 - r * Math.cos(2 * Math.PI * place)];
  const arcs = groups.filter(group => named.has(group.successor)).map(group => {
    const next = named.get(group.successor).place;
    const isLong = (next - group.place + 1) % 1 > 0.5;
    return svg('path', {d: `M${at(group.place)}A${radius},${radius} 0 ${+isLong} 1 ${at(next)}`});
  });
  let lastNamed = -1;
  const labels = [...groups].sort((a, b) => a.place - b.place).map(group => {
    if (groups.length > mostNamedGroups || group.place - lastNamed < 0.035) return null;
    lastNamed = group.place;
    const [x, y] = at(group.place, radius + 13);
    return svg('text', {x, y: y + 4, 'text-anchor': x < 160 ? 'end' : 'start'}, groupLabel(group));
  });
  return svg('svg', {class: 'index ring', viewBox: '0 0 320 184', role: 'img', 'aria-label': 'The ring'},
    svg('circle', {class: 'track', cx: 160, cy: 92, r: radius}), arcs,
    svg('text', {x: 160, y: 96, 'text-anchor': 'middle'}, 'ring'),
    groups.map(group => groupDot(group, ...at(group.place), groups.length)), labels);
}

function tree(groups, named) {
  const children = new Map(groupBy(groups, group => group.parent ?? ''));
  const spots = new Map();
  let leaves = 0;
  const lay = (group, depth) => {
    if (spots.has(group)) return null; // a cycle, while parents change
    const spot = {depth};
    spots.set(group, spot);
    const below = (children.get(group.name) ?? []).map(child => lay(child, depth + 1)).filter(Boolean);
    spot.column = below.length > 0 ? (below[0].column + below.at(-1).column) / 2 : leaves++;
    return spot;
  };
  for (const group of [...groups.filter(one => !named.has(one.parent)), ...groups]) lay(group, 0);

  const depth = Math.max(...[...spots.values()].map(spot => spot.depth));
  const step = Math.min(42, 220 / depth);
  const at = group => [320 * (spots.get(group).column + 0.5) / leaves, 14 + step * spots.get(group).depth];
  const branches = groups.filter(group => named.has(group.parent)).map(group => {
    const [[x, y], [upX, upY]] = [at(group), at(named.get(group.parent))];
    return svg('path', {d: `M${upX},${upY}C${upX},${(y + upY) / 2} ${x},${(y + upY) / 2} ${x},${y}`});
  });
  const labels = leaves <= 4 && groups.map(group =>
    svg('text', {x: at(group)[0] + 10, y: at(group)[1] + 4}, groupLabel(group)));
  return svg('svg', {class: 'index tree', viewBox: `0 0 320 ${28 + step * depth}`, role: 'img', 'aria-label': 'The tree'},
    branches, groups.map(group => groupDot(group, ...at(group), groups.length)), labels);
}

function indexCard({groups}) {
  const named = new Map(groups.map(group => [group.name, group]));
  return card('Index', countOf(groups.length, 'group'), ring(groups, named),
    h('h3.dim', {}, 'As a tree'), tree(groups, named));
}

