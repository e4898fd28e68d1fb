// One job: how far it is, why tasks fail, and what each printed.

function jobActions(job) {
  const again = job.tasks.failed + job.tasks.cancelled;
  if (state.confirming && !hasEnded(job)) {
    return [h('span.dim', {}, 'Its running tasks are killed.'),
      h('button', {'data-action': 'keep'}, 'Let it run'),
      h('button.failed', {'data-action': 'cancel'}, 'Cancel the job')];
  }
  return [again > 0 && h('button', {'data-action': 'retry'}, `Retry ${countOf(again, 'task')}`),
    !hasEnded(job) && h('button', {'data-action': 'confirm'}, 'Cancel…')];
}

function jobHead(job, now) {
  const copies = job.copies === 1 ? 'only one copy' : `${job.copies} copies`;
  return h('section.card', {},
    h('div.row', {}, h('h1', {}, job.name ?? job.id), chip(job.state), h('span.row.push', {}, jobActions(job))),
    h('code.cut', {'data-tip': job.what}, job.what),
    h('p.dim', {}, `${job.id} · by ${job.owner}, ${ago(now - job.submitted)} · ${copies}`),
    job.reason && !(hasEnded(job) && job.tasks.cancelled === 0) &&
      h('p.dim', {}, `${hasEnded(job) ? 'Stopped' : 'Tasks wait'}: ${job.reason}`),
    progressBar(job.tasks, 'thick'));
}

function jobFigures(job) {
  const tasks = job.tasks;
  return h('div.figures', {},
    figure('Succeeded', whole(tasks.succeeded), `of ${whole(tasks.total)}`),
    figure('Failed', whole(tasks.failed), `${whole(tasks.cancelled)} cancelled`),
    !hasEnded(job) && [figure('Running', whole(tasks.running), `${whole(tasks.waiting)} waiting`),
      figure('Rate', rateOf(job) > 0 ? pace(rateOf(job)) : '–', 'tasks'),
      figure('Time left', timeLeft(job), 'at this rate')]);
}

function failuresCard(job) {
  const others = job.tasks.failed - sum(job.failures, cause => cause.count);
  return card('Failures by cause', '', job.failures.map(cause => h('div.cause', {},
    h('div.row', {}, chip('failed', countOf(cause.count, 'task')),
      cause.peer && h('span.dim', {}, `all on ${hostOf(cause.peer)}`),
      h('a.push', {href: linkTo({...place(), task: cause.task})}, `Task ${cause.task}`)),
    h('p', {}, cause.error), cause.stderr && h('p.dim', {}, h('code', {}, cause.stderr)))),
  others > 0 && h('p.dim', {}, `${countOf(others, 'task')} with other causes`));
}

function tasksCard(job, page) {
  const {only, from, task: chosen} = place();
  const go = (fields, text) => h('a', {href: linkTo({...place(), ...fields})}, text);
  const rows = page.tasks.map(task => {
    const link = linkTo({...place(), task: task.task});
    return h(`tr${String(task.task) === chosen ? '.chosen' : ''}`, {'data-link': link},
      h('td', {}, h('a.cut', {href: link}, task.task)), h('td', {}, chip(task.state)),
      h('td', {}, h('code.cut', {}, task.row)), h('td', {}, h('span.cut', {}, task.peer ? hostOf(task.peer) : '')),
      h('td.number', {}, task.peer ? duration(task.seconds) : ''));
  });
  return card('Tasks', h('span.row', {},
    h('form', {id: 'jump'}, h('input', {name: 'task', type: 'number', min: 1, max: job.tasks.total, required: '',
      placeholder: 'Go to', 'aria-label': 'A task\'s number'})),
    only ? go({only: '', from: ''}, 'All') : job.tasks.failed > 0 && go({only: 'failed', from: ''}, 'Only failed'),
    from > 1 && go({from: ''}, '« First'), page.next > 0 && go({from: page.next}, 'Next ›')),
  h('div.scroll', {}, table('tasks', ['Task', 'State', 'Row', 'Worker', '>Time'], rows)));
}

function outputCard(job, task) {
  if (!task) return card('Output', '', h('p.dim', {}, 'Choose a task, in the list or on the timeline.'));
  const facts = task.peer && `On ${hostOf(task.peer)} · attempt ${task.attempts} · ${duration(task.seconds)}` +
    (task.peak_memory > 0 ? ` · ${bytes(task.peak_memory)} of memory` : '');
  const streams = ['value', 'stdout', 'stderr'].filter(name => task[name]);
  return card(`Task ${task.task}`, chip(task.state), task.row && h('span.cut', {}, h('span.dim', {}, 'Row '), h('code', {}, task.row)),
    facts && h('p.dim', {}, facts),
    task.error && h('p.failed.toned', {}, task.error),
    streams.map(name => [h('p.dim', {}, name), h(`pre.${name}`, {}, plain(task[name]))]),
    streams.length === 0 && !task.cut && h('p.dim', {}, 'It has printed nothing.'),
    task.cut && h('p.dim', {}, 'There is more than fits here. See all with ',
      h('code', {}, `peergrid ${'value' in task ? `results ${job.id} --tasks` : `logs ${job.id}`} ${task.task}`)));
}

function jobView(width) {
  const {status, now} = state.job;
  return [jobHead(status, now), jobFigures(status), timelineCard(state.job, width),
    h('div.split.even', {}, state.tasks && tasksCard(status, state.tasks),
      h('div.stack', {}, outputCard(status, state.task), status.tasks.failed > 0 && failuresCard(status)))];
}

