// The test set as each layer sees it, flattened to two dimensions.

import { colour, pen, shadeName } from "../colours.js";
import { fill, h, note } from "../dom.js";
import { whole } from "../format.js";
import { scale } from "../pictures.js";
import { complain } from "../server.js";
import { split } from "../state.js";

const SIDE = 640;
const MOST_LAYERS = 6; // Of the hidden ones.
const placed = ([x, y]) => [0.5 + 0.46 * x, 0.5 - 0.46 * y];

function drawn({ places, classes, ranks, centres = [] }, run, title) {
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
    context.fillStyle = context.strokeStyle = ranks ? shadeName(ranks[number]) : pens[classes[number] % 8];
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (classes?.[number] % 16 >= 8)
      context.stroke(); // There are eight colours, and then rings.
    else context.fill();
    if (ranks) Object.assign(context, { strokeStyle: pens.at(-1), lineWidth: 1 }).stroke(); // The middle ranks are pale.
  });
  const name = (centre) => {
    const [left, top] = placed(centre.place).map((share) => `${100 * share}%`);
    return h(
      "span",
      { style: { left, top, "border-color": `var(--${pen(centre.class)})` } },
      run.shortClasses[centre.class],
    );
  };
  return [canvas, centres.map(name)];
}

export function maps(run, ask) {
  const hidden = run.hidden.filter((layer) => layer.isShown);
  const stride = Math.ceil(hidden.length / MOST_LAYERS);
  const some = hidden.filter((_, at) => (hidden.length - 1 - at) % stride === 0);
  const layers = [{ title: "Input", position: -1 }, ...some, { title: "Output", position: run.lastPosition }];
  const part = h("span");
  const frames = layers.map(() => h(".map"));
  (async () => {
    for (const [number, { title, position }] of layers.entries()) {
      const found = await ask("units/map_of", { position });
      fill(frames[number], drawn(found, run, title));
      const count = found.places.length;
      fill(part, count < run.testCount && ` These are ${whole(count)} of the ${whole(run.testCount)} samples.`);
    }
  })().catch(complain);
  return [
    note(
      `Each dot is a ${split()} sample, placed beside those that the layer finds most like it. Groups mean something, and the gaps between them very little.`,
      part,
      some.length < run.hidden.length && ` Of the ${run.hidden.length} hidden layers, ${some.length} are shown.`,
    ),
    h(
      ".maps",
      layers.map(({ title }, number) => h(".stage", h("h3", title), frames[number])),
    ),
    !run.hasClasses && scale({ kind: "tiles" }, `lowest true ${run.outputs[0]}`, "highest"),
  ];
}
