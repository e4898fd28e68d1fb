// What the page knows, and how it learns more.

const token = new URLSearchParams(location.search).get('token');
const state = {
  overview: null, peers: [], peersById: new Map(),
  job: null, tasks: null, task: null, // of the job that is open
  trouble: '', refusal: '', confirming: false,
  rates: [], // of the whole grid, for its chart
  meters: new Map(), // by job, and '' for the grid
};

/** The part after #, as in #id=main-7k2m9xq4&task=3. */
function place() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function linkTo(fields) {
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;
}

async function ask(what, parameters = {}, method = 'GET') {
  const response = await fetch(`/api/${what}?${new URLSearchParams(parameters)}`,
    {method, headers: {Authorization: `Bearer ${token}`}});
  if (response.ok) return response.json();
  throw Object.assign(new Error(await response.text()), {isRefusal: response.status === 400});
}

const hasEnded = thing => thing.state !== 'running' && thing.state !== 'waiting';
const doneOf = tasks => tasks.succeeded + tasks.failed;
const hostOf = id => state.peersById.get(id)?.host ?? id;

/** Tasks a second: over the last five seconds, or for slow tasks over the last ten that ended. */
class Meter {
  samples = [];

  note(done) {
    const now = performance.now() / 1000;
    if (done < this.samples.at(-1)?.done) this.samples = []; // a retry, or a forgotten job
    if (this.samples.length > 2 && done === this.samples.at(-2).done) this.samples.pop();
    this.samples.push({now, done});
    while (this.samples.length > 2 && now - this.samples[1].now > 5 && done - this.samples[1].done >= 10) {
      this.samples.shift();
    }
  }

  get rate() {
    const [first, last] = [this.samples[0], this.samples.at(-1)];
    return last.now > first.now ? (last.done - first.done) / (last.now - first.now) : 0;
  }
}

function meter(id, done) {
  if (!state.meters.has(id)) state.meters.set(id, new Meter());
  state.meters.get(id).note(done);
}

const rateOf = job => hasEnded(job) ? 0 : state.meters.get(job.id)?.rate ?? 0;

function timeLeft(job) {
  const seconds = (job.tasks.waiting + job.tasks.running) / rateOf(job);
  return Number.isFinite(seconds) ? duration(Math.ceil(seconds)) : '–';
}

async function loadOverview() {
  const overview = await ask('overview');
  const unfinished = new Set(overview.jobs.filter(job => !hasEnded(job)).map(job => job.id));
  for (const id of state.meters.keys()) {
    if (!unfinished.has(id) && (id !== '' || unfinished.size === 0)) state.meters.delete(id);
  }
  for (const job of overview.jobs) if (unfinished.has(job.id)) meter(job.id, doneOf(job.tasks));
  if (overview.groups.some(group => group.down) !== state.overview?.groups.some(group => group.down)) {
    state.meters.delete(''); // a group that is back has not just done all its tasks
  }
  meter('', sum(overview.groups, group => doneOf(group.tasks)));
  if (state.overview) state.rates = [...state.rates.slice(-89), state.meters.get('').rate];
  state.overview = overview;
}

async function loadPeers() {
  const peers = await ask('peers');
  for (const peer of peers) state.peersById.set(peer.id, peer);
  state.peers = peers.filter(peer => !peer.left);
}

async function loadJob({id, task, from = 1, only = ''}) {
  const before = state.job?.status;
  const job = await ask('job', {id}).catch(error => {
    if (error.isRefusal) state.job = null; // it was forgotten
    throw error;
  });
  const status = job.status;
  meter(status.id, doneOf(status.tasks));
  state.job = job;

  // A page of tasks that have all ended stays as it is, until a retry.
  const isSettled = (page, key) => page?.key === key && status.tasks.failed >= before?.tasks.failed &&
    hasEnded(status) === hasEnded(before) && (page.tasks ?? [page]).every(hasEnded);
  const pageKey = `${status.id} ${from} ${only}`;
  if (!isSettled(state.tasks, pageKey) || (only && status.tasks.failed !== before.tasks.failed && !state.tasks.next)) {
    state.tasks = {...await ask('tasks', {id: status.id, task: from, only}), key: pageKey};
  }
  const taskKey = `${status.id} ${task}`;
  if (!task) state.task = null;
  else if (!isSettled(state.task, taskKey)) state.task = {...await ask('task', {id: status.id, task}), key: taskKey};
}

