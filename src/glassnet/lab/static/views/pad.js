// A pad to draw on with a mouse, a pen or a finger.

import { fill, h } from "../dom.js";
import { base64 } from "../server.js";

const SIDE = 420;
const SENT = 140; // As in sample.py.

export function pad(onStroke) {
  const canvas = h("canvas", { width: SIDE, height: SIDE, role: "img", "aria-label": "Drawing pad" });
  const behind = h(".behind");
  const context = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), {
    lineWidth: SIDE / 15,
    lineCap: "round",
    strokeStyle: "white",
  });
  const small = new OffscreenCanvas(SENT, SENT).getContext("2d", { willReadFrequently: true });
  const lastPlaces = new Map(); // For each finger.

  function stroke(event) {
    const box = canvas.getBoundingClientRect();
    const place = [((event.clientX - box.left) / box.width) * SIDE, ((event.clientY - box.top) / box.height) * SIDE];
    context.beginPath();
    context.moveTo(...(lastPlaces.get(event.pointerId) ?? [place[0] + 0.01, place[1]]));
    context.lineTo(...place);
    context.stroke();
    lastPlaces.set(event.pointerId, place);
    onStroke();
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fill(behind);
    stroke(event);
  };
  canvas.onpointermove = (event) => lastPlaces.has(event.pointerId) && stroke(event);
  canvas.onpointerup = canvas.onpointercancel = (event) => lastPlaces.delete(event.pointerId);

  return {
    element: h(".pad", behind, canvas),
    // Wipes the ink, and shows this until the next stroke.
    replace(shown) {
      context.clearRect(0, 0, SIDE, SIDE);
      fill(behind, shown);
    },
    ink() {
      small.clearRect(0, 0, SENT, SENT);
      small.drawImage(canvas, 0, 0, SENT, SENT);
      const { data } = small.getImageData(0, 0, SENT, SENT);
      const alphas = new Uint8Array(SENT * SENT);
      for (let at = 0; at < alphas.length; at++) alphas[at] = data[4 * at + 3];
      return base64(alphas);
    },
  };
}
