// A job's timeline: a lane for each worker, with as many rows as it ran tasks at once.

/** Gives each stretch a row in which it overlaps no other, and returns how many rows that takes. */
function stack(stretches, slack) {
  const ends = [];
  for (const stretch of stretches.sort((a, b) => a.begin - b.begin)) {
    const free = ends.findIndex(end => end - slack <= stretch.begin);
    stretch.row = free < 0 ? ends.length : free;
    ends[stretch.row] = stretch.end;
  }
  return ends.length;
}

function stretchTip(stretch) {
  const tasks = stretch.succeeded + stretch.failed;
  const where = `on ${hostOf(stretch.peer)}`;
  if (stretch.isRunning) return `Task ${stretch.task} has been running ${where} for ${duration(stretch.end - stretch.begin)}`;
  if (tasks === 1) return `Task ${stretch.task} ${stretch.failed ? 'failed' : 'succeeded'} ${where}\n${duration(stretch.busy)}`;
  return `${countOf(tasks, 'task')} ${where}${stretch.failed ? `; ${whole(stretch.failed)} failed` : ''}\n` +
    `${duration(stretch.busy / tasks)} each`;
}

function tickStep(span) {
  const steps = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300,
    600, 1200, 1800, 3600, 7200, 21600, 43200];
  return steps.find(step => span / step <= 8) ?? 86400 * Math.ceil(span / 8 / 86400);
}

function timelineCard({status, stretches, running, gathered, now}, width) {
  const all = [...stretches, ...running.map(one => ({...one, end: Math.max(now, one.begin), isRunning: true}))];
  const aside = gathered < 1 ? `Reading, ${Math.floor(100 * gathered)}%` : '';
  if (all.length === 0) return card('Timeline', aside, h('p.dim', {}, hasEnded(status) ? 'No task ran.' : 'No task has run yet.'));
  const begin = Math.min(...all.map(one => one.begin));
  const span = Math.max(0.001, Math.max(...all.map(one => one.end)) - begin);
  const isNarrow = width < 500;
  const nameWidth = isNarrow ? 45 : 150;
  const x = time => nameWidth + (width - nameWidth - 30) * (time - begin) / span;

  const workers = groupBy(all, one => one.peer).sort(([a], [b]) => byName(hostOf(a), hostOf(b)));
  const isDense = workers.length > 40;
  let top = 0;
  const lanes = workers.map(([peer, own]) => {
    const rows = stack(own, span / 300);
    const height = isDense ? Math.max(3, 400 / workers.length) : Math.min(64, Math.max(20, 7 * rows));
    const laneTop = top;
    top += height + (isDense ? 0 : 8);
    return [
      !isDense && svg('text', {x: 0, y: laneTop + height / 2 + 4, 'data-tip': `${hostOf(peer)} (${peer})`},
        `${isNarrow ? '' : hostOf(peer).slice(0, 13)} ${peer.slice(0, 4)}`),
      own.map(one => svg('rect', {
        class: one.isRunning ? 'running' : one.failed > 0 ? 'failed' : 'succeeded',
        x: x(one.begin), width: Math.max(1.5, x(one.end) - x(one.begin) - (doneOf(one) > 1 ? 0 : 1)),
        y: laneTop + height * one.row / rows, height: Math.max(0.7, height / rows - 1), rx: 1.5,
        'data-tip': stretchTip(one), 'data-link': linkTo({...place(), id: status.id, task: one.task}),
      })),
    ];
  });
  const step = tickStep(span * Math.max(1, 900 / width));
  const ticks = Array.from({length: Math.floor(span / step) + 1}, (_, i) => i * step);
  return card('Timeline', aside || `${duration(span)} on ${countOf(workers.length, 'worker')}`,
    h('div.lanes', {}, svg('svg', {height: top, role: 'img', 'aria-label': 'Tasks by worker and time'},
      ticks.map(tick => svg('line', {x1: x(begin + tick), x2: x(begin + tick), y1: 0, y2: top})), lanes)),
    svg('svg', {class: 'axis', height: 20}, ticks.map(tick =>
      svg('text', {x: x(begin + tick), y: 15, 'text-anchor': 'middle'}, tick > 0 ? duration(tick) : '0'))));
}

