import { button, field, select } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { percent } from "../format.js";
import { bars, rows, scale, showIn, tile } from "../pictures.js";
import { base64, complain, every, latest } from "../server.js";
import { remembered, split, splitTitle, state } from "../state.js";
import { pad } from "./pad.js";

const DAY = 86_400_000;
const MOST_BYTES = 20 << 20;
const INVITATION = "Draw here, or drop a photo";

export const title = (run) => (run.hasImages ? "Draw" : "Predict");
export const hint = (run) =>
  run.hasImages
    ? `Draw ${run.hasHandwriting && run.outputs.join("") === "0123456789" ? "a 3, then slowly close it into an 8," : "something,"} and watch the answer change with every stroke.`
    : `Pick a ${split()} row, then change one cell at a time to find what moves the answer.`;

export function open({ run, ask, signal }) {
  const own = remembered("draw", { page: 0 });
  const [stages, verdict, strip, form] = [h(".stages"), h(".verdict"), h("div"), h(".row-form")];
  const drawing = pad(() => {
    hasInk = true;
    look();
  });
  let hasInk = false; // Whether the sample is what is drawn on the pad.
  let isNewSample = true;

  const look = latest(async () => {
    const [isInk, shows] = [hasInk, isNewSample];
    isNewSample = false;
    const found = await ask("draw/look", isInk ? { ink: drawing.ink() } : { sample: state.sample });
    if (isInk && hasInk) state.sample = { values: found.values };
    if (shows && !run.hasImages) showForm(found);
    if (shows && run.hasImages && !hasInk)
      drawing.replace(found.isBlank ? h("p", INVITATION) : [tile(found.input), h("p.below", INVITATION)]);
    showAnswer(found);
  });

  function take(sample) {
    [state.sample, hasInk, isNewSample] = [sample, false, true];
    look();
  }

  function showAnswer(found) {
    const input = run.hasImages ? `Input: ${found.input.shape.slice(1, 3).join("×")}` : "Input, standardised";
    [{ title: input, picture: found.input }, ...found.layers].forEach(({ title, picture }, number) => {
      const stage = stages.children[number] ?? stages.appendChild(h(".stage", h("h3", title), h("div"), h("div")));
      showIn(stage.children[1], picture, title);
      fill(stage.children[2], scale(picture));
    });
    const truth = found.label !== null && !state.sample.values && `The label is ${found.label}.`;
    const sure = found.isBlank ? "for a blank image" : found.chances && `${percent(found.confidence)} sure`;
    fill(
      verdict,
      h(
        found.isBlank ? "p.said.blank" : "p.said",
        h("strong", { "data-length": Math.min(4, found.said.length) }, found.said),
        h("span", sure ?? run.outputs[0], h("br"), truth),
      ),
      found.chances && bars(found.chances, { format: percent, most: 1, strong: found.said }),
    );
  }

  function showForm({ columns, values }) {
    const edit = (column, value) => {
      values[column] = value;
      state.sample = { ...state.sample, values };
      look();
    };
    const control = ({ words, text, isDate }, column) => {
      const value = values[column];
      if (text !== undefined) return h("input", { value: text, title: text, readOnly: true });
      if (words)
        return select(
          words.map((word, place) => [place, word || "(empty)"]),
          value,
          (place) => edit(column, place),
        );
      const unit = isDate ? DAY : 1; // A date's cell is in days, and its field in milliseconds.
      const shown = () =>
        isDate ? new Date(Math.round(value * DAY)).toISOString().slice(0, 16) : Number(value.toPrecision(7));
      return h("input", {
        type: isDate ? "datetime-local" : "number",
        step: "any",
        value: value === null ? "" : shown(),
        oninput: ({ target }) => edit(column, target.value === "" ? null : target.valueAsNumber / unit),
      });
    };
    const more = values.length > columns.length && note(`These are the first ${columns.length} columns.`);
    fill(
      form,
      columns.map((each, column) => field(each.name, control(each, column))),
      more,
    );
  }

  async function takePhoto(file) {
    if (!file) return;
    if (file.size > MOST_BYTES) throw new Error("That file is over the lab's limit of 20 MB for an upload.");
    take(await ask("draw/photo", { photo: base64(new Uint8Array(await file.arrayBuffer())) }));
  }

  const loadStrip = latest(async () => {
    const { numbers, labels, picture } = await ask("draw/samples", { page: own.page });
    const pick = (at) => take({ test: numbers[at] });
    const one = (number, at) =>
      h(
        "button.sample",
        { onclick: () => pick(at), "aria-label": `${splitTitle()} image ${number}, labelled ${labels[at]}` },
        tile(picture, at),
        h("span", labels[at]),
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
  const clear = () => {
    drawing.replace(h("p", INVITATION));
    hasInk = true;
    look();
  };
  every(300, () => ["running", "paused"].includes(state.run.state) && look(), signal); // The network is still learning.
  look();
  loadStrip();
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
      block("Inside the network", stages),
      block("The answer", verdict),
    ),
    h(
      ".block",
      h(
        ".heading-row",
        h("h2", `Or pick a ${split()} ${run.hasImages ? "image" : "row"}`),
        button("Show others", () => {
          own.page++;
          loadStrip();
        }),
      ),
      strip,
    ),
  ];
}
