// What this tab has chosen. The server keeps none of it, so two tabs do not disturb each other.

import { ask, expectLaunch } from "./server.js";

export const state = {
  lab: null, // The runs, and the choices that the server offers.
  run: null,
  view: null, // Its name.
  sample: { test: 0 }, // One of { test }, { test, values } for an edited row, { strokes }, { photo, values }, { prompt }.
};

// What the scored samples are called. A run that has no test split shows its training samples.
export const split = () => state.run.split;
export const splitTitle = () => split()[0].toUpperCase() + split().slice(1);

export const shortLabel = (label) => state.run.shortClasses[state.run.classes.indexOf(label)] ?? label;

// Its events are "runs", "sample" and "choices", after those change, and "open", which draws the view afresh.
export const changes = new EventTarget();
export const announce = (name) => changes.dispatchEvent(new Event(name));

export function chooseRun(id) {
  const { runs } = state.lab;
  const [before, run] = [state.run, runs.find((each) => each.id === id) ?? runs[0]];
  state.run = run;
  if (run.data !== before?.data) state.sample = { test: 0 };
  announce("runs");
}

export async function loadRuns(id) {
  state.lab = await ask("runs");
  expectLaunch(state.lab.launch);
  chooseRun(id ?? state.run?.id);
}

export function chooseSample(sample) {
  state.sample = sample;
  for (const { texts, ofSample } of memories.values()) ofSample.forEach((key) => texts.delete(key));
  announce("sample");
}

// For each view and run, the choices that are not the defaults, as the address writes them.
const memories = new Map();

// The views that have a network of their own, so that their choices belong to no run or sample.
export const standalone = new Set();

export function memory(view) {
  const key = standalone.has(view) ? view : `${view} ${state.run.id}`;
  if (!memories.has(key)) memories.set(key, { texts: new URLSearchParams(), ofSample: [] });
  return memories.get(key);
}

export function parsed(text, otherwise) {
  try {
    return JSON.parse(text) ?? otherwise;
  } catch {
    return otherwise;
  }
}

// The open view's own choices. Whatever is assigned to them goes into the address, so replace a list rather than
// changing it. The keys in `ofSample` go back to their defaults when another sample is chosen.
export function choices(defaults, ofSample = []) {
  const { texts } = Object.assign(memory(state.view), { ofSample });
  const isText = (key) => typeof defaults[key] === "string";
  const get = (_, key) => {
    if (!texts.has(key)) return defaults[key];
    const value = isText(key) ? texts.get(key) : parsed(texts.get(key), defaults[key]);
    return defaults[key] === null || typeof value === typeof defaults[key] ? value : defaults[key];
  };
  const set = (_, key, value) => {
    if (JSON.stringify(value) === JSON.stringify(defaults[key])) texts.delete(key);
    else texts.set(key, isText(key) ? value : JSON.stringify(value));
    announce("choices");
    return true;
  };
  return new Proxy(defaults, { get, set });
}
