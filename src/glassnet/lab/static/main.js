// The frame: the list of views, the choice of run, and the theme.

import { prepareShades, switchTheme } from "./colours.js";
import { fill, h } from "./dom.js";
import { ask, complain, every, latest } from "./server.js";
import { changes, choose, loadRuns, state } from "./state.js";
import * as draw from "./views/draw.js";
import * as follow from "./views/follow.js";
import * as mistakes from "./views/mistakes.js";
import * as stress from "./views/stress.js";
import * as train from "./views/train.js";
import * as units from "./views/units.js";

// Each has a `title` and a `hint` for a run, and `open`, which gives its elements.
const VIEWS = { draw, follow, units, stress, mistakes, train };
const LIVE_VIEWS = ["draw", "train"]; // These follow a training by themselves.
const [main, nav, runs] = ["main", "nav", "#run"].map((selector) => document.querySelector(selector));
const offered = () => Object.entries(VIEWS).filter(([key]) => state.run.views.includes(key)); // The run's task decides.
const current = () => (state.run.views.includes(location.hash.slice(1)) ? location.hash.slice(1) : state.run.views[0]);
let life = new AbortController();

function open() {
  life.abort();
  life = new AbortController();
  const { signal } = life;
  const [name, { run }] = [current(), state];
  const link = ([key, view], number) =>
    h(
      "a",
      { href: `#${key}`, "data-key": key, "aria-current": key === name ? "page" : undefined },
      h("kbd", { "aria-hidden": true }, String(number + 1)),
      view.title(run),
    );
  prepareShades(state.lab.diverging);
  fill(nav, offered().map(link));
  if (!name) return fill(main, h("p.notice", "The lab has no view for this kind of model. Its report looks inside it."));
  document.title = `${VIEWS[name].title(run)} · glassnet lab`;
  main.className = name;
  const askAbout = (path, query) => ask(path, { run: state.run.id, ...query }, signal);
  const isBehind = run.state === "running" && !LIVE_VIEWS.includes(name);
  fill(
    main,
    h(".intro", h("h1", VIEWS[name].title(run)), h("p.lead", VIEWS[name].hint(run))),
    isBehind && h("p.notice", "This network is still learning. The view catches up when it pauses or ends."),
    VIEWS[name].open({ run, ask: askAbout, signal }),
  );
}

changes.addEventListener("runs", () => {
  const said = { running: " (training)", paused: " (paused)", failed: " (diverged)" };
  fill(
    runs,
    state.lab.runs.map((run) =>
      h("option", { value: run.id, selected: run === state.run }, run.name + (said[run.state] ?? "")),
    ),
  );
});

// A training can begin, move on or end in another tab, or while this one shows another view.
let seen;
const notice = latest(async () => {
  const { id, stamp, state: now, name } = await ask("train/watch", { brief: true });
  const mark = now === "running" ? `${id} ${name}` : stamp;
  const isNew = seen !== undefined && mark !== seen;
  seen = mark ?? "";
  if (!isNew || id === null) return;
  await loadRuns();
  if (state.run.id === id && !LIVE_VIEWS.includes(current())) open();
});

async function begin() {
  await loadRuns();
  if (state.run.state === "ready") history.replaceState(null, "", "#train");
  open();
  runs.onchange = () => {
    choose(Number(runs.value));
    open();
  };
  document.getElementById("theme").onclick = () => {
    switchTheme();
    open();
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = open;
  addEventListener("hashchange", open);
  addEventListener("keydown", (event) => {
    const name = offered()[event.key - 1]?.[0];
    const isTyping = event.target.matches("select, input:not([type=range])");
    if (name && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) location.hash = name;
  });
  notice();
  every(1000, notice);
}

begin().catch(complain);
