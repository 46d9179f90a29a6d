// The Playground's settings for the data and for the training.

import { pen } from "../colours.js";
import { button, field, select, slider } from "../controls.js";
import { fill, h } from "../dom.js";
import { figure, whole } from "../format.js";
import { thumbnail } from "./playground-plane.js";

export const DEFAULTS = {
  data: "circles",
  count: 500,
  classes: 2,
  noise: 5,
  test: 50,
  dataSeed: 0,
  added: "",
  features: "x1_x2",
  hidden: "4_2",
  activation: "tanh",
  optimizer: "sgd",
  lr: 0.03,
  batch: 10,
  penalty: "none",
  strength: 0.003,
  seed: 0,
  events: "",
  step: 0,
  pace: "epoch",
  showsTest: false,
  isDiscrete: false,
  hide: "",
};
const COUNTS = [20, 50, 100, 200, 500, 1000, 2000];
const BATCHES = [1, 2, 5, 10, 20, 30, 50, 100].map((size) => [size, `${size}`]).concat([[2500, "All"]]);
const STRENGTHS = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10].map((each) => [each, figure(each)]);
const PENALTIES = [
  ["none", "None"],
  ["l1", "L1"],
  ["l2", "L2"],
];
const ERASER = -1;
const ERASER_REACH = 9; // Of the plane's 255.

export const listOf = (text) => text.split("_").filter(Boolean);
export const widthsOf = (form) => listOf(form.hidden).map(Number);

// `restart` takes the keys that change, and trains afresh.
export function dataSettings(form, options, restart) {
  const element = h("div");
  const dial = (title, key, values, format, disabled) =>
    slider(title, {
      max: values.length - 1,
      value: Math.max(
        0,
        values.findLastIndex((value) => value <= form[key]),
      ),
      format: (place) => format(values[place]),
      onInput: (place) => restart({ [key]: values[place] }),
      disabled,
    });
  const steps = (first, last, by) => Array.from({ length: (last - first) / by + 1 }, (_, at) => first + at * by);
  const share = (value) => `${value}%`;
  const choice = ([name, points]) => {
    const take = () => {
      // Someone who clicks in four points expects all of them to be learnt.
      const test = name === "blank" ? 0 : form.data === "blank" ? DEFAULTS.test : form.test;
      restart({ data: name, added: "", test });
      show();
    };
    const more = { class: "set", "aria-pressed": name === form.data, "data-key": name };
    return button([thumbnail(points), name === "blank" ? "your own" : name], take, more);
  };
  const show = () => {
    const isBlank = form.data === "blank";
    fill(
      element,
      h(".sets", Object.entries(options.sets).map(choice)),
      dial("Points", "count", COUNTS, whole, isBlank),
      dial("Classes", "classes", steps(2, options.most.classes, 1), String, !options.sets[form.data]?.hasClasses),
      dial("Noise", "noise", steps(0, 50, 5), share, isBlank),
      dial("Held out to test", "test", steps(0, 90, 10), share),
      button("Other points", () => restart({ dataSeed: form.dataSeed + 1 }), { disabled: isBlank }),
    );
  };
  show();
  return element;
}

export function trainingSettings(form, options, restart) {
  const menu = (key, entries, more = () => ({})) =>
    select(entries, form[key], (value) => {
      restart({ [key]: value, ...more(value) });
      strength.disabled = form.penalty === "none";
    });
  const strength = Object.assign(menu("strength", STRENGTHS), { disabled: form.penalty === "none" });
  const onchange = ({ target }) => restart({ seed: (target.value = Math.max(0, Math.round(target.value))) });
  const optimizer = menu("optimizer", Object.keys(options.rates), (name) => ({ lr: options.rates[name] }));
  return {
    activation: field("Activation", menu("activation", options.activations)),
    optimizer: field("Optimizer", optimizer),
    batch: field("Batch size", menu("batch", BATCHES)),
    regularisation: [field("Regularisation", menu("penalty", PENALTIES)), field("Its strength", strength)],
    seed: field("Seed", h("input", { type: "number", min: 0, value: form.seed, onchange })),
  };
}

// A teacher's link can leave out the controls that a lesson does not need. `parts` has the elements of each.
export function hiding(form, parts) {
  const isHidden = (name) => listOf(form.hide).includes(name);
  const apply = () =>
    Object.entries(parts).forEach(([name, part]) => [part].flat().forEach((each) => (each.hidden = isHidden(name))));
  const tick = (name) => {
    const onchange = ({ target }) => {
      form.hide = Object.keys(parts)
        .filter((each) => (each === name ? target.checked : isHidden(each)))
        .join("_");
      apply();
    };
    return h("label.tick", h("input", { type: "checkbox", checked: isHidden(name), onchange }), name);
  };
  apply();
  return h("details.data", h("summary", "Hide controls for a lesson"), h(".buttons", Object.keys(parts).map(tick)));
}

// The pens and the eraser. The form holds each added point as two bytes and a class, in five hexadecimal digits.
export function drawingTools(form, options, restart) {
  const element = h(".buttons.tools");
  const added = () => form.added.match(/.{5}/g) ?? [];
  let [tool, drawnFor] = [null, ""];

  function toolButton(value, title, ...parts) {
    const take = () => {
      tool = tool === value ? null : value;
      show();
    };
    return button(parts, take, { "aria-pressed": tool === value, "aria-label": title, title, "data-key": title });
  }

  function show() {
    const hasClasses = options.sets[form.data]?.hasClasses;
    const names = hasClasses
      ? Array.from({ length: form.classes }, (_, at) => `class ${at}`)
      : ["value −1", "value +1"];
    const dot = (at) => h("i", { style: { background: `var(--${pen(at)})` } });
    if (tool >= names.length || (tool === null && form.data === "blank")) tool = 0;
    fill(
      element,
      h("span", "Add points"),
      names.map((name, at) => toolButton(at, `Add points of ${name}`, dot(at))),
      toolButton(ERASER, "Erase added points", "Erase"),
      button("Clear", () => restart({ added: "" }), { disabled: !form.added }),
    );
    element.classList.toggle("drawing", tool !== null);
  }

  function onPoint([x, y]) {
    const byte = (point, at) => parseInt(point.slice(at, at + 2), 16);
    const isFar = (point) => Math.hypot(byte(point, 0) - x, byte(point, 2) - y) > ERASER_REACH;
    const point = `${(256 * x + y).toString(16).padStart(4, "0")}${tool}`;
    const points = tool === ERASER ? added().filter(isFar) : [...added(), point].slice(-options.most.added);
    if (points.join("") !== form.added) restart({ added: points.join("") });
  }

  const refresh = () => {
    const key = `${form.data} ${form.classes} ${!form.added}`;
    if (key !== drawnFor) show();
    drawnFor = key;
  };
  return Object.assign(element, { refresh, onPoint, isDrawing: () => tool !== null });
}
