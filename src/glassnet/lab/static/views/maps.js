// The test set as each layer sees it, flattened to two dimensions.

import { colour, pen, shadeName } from "../colours.js";
import { fill, h, note } from "../dom.js";
import { whole } from "../format.js";
import { scale } from "../pictures.js";
import { complain } from "../server.js";
import { split } from "../state.js";

const SIDE = 640;
const MOST_LAYERS = 6; // Of the hidden ones.
const REACH = 0.46;

// From a place within ±1 to shares of the map's width and height, and back.
export const placed = ([x, y]) => [0.5 + REACH * x, 0.5 - REACH * y];
export const placeAt = ([left, top]) => [(left - 0.5) / REACH, (0.5 - top) / REACH];
export const rankScale = ({ ranked }) => ranked && scale({ kind: "tiles" }, `lowest ${ranked}`, "highest");

export function drawn({ places, classes, ranks, centres = [] }, title) {
  const canvas = h("canvas", {
    width: SIDE,
    height: SIDE,
    role: "img",
    "aria-label": `Map of the ${split()} set at ${title}`,
  });
  const context = Object.assign(canvas.getContext("2d"), { globalAlpha: 0.75, lineWidth: 2 });
  const pens = Array.from({ length: 8 }, (_, number) => colour(pen(number)));
  const radius = places.length > 400 ? 4 : 8;
  places.forEach((place, number) => {
    const [x, y] = placed(place).map((share) => SIDE * share);
    context.fillStyle = context.strokeStyle = ranks ? shadeName(ranks[number]) : pens[(classes?.[number] ?? 0) % 8];
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (classes?.[number] % 16 >= 8)
      context.stroke(); // There are eight colours, and then rings.
    else context.fill();
    if (ranks) Object.assign(context, { strokeStyle: pens.at(-1), lineWidth: 1 }).stroke(); // The middle ranks are pale.
  });
  const name = (centre) => {
    const [left, top] = placed(centre.place).map((share) => `${100 * share}%`);
    return h("span", { style: { left, top, "border-color": `var(--${pen(centre.class)})` } }, centre.name);
  };
  return [canvas, centres.map(name)];
}

export function maps(run, ask) {
  const hidden = run.hidden.filter((layer) => layer.isShown);
  const stride = Math.ceil(hidden.length / MOST_LAYERS);
  const some = hidden.filter((_, at) => (hidden.length - 1 - at) % stride === 0);
  const layers = [
    { title: run.hasBackbone ? "The backbone's features" : "Input", position: -1 },
    ...some,
    { title: "Output", position: run.lastPosition },
  ];
  const [part, key] = [h("span"), h("div")];
  const frames = layers.map(() => h(".map"));
  (async () => {
    for (const [number, { title, position }] of layers.entries()) {
      const found = await ask("units/map_of", { position });
      fill(frames[number], drawn(found, title));
      fill(key, rankScale(found));
      const count = found.places.length;
      fill(part, count < run.testCount && ` These are ${whole(count)} of the ${whole(run.testCount)} samples.`);
    }
  })().catch(complain);
  return [
    note(
      `Each dot is a ${split()} sample, placed beside those that the layer finds most like it. Groups mean something, and the gaps between them very little.`,
      part,
      !run.predictsLabels && " Any labels only colour the dots: the network never saw them.",
      some.length < run.hidden.length && ` Of the ${run.hidden.length} hidden layers, ${some.length} are shown.`,
    ),
    h(
      ".maps",
      layers.map(({ title }, number) => h(".stage", h("h3", title), frames[number])),
    ),
    key,
  ];
}
