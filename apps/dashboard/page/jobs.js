// The grid's figures, and the list of jobs.

function sparkline(values) {
  const top = Math.max(...values);
  if (values.length < 2 || top === 0) return null;
  const points = values.map((value, i) => `${100 * i / (values.length - 1)},${30 - 27 * value / top}`).join(' ');
  return svg('svg', {class: 'spark', viewBox: '0 0 100 30', preserveAspectRatio: 'none'},
    svg('polygon', {points: `0,30 ${points} 100,30`}), svg('polyline', {points}));
}

function gridFigures({groups}, peers) {
  const tasks = kind => sum(groups, group => group.tasks[kind]);
  const live = peers.filter(peer => peer.state !== 'lost');
  const workers = live.filter(works);
  const cpus = sum(workers, peer => peer.cpus);
  const gpus = sum(workers, peer => peer.gpus);
  const rate = state.rates.at(-1) ?? 0;
  return h('div.figures', {},
    figure('Tasks done', rate > 0 ? pace(rate) : '–', '', sparkline(state.rates)),
    figure('Running', whole(tasks('running')), `${whole(tasks('waiting'))} waiting`),
    figure('Succeeded', whole(tasks('succeeded')), `${whole(tasks('failed'))} failed`),
    figure('Busy cpus', `${whole(cpus - sum(workers, peer => peer.free_cpus))} / ${whole(cpus)}`,
      `${bytes(sum(workers, peer => peer.memory))} of memory${gpus > 0 ? `, ${countOf(gpus, 'GPU')}` : ''}`),
    figure('Peers', whole(live.length),
      `in ${countOf(groups.length, 'group')}${live.length < peers.length ? `; ${peers.length - live.length} lost` : ''}`));
}

function progressBar(tasks, kind) {
  return bar(['succeeded', 'failed', 'cancelled', 'running'].map(tone => [tone, tasks[tone]]), tasks.total, kind);
}

function jobRow(job, now) {
  const link = linkTo({id: job.id});
  const tasks = job.tasks;
  return h('tr', {'data-link': link},
    h('td', {}, h('a.cut', {href: link}, job.name ?? job.id),
      h('code.dim.cut', {'data-tip': job.what}, job.what)),
    h('td', {'data-tip': hasEnded(job) ? undefined : job.reason ?? undefined}, chip(job.state)),
    h('td', {}, progressBar(tasks), h('span.dim', {},
      `${whole(tasks.succeeded)} / ${whole(tasks.total)}`,
      tasks.failed > 0 && h('span.failed.toned', {}, ` · ${whole(tasks.failed)} failed`))),
    h('td.number', {}, rateOf(job) > 0 ? pace(rateOf(job)) : '–'),
    h('td.number', {}, timeLeft(job)),
    h('td.number.dim', {'data-tip': `By ${job.owner}`}, ago(now - job.submitted)));
}

function jobsCard({jobs, groups, now}) {
  const stored = sum(groups, group => group.jobs);
  if (jobs.length === 0) {
    return card('Jobs', '', h('p.dim', {}, 'None yet. Try:'),
      h('pre', {}, 'peergrid submit --range 1..100 -- sleep 1'));
  }
  return card('Jobs', stored > jobs.length ? `${jobs.length} of ${whole(stored)}` : whole(stored),
    h('div.scroll', {}, table('jobs', ['Job', 'State', 'Progress', '>Rate', '>Time left', '>Submitted'],
      jobs.map(job => jobRow(job, now)))));
}

