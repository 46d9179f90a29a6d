// The frame: the list of views, the choice of run, and the theme.

import { addressOf, flushAddress, readAddress, writeAddress } from "./address.js";
import { prepareShades, switchTheme } from "./colours.js";
import { fill, h } from "./dom.js";
import { ask, complain, connection, every, latest } from "./server.js";
import { changes, chooseRun, loadRuns, standalone, state } from "./state.js";

// Each has a `title` and a `hint` for a run, and `open`, which gives its elements. One that follows a training by
// itself says `isLive`, and one with its own network `isStandalone`. The server lists them, and says which
// suit each run.
const views = {};
const [main, nav, runs] = ["main", "nav", "#run"].map((selector) => document.querySelector(selector));
let life = new AbortController();
let showsData = false;

async function loadView(name) {
  const sheet = document.head.appendChild(h("link", { rel: "stylesheet", href: `views/${name}.css` }));
  const styled = new Promise((done) => (sheet.onload = sheet.onerror = done));
  [views[name]] = await Promise.all([import(`./views/${name}.js`), styled]);
  if (views[name].isStandalone) standalone.add(name);
}

function dataSummary({ dataSummary: [aim, ...lines] }) {
  const ontoggle = ({ target }) => (showsData = target.open);
  const items = lines.map((line) => h("li", line));
  return h(
    "details.data",
    { open: showsData, ontoggle },
    h("summary", `${aim} See how the data was read.`),
    h("ul", items),
  );
}

function open(notices = []) {
  life.abort();
  life = new AbortController();
  const [{ signal }, { run }] = [life, state];
  if (!run.views.includes(state.view)) state.view = run.views[0];
  const [name, view] = [state.view, views[state.view]];
  const link = (key, number) =>
    h(
      "a",
      { "data-key": key, "aria-current": key === name ? "page" : undefined },
      h("kbd", { "aria-hidden": true }, String(number + 1)),
      views[key].title(run),
    );
  prepareShades(state.lab.diverging);
  fill(nav, run.views.map(link));
  showAddresses();
  if (!view)
    return fill(main, h("p.notice", "The lab has no view for this kind of model. Its report looks inside it."));
  document.title = `${view.title(run)} · ${run.name} · glassnet lab`;
  main.className = name;
  document.getElementById("busy").textContent = run.hasBackbone
    ? "Working… Each new photo has to go through the backbone."
    : "Working… The first time, glassnet compiles for this CPU.";
  const askAbout = (path, query) => ask(path, { run: run.id, ...query }, signal);
  const isBehind = run.state === "running" && !view.isLive;
  fill(
    main,
    h(".intro", h("h1", view.title(run)), h("p.lead", view.hint(run))),
    notices.map((text) => h("p.notice", text)),
    isBehind && h("p.notice", "This network is still learning. The view catches up when it pauses or ends."),
    run.hasColumns && !view.isStandalone && dataSummary(run),
    view.open({ run, ask: askAbout, signal }),
  );
}

function showAddresses() {
  for (const link of nav.children) link.href = addressOf(link.dataset.key);
  writeAddress();
}

function showRuns() {
  const said = { running: " (training)", paused: " (paused)", failed: " (diverged)" };
  const option = (run) => h("option", { value: run.id, selected: run === state.run }, run.name, said[run.state]);
  fill(runs, state.lab.runs.map(option));
}

// A training can begin, move on or end in another tab, or while this one shows another view.
let seen;
const watchTraining = latest(async () => {
  const { id, stamp, state: now, name } = await ask("train/watch", { brief: true });
  const mark = now === "running" ? `${id} ${name}` : stamp;
  const isNew = seen !== undefined && mark !== seen;
  seen = mark ?? "";
  if (!isNew || id === null) return;
  await loadRuns();
  if (state.run.id === id && !views[state.view]?.isLive) open();
});

function listenToKeys() {
  addEventListener("keydown", (event) => {
    const name = state.run.views[event.key - 1];
    const isTyping = event.target.matches("select, textarea, input:not([type=range])");
    if (name && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
      flushAddress();
      location.hash = addressOf(name);
    }
    if (event.key === "Enter" && event.target.matches("input[type=number]")) event.target.blur();
  });
  // A menu that was used with the mouse gives the keys back to the page.
  let clicked;
  addEventListener("pointerdown", ({ target }) => (clicked = target.closest("select")));
  addEventListener("change", ({ target }) => target === clicked && target.blur(), { capture: true });
}

async function begin() {
  await loadRuns();
  await Promise.all(state.lab.views.map(loadView));
  const notices = readAddress();
  if (state.run.state === "ready" && !standalone.has(state.view)) [state.view, showsData] = ["train", true];
  showRuns();
  open(notices);
  changes.addEventListener("runs", showRuns);
  for (const name of ["runs", "sample", "choices"]) changes.addEventListener(name, showAddresses);
  changes.addEventListener("open", () => open());
  connection.addEventListener("restored", () => open());
  runs.onchange = () => {
    chooseRun(Number(runs.value));
    open();
  };
  document.getElementById("theme").onclick = () => {
    switchTheme();
    open();
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = () => open();
  addEventListener("hashchange", () => {
    life.abort(); // The old view must not answer the new sample.
    open(readAddress());
  });
  addEventListener("click", flushAddress, { capture: true });
  listenToKeys();
  watchTraining();
  every(1000, watchTraining);
}

begin().catch(complain);
