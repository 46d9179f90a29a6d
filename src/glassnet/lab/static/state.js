// What this tab has chosen. The server keeps none of it, so two tabs do not disturb each other.

import { ask } from "./server.js";

export const state = {
  lab: null, // The runs, and the choices that the server offers.
  run: null,
  sample: { test: 0 }, // Its number in the test set, its own values, or both.
};

// What the scored samples are called. A run that has no test split shows its training samples.
export const split = () => state.run.split;
export const splitTitle = () => split()[0].toUpperCase() + split().slice(1);

export const changes = new EventTarget();

export function choose(id) {
  const { runs } = state.lab;
  const run = runs.find((each) => each.id === id) ?? runs[0];
  if (run.data !== state.run?.data) state.sample = { test: 0 };
  state.run = run;
  changes.dispatchEvent(new Event("runs"));
}

export async function loadRuns(id) {
  state.lab = await ask("runs");
  choose(id ?? state.run?.id);
}

// A view's own choices, which last while the run does.
const memories = new Map();

export function remembered(view, first) {
  const key = `${view} ${state.run.id}`;
  if (!memories.has(key)) memories.set(key, first);
  return memories.get(key);
}
