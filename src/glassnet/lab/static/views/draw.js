import { keptPhoto } from "../address.js";
import { button, field, samplePicker, select } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { percent, unitScale, withUnit } from "../format.js";
import { answer, bars, rows, scale, showIn, tile } from "../pictures.js";
import { base64, complain, every, latest } from "../server.js";
import { changes, choices, chooseSample, shortLabel, split, splitTitle, state } from "../state.js";
import { pad } from "./pad.js";

const DAY = 86_400_000;
const MOST_BYTES = 20 << 20;
const INVITATION = "Draw here, or drop a photo";

export const isLive = true;
export const title = (run) => (run.hasImages ? "Draw" : "Predict");
export const hint = (run) =>
  run.hasBackbone || !run.testCount
    ? "Open a photo of your own, or drop one on the page, and see what the network takes it for."
    : run.hasImages
      ? `Draw ${run.hasHandwriting && run.outputs.join("") === "0123456789" ? "a 3, then slowly close it into an 8," : "something,"} and watch the answer change with every stroke.`
      : `Pick a ${split()} row, then change one cell at a time to find what moves the answer.`;

export function open({ run, ask, signal }) {
  const own = choices({ page: 0 });
  const [stages, verdict, strip, form] = [h(".stages"), h(".verdict"), h("div"), h(".row-form")];
  const drawing = pad((strokes) => edit({ strokes }));
  let shown; // The sample that the pad or the form holds.

  function edit(sample) {
    shown = sample;
    chooseSample(sample);
  }

  const look = latest(
    async () => {
      const { sample } = state;
      if (sample !== shown && sample.strokes !== undefined) {
        shown = sample;
        drawing.replace(sample.strokes, !sample.strokes && h("p", INVITATION));
      }
      const found = await ask("draw/look", { sample });
      if (sample === state.sample && sample !== shown) {
        shown = sample;
        if (run.hasImages) drawing.replace("", [tile(found.input), h("p.below", INVITATION)]);
        else showForm(found);
      }
      showAnswer(found);
    },
    stages,
    verdict,
  );

  function showAnswer(found) {
    const input = run.hasImages ? `Input: ${found.input.shape.slice(1, 3).join("×")}` : "Input, standardised";
    [{ title: input, picture: found.input }, ...found.layers].forEach(({ title, picture }, number) => {
      const stage = stages.children[number] ?? stages.appendChild(h(".stage", h("h3", title), h("div"), h("div")));
      showIn(stage.children[1], picture, title);
      fill(stage.children[2], scale(picture));
    });
    const truth = found.label !== null && `The label is ${found.label}.`;
    const sure = found.isBlank ? "for a blank image" : found.chances && `${percent(found.confidence)} sure`;
    fill(
      verdict,
      h(
        found.isBlank ? "p.said.blank" : "p.said",
        answer(found.said),
        h("span", sure ?? run.outputs[0], h("br"), truth),
      ),
      found.chances && bars(found.chances, { format: percent, most: 1, strong: found.said }),
    );
  }

  function showForm({ columns, values }) {
    const setCell = (column, value) => {
      values = values.with(column, value);
      edit({ test: state.sample.test, values });
    };
    const control = ({ words, text, isDate, unit }, column) => {
      const value = values[column];
      if (text !== undefined) return h("input", { value: text, title: text, readOnly: true });
      if (words)
        return select(
          words.map((word, place) => [place, word || "(empty)"]),
          value,
          (place) => setCell(column, place),
          { class: words.some((word) => word.length > 12) && "wide" },
        );
      const factor = isDate ? DAY : unitScale(unit); // A date's cell is in days, and its field in milliseconds.
      const written = () =>
        isDate
          ? new Date(Math.round(value * DAY)).toISOString().slice(0, 16)
          : Number((value * factor).toPrecision(12));
      return h("input", {
        type: isDate ? "datetime-local" : "number",
        step: "any",
        value: value === null ? "" : written(),
        oninput: ({ target }) => setCell(column, target.value === "" ? null : target.valueAsNumber / factor),
      });
    };
    const more = values.length > columns.length && note(`These are the first ${columns.length} columns.`);
    fill(
      form,
      columns.map((each, column) => field(withUnit(each.name, each.unit), control(each, column))),
      more,
    );
  }

  async function takePhoto(file) {
    if (!file) return;
    if (file.size > MOST_BYTES) throw new Error("That file is over the lab's limit of 20 MB for an upload.");
    const { values } = await ask("draw/photo", { photo: base64(new Uint8Array(await file.arrayBuffer())) });
    chooseSample(keptPhoto(values));
  }

  const loadStrip = latest(async () => {
    const { numbers, labels, picture } = await ask("draw/samples", { page: own.page });
    const pick = (at) => chooseSample({ test: numbers[at] });
    const one = (number, at) =>
      h(
        "button.sample",
        { onclick: () => pick(at), "aria-label": `${splitTitle()} image ${number}, labelled ${labels[at]}` },
        tile(picture, at),
        h("span", shortLabel(labels[at])),
      );
    fill(strip, run.hasImages ? h(".strip", numbers.map(one)) : rows(picture, labels, pick));
  });

  const chooser = h("input", { type: "file", accept: "image/*", hidden: true });
  chooser.onchange = () =>
    takePhoto(chooser.files[0])
      .catch(complain)
      .finally(() => (chooser.value = ""));
  if (run.hasImages) {
    const dropped = (event) => {
      event.preventDefault();
      takePhoto((event.dataTransfer ?? event.clipboardData).files[0]).catch(complain);
    };
    addEventListener("dragover", (event) => event.preventDefault(), { signal });
    addEventListener("drop", dropped, { signal });
    addEventListener("paste", dropped, { signal });
  }
  const clear = () => chooseSample({ strokes: "" });
  changes.addEventListener("sample", look, { signal });
  every(300, () => ["running", "paused"].includes(state.run.state) && look(), signal); // The network is still learning.
  look();
  if (run.testCount) loadStrip();
  return [
    h(
      ".flow",
      run.hasImages
        ? block(
            "Your image",
            drawing.element,
            h(
              ".buttons",
              button("Clear", clear),
              button("Open a photo…", () => chooser.click()),
              chooser,
            ),
          )
        : block("Your row", form),
      block(
        run.hidden.every((layer) => layer.isShown) ? "Inside the network" : "Inside the ensemble's first member",
        stages,
      ),
      block("The answer", verdict),
    ),
    run.testCount > 0 &&
      h(
        ".block",
        h(
          ".heading-row",
          h("h2", `Or pick a ${split()} ${run.hasImages ? "image" : "row"}`),
          samplePicker(signal),
          button("Show others", () => {
            own.page++;
            loadStrip();
          }),
        ),
        strip,
      ),
  ];
}
