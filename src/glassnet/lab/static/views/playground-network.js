// The Playground's network: a map for each unit, and a line for each weight.

import { button, field } from "../controls.js";
import { fill, h, note, svg } from "../dom.js";
import { counted, figure } from "../format.js";
import { paintMap } from "./playground-plane.js";

const FEATURES = { x1: "x₁", x2: "x₂", x1x1: "x₁²", x2x2: "x₂²", x1x2: "x₁x₂", sinx1: "sin x₁", sinx2: "sin x₂" };
const THICKEST = 7; // Pixels.
const NODE_MIDDLE = 0.36; // How far down its row that is, as in playground.css.

const signColour = (value) => `var(--${value < 0 ? "blue" : "orange"})`;

export function stepper(noun, count, least, most, onChange, text = counted(count, noun)) {
  const step = (sign, verb, to) =>
    button(sign, () => onChange(to), {
      disabled: to < least || to > most,
      "aria-label": `${verb} a ${noun}`,
      "data-key": `${verb} a ${noun}`,
    });
  return h(".stepper", step("−", "Remove", count - 1), h("span", text), step("+", "Add", count + 1));
}

// `onLook` gets the map under the pointer and its title, or nothing. `onEdit` gets a parameter, a place and a value.
export function network({ options, onFeature, onWidth, onLook, onEdit }) {
  const [diagram, editor, tip] = [h(".diagram"), h(".editor"), h(".tip", { hidden: true })];
  const features = Object.keys(options.features);
  let [shown, shape, chosen, looked] = [null, "", null, null];
  let [updates, editorUpdates] = [[], []]; // Each brings one element up to date with `shown`.

  const isOutput = (layer) => layer === shown.layers.length - 1;
  const widthOf = (layer) => (layer < 0 ? shown.inputs.length : shown.layers[layer].maps.length);
  const valueOf = (layer, kind, place) => shown.layers[layer][kind].values[place];

  // Layer −1 is the inputs. Units are numbered from 0, as in Follow the numbers.
  function nameOf(layer, unit) {
    if (layer < 0) return FEATURES[shown.inputs[unit]];
    if (!isOutput(layer)) return `unit ${unit} of layer ${layer + 1}`;
    return shown.points.hasClasses ? `the score of class ${shown.outputs[unit]}` : "the output";
  }

  function look(at) {
    looked = at;
    onLook(at?.());
  }

  function node(title, more, lookedAt, ...parts) {
    const hover = { onpointerenter: ({ pointerType }) => pointerType !== "touch" && look(lookedAt) };
    const labels = { type: "button", "aria-label": title, "data-key": title };
    return h("button.node", labels, hover, { onpointerleave: () => look(null) }, more, parts);
  }

  function inputNode(name) {
    const [map, isUsed] = [options.features[name], shown.inputs.includes(name)];
    const more = { "aria-pressed": isUsed, onclick: () => onFeature(name) };
    const title = `The input ${FEATURES[name]}`;
    return node(title, more, () => ({ map, title }), paintMap(h("canvas"), map), h("span", FEATURES[name]));
  }

  function unitNode(layer, unit) {
    const [canvas, bias, title] = [
      h("canvas"),
      h("i"),
      nameOf(layer, unit).replace(/./, (first) => first.toUpperCase()),
    ];
    const lookedAt = () => ({ map: shown.layers[layer].maps[unit], title });
    const caption = isOutput(layer) && shown.points.hasClasses && h("span", `class ${shown.outputs[unit]}`);
    const element = node(title, { onclick: () => choose([layer, unit]) }, lookedAt, canvas, bias, caption);
    updates.push(() => {
      const value = valueOf(layer, "b", unit);
      paintMap(canvas, lookedAt().map);
      Object.assign(bias.style, { background: signColour(value), scale: Math.min(1, Math.abs(value)) ** 0.5 });
      bias.title = `${shown.layers[layer].b.name}[${unit}] = ${figure(value)}`;
      element.classList.toggle("chosen", `${chosen}` === `${[layer, unit]}`);
    });
    return element;
  }

  // In the lines' own coordinates, a layer is 1 wide and a row 1 high.
  function line(layer, from, to) {
    const [place, row] = [from * widthOf(layer) + to, layer ? from : features.indexOf(shown.inputs[from])];
    const [start, end] = [row + NODE_MIDDLE, to + NODE_MIDDLE];
    const d = `M${layer + 0.5} ${start}C${layer + 1.1} ${start} ${layer + 0.9} ${end} ${layer + 1.5} ${end}`;
    const path = svg("path", { d });
    updates.push(() => {
      const value = valueOf(layer, "W", place);
      path.setAttribute("stroke-width", Math.min(THICKEST, 0.3 + 1.6 * Math.abs(value)).toFixed(1));
      path.style.stroke = signColour(value);
    });
    const onpointermove = ({ clientX, clientY }) => {
      const box = diagram.getBoundingClientRect();
      tip.textContent = `${shown.layers[layer].W.name}[${from}, ${to}] = ${figure(valueOf(layer, "W", place))}`;
      Object.assign(tip.style, { left: `${clientX - box.left}px`, top: `${clientY - box.top}px` });
      tip.hidden = false;
    };
    const onclick = () => {
      choose([layer, to]);
      editor.querySelectorAll("input")[from].select();
    };
    const events = { onpointermove, onclick, onpointerleave: () => (tip.hidden = true) };
    return svg("g", events, svg("path", { d, class: "reach" }), path);
  }

  function build() {
    updates = [];
    look(null);
    tip.hidden = true;
    const { layers } = shown;
    const range = (count) => [...Array(count).keys()];
    const rows = Math.max(features.length, ...layers.map(({ maps }) => maps.length));
    const lines = layers.map((_, layer) =>
      range(widthOf(layer - 1)).map((from) => range(widthOf(layer)).map((to) => line(layer, from, to))),
    );
    const column = (layer) => {
      const [count, noun] = [widthOf(layer), `unit in layer ${layer + 1}`];
      const onChange = (to) => onWidth(layer, to - count);
      const head = isOutput(layer)
        ? h("h3", "Output")
        : stepper(noun, count, 1, options.most.units, onChange, `${count}`);
      return h(
        ".column",
        head,
        range(count).map((unit) => unitNode(layer, unit)),
      );
    };
    diagram.style.setProperty("--rows", rows);
    diagram.classList.toggle("deep", layers.length > 3);
    fill(
      diagram,
      svg("svg", { viewBox: `0 0 ${layers.length + 1} ${rows}`, preserveAspectRatio: "none" }, lines),
      h(".column", h("h3", "Inputs"), features.map(inputNode)),
      range(layers.length).map(column),
      tip,
    );
    choose(null);
  }

  function numberField(title, layer, kind, place) {
    const most = options.most.weight;
    const input = h("input", { type: "number", step: "any", min: -most, max: most });
    input.onchange = () => {
      const value = Math.max(-most, Math.min(most, input.valueAsNumber));
      if (Number.isFinite(value)) onEdit(shown.layers[layer][kind].name, place, value);
    };
    editorUpdates.push(() => {
      if (document.activeElement !== input) input.value = Number(valueOf(layer, kind, place)?.toFixed(3));
    });
    return field(title, input);
  }

  function choose(at) {
    [chosen, editorUpdates] = [at, []];
    if (at) {
      const [layer, unit] = at;
      const weight = (_, from) =>
        numberField(`From ${layer ? `unit ${from}` : nameOf(-1, from)}`, layer, "W", from * widthOf(layer) + unit);
      const fields = [Array.from({ length: widthOf(layer - 1) }, weight), numberField("Bias", layer, "b", unit)];
      fill(editor, h("h3", `The weights of ${nameOf(layer, unit)}`), h(".fields", fields));
    } else {
      const hints = "Choose an input to switch it on or off, and a unit or a line to edit its weights.";
      fill(editor, note(`A line is a weight and a dot is a bias: blue is negative, and orange positive. ${hints}`));
    }
    refresh();
  }

  const refresh = () => [...updates, ...editorUpdates].forEach((update) => update());

  const show = (found) => {
    const next = JSON.stringify([found.inputs, found.outputs, found.layers.map(({ maps }) => maps.length)]);
    shown = found;
    if (next === shape) refresh();
    else build();
    shape = next;
    look(looked);
  };
  return Object.assign(h("div", diagram, editor), { show });
}
