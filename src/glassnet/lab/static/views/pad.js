// A pad to draw on with a mouse, a pen or a finger. A drawing is its strokes, which the server inks.

import { fill, h } from "../dom.js";

const SIDE = 256; // As in sample.py, so that a coordinate is a byte.
const SHARPNESS = 2; // Pixels of the canvas, for each of those.
const LEAST_MOVE = 2; // Closer points would only lengthen the address.

// A stroke is the bytes x, y, x, y… in hexadecimal, and a dot comes between two strokes.
const written = (point) => point.map((byte) => byte.toString(16).padStart(2, "0")).join("");
const pointsOf = (stroke) =>
  (stroke.match(/..../g) ?? []).map((xy) => xy.match(/../g).map((each) => parseInt(each, 16)));

export function pad(onStroke) {
  const side = SHARPNESS * SIDE;
  const canvas = h("canvas", { width: side, height: side, role: "img", "aria-label": "Drawing pad" });
  const behind = h(".behind");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  Object.assign(context, { lineWidth: SIDE / 15, lineCap: "round", strokeStyle: "white" }).scale(SHARPNESS, SHARPNESS);
  const active = new Map(); // The stroke of each finger.
  let strokes = [];

  function extend(stroke, point) {
    context.beginPath();
    context.moveTo(...(stroke.at(-1) ?? [point[0] + 0.01, point[1]]));
    context.lineTo(...point);
    context.stroke();
    stroke.push(point);
  }

  function move(event) {
    const [box, stroke] = [canvas.getBoundingClientRect(), active.get(event.pointerId)];
    const byte = (share) => Math.max(0, Math.min(SIDE - 1, Math.floor(share * SIDE)));
    const [x, y] = [byte((event.clientX - box.left) / box.width), byte((event.clientY - box.top) / box.height)];
    const last = stroke.at(-1);
    if (last && Math.hypot(x - last[0], y - last[1]) < LEAST_MOVE) return;
    extend(stroke, [x, y]);
    onStroke(strokes.map((points) => points.map(written).join("")).join("."));
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fill(behind);
    strokes.push([]);
    active.set(event.pointerId, strokes.at(-1));
    move(event);
  };
  canvas.onpointermove = (event) => active.has(event.pointerId) && move(event);
  canvas.onpointerup = canvas.onpointercancel = (event) => active.delete(event.pointerId);

  return {
    element: h(".pad", behind, canvas),
    // Replaces the ink with this drawing. What is `shown` behind it goes at the next stroke.
    replace(drawing, shown) {
      context.clearRect(0, 0, SIDE, SIDE);
      strokes = [];
      for (const points of drawing.split(".").filter(Boolean).map(pointsOf)) {
        strokes.push([]);
        points.forEach((point) => extend(strokes.at(-1), point));
      }
      fill(behind, shown);
    },
  };
}
