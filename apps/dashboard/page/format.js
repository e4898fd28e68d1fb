// Numbers, sizes and times, as people read them.

const wholeFormat = new Intl.NumberFormat('en');
const shortFormat = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});

const whole = number => wholeFormat.format(number);
const short = number => shortFormat.format(number);
const countOf = (number, noun) => `${whole(number)} ${noun}${number === 1 ? '' : 's'}`;
const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

function bytes(size) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${+(size / 1024 ** power).toPrecision(3)}${'BKMGTP'[power]}`;
}

function duration(seconds) {
  if (seconds < 0.001) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 1) return `${+(seconds * 1000).toPrecision(3)} ms`;
  if (seconds < 59.5) return `${+seconds.toPrecision(2)} s`;
  const pair = (rounded, base, large, small) =>
    `${whole(Math.floor(rounded / base))} ${large}${rounded % base ? ` ${rounded % base} ${small}` : ''}`;
  if (seconds < 3600) return pair(Math.round(seconds), 60, 'min', 's');
  if (seconds < 86400) return pair(Math.round(seconds / 60), 60, 'h', 'min');
  return pair(Math.round(seconds / 3600), 24, 'd', 'h');
}

function ago(seconds) {
  for (const [unit, size] of [['d', 86400], ['h', 3600], ['min', 60], ['s', 1]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return 'just now';
}

/** As a terminal would leave it, without the colours. */
function plain(output) {
  // eslint-disable-next-line no-control-regex
  return output.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, '').split('\n')
    .map(line => line.split('\r').findLast(Boolean) ?? '').join('\n');
}

function pace(perSecond) {
  if (perSecond >= 1) return `${short(perSecond)}/s`;
  return perSecond * 60 >= 1 ? `${short(perSecond * 60)}/min` : `${short(perSecond * 3600)}/h`;
}

