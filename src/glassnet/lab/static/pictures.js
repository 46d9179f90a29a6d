// Draws what pictures.py sends: cells, tiles, samples, bars and rows.

import { shade } from "./colours.js";
import { h, note } from "./dom.js";
import { figure } from "./format.js";
import { shortLabel } from "./state.js";

const LONG_NAME = 20; // A longer one gets a line of its own.

function decoded(picture) {
  if (!picture.numbers) {
    const text = atob(picture.data);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    picture.numbers = new Float32Array(bytes.buffer);
  }
  return picture.numbers;
}

function paint(canvas, values, channels, limit) {
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let at = 0; at < values.length / channels; at++) {
    if (limit) {
      pixels[at] = shade(values[at] / limit);
      continue;
    }
    for (let each = 0; each < 3; each++) image.data[4 * at + each] = 255 * values[at * channels + (each % channels)];
    image.data[4 * at + 3] = 255;
  }
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0); // Too small to be worth a GPU.
}

// One tile of a picture. Hovering tells a number, and `onPick` gets a pixel's place in the tile.
export function tile(picture, number = 0, { picked, onPick } = {}) {
  let [, height, width, channels] = picture.shape;
  const size = height * width * channels;
  let values;
  if (picture.kind === "cells") [width, height] = [cellsAcross(size), Math.ceil(size / cellsAcross(size))];
  const isSigned = picture.kind !== "samples";
  const canvas = h("canvas", { width, height });
  const element = h(".tile", { style: { "--across": width, "--down": height } }, canvas);
  element.repaint = (next) => {
    values = decoded(next).subarray(number * size, (number + 1) * size);
    paint(canvas, values, channels, isSigned && next.limit);
  };
  element.repaint(picture);
  element.classList.toggle("ruled", picture.kind === "cells" && width <= 32);
  const placeOf = (event) => {
    const box = element.getBoundingClientRect();
    const along = (offset, length, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / length) * count)));
    return Math.min(
      size - 1,
      along(event.clientY - box.top, box.height, height) * width + along(event.clientX - box.left, box.width, width),
    );
  };
  if (isSigned)
    element.onpointermove = (event) =>
      (element.title = [picture.names?.[placeOf(event)], figure(values[placeOf(event)], 4)].filter(Boolean).join(": "));
  if (onPick) element.onclick = (event) => onPick(placeOf(event));
  if (picked >= 0)
    element.append(h(".marker", { style: { "--x": picked % width, "--y": Math.floor(picked / width) } }));
  return element;
}

const cellsAcross = (size) => Math.ceil(Math.sqrt(size));

function tiles(picture, { picked, onPick, columns }) {
  const [count, , width] = picture.shape;
  const depth = picture.depth ?? count; // A place counts its channel last.
  const one = (number) =>
    tile(picture, number, {
      picked: picked % depth === number ? Math.floor(picked / depth) : undefined,
      onPick: onPick && ((place) => onPick(place * depth + number)),
    });
  const style = { "--columns": columns ?? cellsAcross(count) };
  return h(
    width <= 8 ? ".tiles.coarse" : ".tiles",
    { style },
    Array.from({ length: count }, (_, number) => one(number)),
  );
}

// A row for each position, beside its name. Rows may have been cut short, and a place counts their whole `stride`.
function sequence(picture, { picked, onPick }) {
  const [{ rowNames, stride }, width] = [picture, picture.shape[2]];
  const shown = tile(picture, 0, {
    picked: picked % stride < width ? Math.floor(picked / stride) * width + (picked % stride) : undefined,
    onPick: onPick && ((place) => onPick(Math.floor(place / width) * stride + (place % width))),
  });
  const names = rowNames.map((name) => h("span", name));
  return h(".sequence", h(".row-names", names), shown);
}

export function bars({ values, names, places, note: part }, { picked, onPick, format = figure, most, strong } = {}) {
  const low = Math.min(0, ...values);
  const span = (most ?? Math.max(0, ...values)) - low || 1;
  const row = (value, number) => {
    const style = {
      left: `${(100 * (Math.min(0, value) - low)) / span}%`,
      width: `${(100 * Math.abs(value)) / span}%`,
    };
    const isQuiet = strong !== undefined && names[number] !== strong;
    return h(
      `.bar${places[number] === picked ? ".picked" : ""}${isQuiet ? ".quiet" : ""}`,
      { onclick: () => onPick?.(places[number]) },
      h("span.name", names[number]),
      h("span.track", h(value < 0 ? "i.negative" : "i", { style })),
      h("span.value", format(value)),
    );
  };
  return h(
    names.some((name) => name.length > LONG_NAME) ? ".bars.wordy" : ".bars",
    values.map(row),
    part && note(part),
  );
}

// An answer, in letters that get smaller as it gets longer.
export const answer = (text) =>
  h("strong", { class: text.length > LONG_NAME ? "long" : text.length > 3 && "word" }, text);

// Samples of a table. One alone is a list, and several are rows under their columns' names.
export function rows({ names, rows, note: part }, labels, onPick) {
  if (!labels)
    return h(
      "dl.cells",
      names.map((name, column) => h("div", h("dt", name), h("dd", rows[0][column] || "–"))),
      part && note(part),
    );
  const label = (number) =>
    onPick ? h("button.link", { "data-key": `row ${number}` }, shortLabel(labels[number])) : shortLabel(labels[number]);
  const row = (cells, number) =>
    h(
      "tr",
      { onclick: () => onPick?.(number) },
      h("td.label", label(number)),
      cells.map((cell) => h("td", cell)),
    );
  return h(
    ".scroll",
    h(
      onPick ? "table.choosy" : "table",
      h(
        "thead",
        h(
          "tr",
          ["label", ...names].map((name) => h("th", name)),
        ),
      ),
      h("tbody", rows.map(row)),
    ),
    part && note(part),
  );
}

// Any picture. With `onPick`, a click, or Shift and the arrow keys, choose a place in it.
export function show(picture, label, options = {}) {
  if (picture.kind === "rows") return rows(picture);
  const element = (picture.kind === "bars" ? bars : picture.rowNames ? sequence : tiles)(picture, options);
  element.role = picture.kind === "bars" || options.onPick ? "group" : "img";
  element.ariaLabel = label;
  if (!options.onPick) return element;
  const [count, height, shownWidth] = picture.shape ?? [1, picture.values.length, 1];
  const width = picture.stride ?? shownWidth;
  const depth = picture.depth ?? count;
  const down = depth * (picture.kind === "cells" ? cellsAcross(width) : width);
  const moves = { ArrowLeft: -depth, ArrowRight: depth, ArrowUp: -down, ArrowDown: down, PageUp: -1, PageDown: 1 };
  element.classList.add("pickable");
  element.tabIndex = 0;
  element.dataset.key = label;
  element.onkeydown = (event) => {
    if (!moves[event.key] || (event.key.startsWith("Arrow") && !event.shiftKey)) return;
    event.preventDefault();
    const next = (picture.places?.indexOf(options.picked) ?? options.picked) + moves[event.key];
    if (next >= 0 && next < depth * height * width) options.onPick(picture.places?.[next] ?? next);
  };
  return element;
}

// The same within `holder`. Making canvases is slow, so those of a picture that keeps its shape are painted over.
export function showIn(holder, picture, label, options) {
  const form = picture.shape && `${picture.kind} ${picture.shape}`;
  if (form && form === holder.dataset.form) holder.querySelectorAll(".tile").forEach((each) => each.repaint(picture));
  else holder.replaceChildren(show(picture, label, options));
  holder.dataset.form = form;
  return holder;
}

export function scale(picture, low = `−${figure(picture.limit, 2)}`, high = `+${figure(picture.limit, 2)}`) {
  return (
    ["cells", "tiles"].includes(picture.kind) && [h(".scale", low, h("i"), high), picture.note && note(picture.note)]
  );
}
