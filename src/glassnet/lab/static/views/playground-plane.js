// The Playground's pictures of the plane: maps of what the server worked out, and the points on them.

import { colour, pen, shade, shadeName } from "../colours.js";
import { h } from "../dom.js";

const FAINTEST = 20; // The opacity of a class's region on the boundary, out of 255.
const DEEPEST = 150;
const DARKEST = 0.7; // Of the diverging shades. Those beyond it would hide the points.

function pixelOf(name) {
  const [red, green, blue] = colour(name)
    .match(/\w\w/g)
    .map((pair) => parseInt(pair, 16));
  return red | (green << 8) | (blue << 16);
}

// A map has a byte for each point of a square, with 0 at 128. With `classes`, that byte is the answer's margin.
export function paintMap(canvas, { levels, classes }, isDiscrete = false) {
  const [bytes, answers] = [atob(levels), classes && atob(classes)];
  const side = Math.sqrt(bytes.length);
  const image = new ImageData(side, side);
  const [pixels, pens] = [new Uint32Array(image.data.buffer), []];
  for (let at = 0; at < bytes.length; at++) {
    const level = (bytes.charCodeAt(at) - 128) / 127;
    if (answers) {
      const answer = answers.charCodeAt(at);
      const opacity = isDiscrete ? DEEPEST : FAINTEST + (DEEPEST - FAINTEST) * level;
      pixels[at] = (pens[answer] ??= pixelOf(pen(answer))) | (opacity << 24);
    } else pixels[at] = shade(DARKEST * (isDiscrete ? Math.sign(level) : level));
  }
  if (canvas.width !== side) canvas.width = canvas.height = side;
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  return canvas;
}

// A test point has a ring of ink.
export function paintPoints(canvas, { x, y, labels, isTest, hasClasses }, radius, showsTest) {
  const [context, side, pens] = [canvas.getContext("2d"), canvas.width, []];
  const [ink, edge] = [colour("ink"), colour(hasClasses ? "paper" : "muted")];
  context.clearRect(0, 0, side, side);
  context.lineWidth = radius / 3;
  labels.forEach((label, at) => {
    if (isTest[at] && !showsTest) return;
    context.fillStyle = hasClasses ? (pens[label] ??= colour(pen(label))) : shadeName(DARKEST * label);
    context.strokeStyle = isTest[at] ? ink : edge;
    context.beginPath();
    context.arc(side * x[at], side * y[at], radius, 0, 2 * Math.PI);
    context.fill();
    if (radius > 3) context.stroke();
  });
  return canvas;
}

export const thumbnail = (points) => paintPoints(h("canvas", { width: 96, height: 96 }), points, 3, false);

// The large picture. While `isDrawing()`, `onPoint` gets the pointer's places as bytes, from the bottom left corner.
export function plane({ isDrawing, onPoint }) {
  const [map, dots] = [h("canvas"), h("canvas.dots", { width: 760, height: 760 })];
  const ticks = (name, texts) =>
    h(
      `.${name}`,
      { "aria-hidden": true },
      texts.map((text) => h("span", text)),
    );
  let [last, drawn] = [null, ""];
  const take = ({ clientX, clientY }) => {
    const box = dots.getBoundingClientRect();
    const place = [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height].map((share) => 255 * share);
    const isNew = !last?.length || Math.hypot(place[0] - last[0], place[1] - last[1]) > 7;
    if (isNew && place.every((value) => value >= 0 && value <= 255)) onPoint((last = place).map(Math.round));
  };
  dots.onpointerdown = (event) => {
    if (!isDrawing() || event.button) return;
    dots.setPointerCapture(event.pointerId);
    last = [];
    take(event);
  };
  dots.onpointermove = (event) => last && take(event);
  dots.onlostpointercapture = () => (last = null);
  const square = h(".square", { role: "img", "aria-label": "The points, over the network's answers" }, map, dots);
  const element = h(".plane", ticks("up", ["6", "x₂", "−6"]), square, ticks("across", ["−6", "x₁", "6"]));
  element.showMap = (found, isDiscrete) => {
    map.hidden = !found;
    if (found) paintMap(map, found, isDiscrete);
  };
  element.showPoints = ({ source, points }, showsTest) => {
    if (drawn !== `${source} ${showsTest}`) paintPoints(dots, points, points.x.length > 800 ? 4.5 : 6.5, showsTest);
    drawn = `${source} ${showsTest}`;
  };
  return element;
}
