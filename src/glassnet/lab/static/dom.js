// Builds elements. Text only ever becomes text nodes, so a name can never become markup.

function build(element, parts) {
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (part.constructor !== Object) {
      element.append(part);
      continue;
    }
    for (const [key, value] of Object.entries(part)) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (key === "style") Object.entries(value).forEach(([name, to]) => element.style.setProperty(name, to));
      else if (key.startsWith("aria-") && value !== undefined) element.setAttribute(key, value);
      else if (value !== false && value !== null && value !== undefined)
        element.setAttribute(key, value === true ? "" : value);
    }
  }
  return element;
}

// h("p.muted", { title: "…" }, "text", child): each part is attributes, text, an element or a list of them.
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = build(document.createElement(tag || "div"), parts);
  element.classList.add(...classes);
  return element;
}

export const svg = (tag, ...parts) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), parts);

// Replaces the children. If one with a data-key had the keyboard's focus, its successor gets it.
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren();
  build(parent, children);
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const block = (title, ...parts) => h(".block", h("h2", title), parts);
export const note = (...parts) => h("p.note", parts);
export const stat = (title, value, ...more) =>
  h("div", h("dt", title), h("dd", value, more.length > 0 && h("small", more)));

// Makes the children of a grid one stop for Tab, and lets the arrow keys move among them.
export function roving(grid, items, current) {
  items.forEach((item, number) => (item.tabIndex = number === Math.max(0, current) ? 0 : -1));
  grid.onkeydown = (event) => {
    const across = items.filter((item) => item.offsetTop === items[0].offsetTop).length;
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!move) return;
    event.preventDefault();
    const next = items[items.indexOf(document.activeElement) + move];
    next?.focus();
    next?.click();
  };
  return grid;
}
