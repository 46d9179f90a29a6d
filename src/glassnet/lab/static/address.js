// The state as an address, such as #follow?run=cnn-1&sample=12&step=3, which gives the same page in any tab.

import { whole } from "./format.js";
import { chooseRun, chooseSample, memory, parsed, split, standalone, state } from "./state.js";
import { store, stored } from "./storage.js";

const PAUSE = 350; // Milliseconds between two writes. Safari allows 100 in half a minute.
const SHARED_KEYS = ["run", "sample", "cells", "drawing", "photo", "prompt"];

function sampleKeys({ test, values, strokes, photo, prompt }) {
  if (prompt !== undefined) return { prompt };
  if (photo) return { photo };
  if (strokes !== undefined) return { drawing: strokes };
  return values ? { sample: test, cells: JSON.stringify(values) } : { sample: test };
}

export function addressOf(view, sample = state.sample, texts = memory(view).texts) {
  if (standalone.has(view)) return `#${view}?${texts}`;
  return `#${view}?${new URLSearchParams([["run", state.run.name], ...Object.entries(sampleKeys(sample)), ...texts])}`;
}

// A photo is too large for an address, so the browser keeps the latest one, and the address names it.
export function keptPhoto(values) {
  const sample = { photo: Date.now().toString(36), values };
  store("photo", { ...sample, data: state.run.data });
  return sample;
}

function sampleOf(keys, notices) {
  const { hasImages, testCount, data } = state.run;
  if (keys.has("prompt") && state.run.prompt !== null) return { prompt: keys.get("prompt") };
  if (keys.has("drawing") && hasImages) return { strokes: keys.get("drawing") };
  if (keys.has("photo")) {
    const kept = keys.get("photo") === state.sample.photo ? { ...state.sample, data } : stored("photo");
    if (kept?.photo === keys.get("photo") && kept.data === data) return { photo: kept.photo, values: kept.values };
    notices.push(`This browser no longer has that photo, so this is ${testCount ? `${split()} sample 0` : "a blank"}.`);
  }
  const test = Number(keys.get("sample"));
  if (Number.isInteger(test) && test >= 0 && test < Math.max(1, testCount)) {
    const values = parsed(keys.get("cells"), null);
    return values ? { test, values } : { test };
  }
  if (testCount)
    notices.push(`The ${split()} samples are numbered from 0 to ${whole(testCount - 1)}, so this is sample 0.`);
  return { test: 0 };
}

let known; // The address as it was last read or written.
let timer;

// Takes the state from the address, and gives a notice for each part that it could not. A bare #view keeps the rest.
export function readAddress() {
  known = location.hash;
  const [view, query] = known.slice(1).split("?");
  const [keys, notices] = [new URLSearchParams(query), []];
  state.view = view;
  if (standalone.has(view) && query !== undefined) memory(view).texts = keys;
  if (!query || standalone.has(view)) return notices;
  const run = keys.has("run") ? state.lab.runs.find((each) => each.name === keys.get("run")) : state.run;
  if (!run) return [`This lab has no run called “${keys.get("run")}”, so it shows ${state.run.name}.`];
  chooseRun(run.id);
  const sample = sampleOf(keys, notices);
  if (JSON.stringify(sample) !== JSON.stringify(state.sample)) chooseSample(sample);
  SHARED_KEYS.forEach((key) => keys.delete(key));
  memory(view).texts = keys;
  return notices;
}

// It waits for the present changes, such as of the run and then the sample, to be complete.
export const writeAddress = () => queueMicrotask(write);

// Before the page is left for another, so that Back returns to its last state.
export function flushAddress() {
  clearTimeout(timer);
  timer = null;
  write();
}

function write() {
  if (timer) return;
  const address = addressOf(state.view ?? "");
  if (location.hash !== known || address === known) return; // If it differs, a link was followed and is not yet read.
  history.replaceState(null, "", address);
  known = location.hash;
  timer = setTimeout(flushAddress, PAUSE);
}
