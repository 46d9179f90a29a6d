import { button, samplePicker, slider } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { figure, whole } from "../format.js";
import { showIn } from "../pictures.js";
import { complain, latest } from "../server.js";
import { changes, choices, chooseSample, split, state } from "../state.js";
import { drawn, placeAt, placed, rankScale } from "./maps.js";

const NOTCHES = 200; // Of each slider.
const KEY_STEP = 0.04;
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export const title = () => "Code";
export const hint = () =>
  "Drag across the map of codes, and watch the image that the decoder makes. Then move one of the code's numbers at a time.";

export function open({ run, ask, signal }) {
  const own = choices({ place: null, moved: {} }, ["place", "moved"]);
  const marker = h("i.here", { hidden: true });
  const map = h(".map", {
    tabindex: 0,
    role: "group",
    "aria-label": "The map of codes. The arrow keys move across it.",
  });
  const [decoded, original, numbers, about] = [h(".decoded"), h(".original"), h("div"), h("div")];
  let [sliders, place] = [[], [0, 0]];

  const load = latest(async () => {
    const found = await ask("code/decode", { ...own, sample: state.sample });
    showIn(decoded, found.picture, "The decoded image");
    showIn(original, found.sample, `The ${split()} sample`);
    place = found.place;
    const [left, top] = placed(place).map((share) => `${100 * Math.max(0, Math.min(1, share))}%`);
    Object.assign(marker.style, { left, top });
    marker.hidden = false;
    sliders.forEach((each, number) => number in own.moved || each.show(found.code[number]));
  }, decoded);
  const change = (keys) => {
    Object.assign(own, keys);
    load();
  };
  const goTo = (to) =>
    change({ place: to.map((each) => Number(Math.max(-1, Math.min(1, each)).toFixed(3))), moved: {} });

  function numberSlider(number, low, high) {
    const step = (high - low) / NOTCHES || 1;
    const valueOf = (notch) => Number((low + step * notch).toPrecision(4));
    const element = slider(`z${number}`, {
      max: NOTCHES,
      format: (notch) => figure(valueOf(notch), 2),
      onInput: (notch) => change({ moved: { ...own.moved, [number]: valueOf(notch) } }),
    });
    element.show = (value) => element.set(Math.round((value - low) / step));
    element.show(own.moved[number] ?? low);
    return element;
  }

  function showMap(found) {
    const { lows, highs, size, isPlane, places } = found;
    fill(map, drawn(found, "the code"), marker);
    sliders = lows.map((low, number) => numberSlider(number, low, highs[number]));
    const some = size > lows.length && ` These are the first ${lows.length} of ${whole(size)} numbers.`;
    fill(numbers, h(".sliders", sliders), note("Each runs over the values that it has on the map.", some));
    const how = isPlane
      ? "at its code's two numbers."
      : `beside those whose codes of ${whole(size)} numbers are most like its own. Between the dots, the code is a mixture of the nearest ones'.`;
    fill(about, rankScale(found), note(`Each of ${whole(places.length)} ${split()} images is a dot, ${how}`));
    map.ariaBusy = null;
    load();
  }

  const drag = (event) => {
    const box = map.getBoundingClientRect();
    goTo(placeAt([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]));
  };
  map.onpointerdown = (event) => {
    if (event.button) return;
    map.setPointerCapture(event.pointerId);
    drag(event);
  };
  map.onpointermove = (event) => map.hasPointerCapture(event.pointerId) && drag(event);
  map.onkeydown = (event) => {
    if (!MOVES[event.key]) return;
    event.preventDefault();
    goTo((own.place ?? place).map((each, axis) => each + KEY_STEP * MOVES[event.key][axis]));
  };

  map.ariaBusy = true;
  ask("code/map_of").then(showMap, complain);
  changes.addEventListener("sample", load, { signal });
  const takeAnother = () => chooseSample({ test: ((state.sample.test ?? -1) + 1) % run.testCount });
  return h(
    ".codes",
    block("The map of codes", map, about),
    block("The decoded image", decoded),
    block(
      `Or start from a ${split()} image`,
      h(".start", original, samplePicker(signal)),
      h(
        ".buttons",
        button("Go to its code", () => change({ place: null, moved: {} })),
        button("Another", takeAnother),
      ),
    ),
    block("The code", numbers),
  );
}
