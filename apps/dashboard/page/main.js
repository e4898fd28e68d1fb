// Keeping the page up to date, and what its buttons do.

const main = document.querySelector('main');
const tip = document.querySelector('#tip');

function gridView() {
  const overview = state.overview;
  return [gridFigures(overview, state.peers),
    h('div.split', {}, h('div.stack', {}, jobsCard(overview), peersCard(state.peers)),
      h('div.stack', {}, newsCard(overview), indexCard(overview)))];
}

function draw() {
  const isJob = 'id' in place();
  const cardPadding = 86;
  const view = isJob ? state.job && jobView(main.clientWidth - cardPadding) : state.overview && gridView();
  const alert = (tone, text) => text && h(`div.card.alert.${tone}`, {role: 'alert'}, text);
  patch(main, h(state.trouble ? 'main.stale' : 'main', {},
    alert('failed', state.trouble), alert('waiting', state.refusal),
    isJob && h('a', {href: '#'}, '‹ The whole grid'), view));
  patch(document.querySelector('#pulse'), h('span', {id: 'pulse', role: 'status'},
    state.trouble ? chip('failed', 'no answer') : chip('succeeded', 'live')));
  document.title = isJob && state.job ? `${state.job.status.name ?? state.job.status.id} · peergrid` : 'peergrid';
}

// One round at a time. The pause grows with what rounds take, so that a large grid is asked less; a
// single slow one is only a failover.
const rounds = {timer: 0, lastTime: 0, isBusy: false, isWanted: false, peersDue: 0};

async function refresh() {
  clearTimeout(rounds.timer);
  rounds.isWanted = rounds.isBusy;
  if (rounds.isBusy) return;
  rounds.isBusy = true;
  const began = performance.now();
  const here = place();
  try {
    if (began >= rounds.peersDue) {
      await loadPeers();
      rounds.peersDue = began + Math.max(1500, 5 * state.peers.length);
    }
    await ('id' in here ? loadJob(here) : loadOverview());
    state.trouble = '';
  } catch (error) {
    if (error.isRefusal) state.refusal = error.message;
    else state.trouble = error instanceof TypeError ? '`peergrid dashboard` does not answer.' : error.message;
  }
  rounds.isBusy = false;
  if (here.id === place().id) draw();
  else state.job = state.tasks = state.task = null;
  const isGathering = 'id' in here && state.job?.gathered < 1 && !state.trouble;
  const time = performance.now() - began;
  const pause = isGathering ? 100 : Math.min(10000, Math.max(1000, 20 * Math.min(time, rounds.lastTime)));
  rounds.lastTime = time;
  if (rounds.isWanted) refresh();
  else if (!document.hidden) rounds.timer = setTimeout(refresh, state.trouble ? 1000 : pause);
}

async function change(what) {
  Object.assign(state, {confirming: false, refusal: ''});
  try {
    await ask(what, {id: state.job.status.id}, 'POST');
  } catch (error) {
    state.refusal = error.message;
  }
  if (state.tasks) state.tasks.key = '';
  if (state.task) state.task.key = '';
  refresh();
}

const darkness = matchMedia('(prefers-color-scheme: dark)');

function applyTheme() {
  const chosen = localStorage.getItem('theme');
  document.documentElement.classList.toggle('dark', chosen ? chosen === 'dark' : darkness.matches);
}

const actions = {
  confirm() { state.confirming = true; draw(); },
  keep() { state.confirming = false; draw(); },
  cancel() { change('cancel'); },
  retry() { change('retry'); },
  theme() {
    const wantsDark = !document.documentElement.classList.contains('dark');
    if (wantsDark === darkness.matches) localStorage.removeItem('theme');
    else localStorage.setItem('theme', wantsDark ? 'dark' : 'light');
    applyTheme();
  },
};

document.addEventListener('click', event => {
  const target = event.target.closest('a, [data-action], [data-link]');
  if (target?.dataset.action) actions[target.dataset.action]();
  else if (target?.dataset.link) location.hash = target.dataset.link;
});
document.addEventListener('pointermove', event => {
  tip.textContent = event.target.closest?.('[data-tip]')?.dataset.tip ?? '';
  tip.hidden = tip.textContent === '';
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
});
document.addEventListener('submit', event => {
  event.preventDefault();
  const {job, task} = event.target.elements;
  location.hash = linkTo(job ? {id: job.value.trim()} : {id: place().id, from: task.value, task: task.value});
  event.target.reset();
});
addEventListener('hashchange', event => {
  if (new URLSearchParams(new URL(event.oldURL).hash.slice(1)).get('id') !== (place().id ?? null)) {
    state.job = state.tasks = state.task = null;
    scrollTo(0, 0);
  }
  Object.assign(state, {refusal: '', confirming: false});
  tip.hidden = true;
  refresh();
});
addEventListener('resize', draw);
document.addEventListener('visibilitychange', () => document.hidden || refresh());
darkness.addEventListener('change', applyTheme);

applyTheme();
refresh();
