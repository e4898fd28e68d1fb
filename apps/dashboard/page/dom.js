'use strict';
// Building the page. Whatever comes from the grid enters it as a text node or an attribute's value,
// and never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === 'style') element.style.cssText = value;
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

/** h('div.card', {title: 'x'}, children...) */
function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(' ');
  return fill(element, attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Makes `shown` like `fresh` with few changes, so that focus, selection and scrolling stay. */
function patch(shown, fresh) {
  if (shown === fresh || shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.nodeType === Node.TEXT_NODE) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const {name, value} of fresh.attributes) {
    if (shown.getAttribute(name) !== value) fill(shown, {[name]: value}, []);
  }
  const old = [...shown.childNodes];
  const children = [...fresh.childNodes];
  children.forEach((child, i) => i < old.length ? patch(old[i], child) : shown.append(child));
  old.slice(children.length).forEach(child => child.remove());
}

function card(title, aside, ...body) {
  return h('section.card', {}, h('div.row', {}, h('h2', {}, title), h('span.dim.push', {}, aside)), body);
}

function figure(name, value, note, decoration) {
  return h('div.card.figure', {}, decoration, h('span.dim', {}, name), h('b', {}, value),
    h('span.dim', {}, note));
}

function chip(tone, text = tone) {
  return h(`span.chip.${tone}`, {}, text);
}

/** `parts` are pairs of a tone and an amount. */
function bar(parts, total, kind = 'thin') {
  return h(`div.bar.${kind}`, {}, parts.map(([tone, amount]) =>
    h(`i.${tone}`, {style: `width: ${amount > 0 ? Math.max(0.7, 100 * amount / total) : 0}%`})));
}

function table(kind, names, rows) {
  return h(`table.${kind}`, {},
    h('thead', {}, h('tr', {}, names.map(name =>
      name.startsWith('>') ? h('th.number', {}, name.slice(1)) : h('th', {}, name)))),
    h('tbody', {}, rows));
}

