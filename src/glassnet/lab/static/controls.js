// Labelled controls.

import { h } from "./dom.js";
import { figure, whole } from "./format.js";
import { changes, chooseSample, splitTitle, state } from "./state.js";

export const button = (text, onclick, more = {}) =>
  h("button", { type: "button", onclick, "data-key": text, ...more }, text);
export const field = (title, control) => h("label.field", h("span", title), control);

// `options` are [value, text] pairs, or plain texts. `onChange` gets the value as it was given.
export function select(options, current, onChange, more = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const onchange = (event) => onChange(pairs[event.target.selectedIndex][0]);
  return h(
    "select",
    { onchange, ...more },
    pairs.map(([value, text]) => h("option", { selected: value === current }, text)),
  );
}

// `onInput` is called all the way, and `onChange` when the thumb is let go. The element's `set` moves it.
export function slider(title, { max, value = 0, format = String, onInput, onChange, disabled }) {
  const input = h("input", { type: "range", min: 0, max, value, disabled, "aria-label": title });
  const output = h("output");
  const said = () => (output.textContent = input.ariaValueText = format(input.valueAsNumber));
  input.oninput = () => {
    said();
    onInput?.(input.valueAsNumber);
  };
  input.onchange = () => onChange?.(input.valueAsNumber);
  said();
  return Object.assign(h("label.slider", h("span", title), output, input), {
    input,
    set: (to) => {
      input.value = to;
      said();
    },
  });
}

const RATES = [-5, -4, -3, -2, -1, 0, 1]
  .flatMap((power) => [1, 2, 3, 5].map((digit) => Number(`${digit}e${power}`)))
  .concat(100);

export function rateSlider(title, rate, { onInput, onChange }) {
  const placeOf = (value) => RATES.findIndex((each) => each >= value);
  const element = slider(title, {
    max: RATES.length - 1,
    value: placeOf(rate),
    format: (place) => figure(RATES[place]),
    onInput: (place) => onInput?.(RATES[place]),
    onChange: (place) => onChange?.(RATES[place]),
  });
  const { set } = element;
  return Object.assign(element, { set: (value) => set(placeOf(value)) });
}

// The number of the sample that every view shows, which can be typed over.
export function samplePicker(signal) {
  if (!state.run.testCount) return null;
  const last = state.run.testCount - 1;
  const [input, title] = [h("input", { type: "number", min: 0, max: last, "data-key": "sample" }), h("span")];
  const show = () => {
    const { test, values, photo } = state.sample;
    input.value = test ?? "";
    input.placeholder = photo ? "a photo" : "drawn";
    title.textContent = `${splitTitle()} sample${values && !photo ? ", edited" : ""}`;
  };
  input.onchange = () =>
    input.value === "" ? show() : chooseSample({ test: Math.max(0, Math.min(last, Math.round(input.value))) });
  changes.addEventListener("sample", show, { signal });
  show();
  return h("label.field.picker", { title: `From 0 to ${whole(last)}` }, title, input);
}

// A language model's sample, which every view shows.
export function promptBox(signal) {
  const box = h("textarea", { rows: 2, maxlength: 5000, spellcheck: "false", autocapitalize: "off" });
  const show = () => {
    const text = state.sample.prompt ?? state.run.prompt;
    if (box.value !== text) box.value = text;
  };
  box.oninput = () => chooseSample({ prompt: box.value });
  changes.addEventListener("sample", show, { signal });
  show();
  return h("label.field.prompt", h("span", "Prompt"), box);
}

export function pager({ first, size }, count, onPage) {
  return (
    count > size &&
    h(
      ".pager",
      button("‹", () => onPage(first / size - 1), { disabled: !first, "aria-label": "Previous page" }),
      `${whole(first + 1)}–${whole(Math.min(count, first + size))} of ${whole(count)}`,
      button("›", () => onPage(first / size + 1), { disabled: first + size >= count, "aria-label": "Next page" }),
    )
  );
}
