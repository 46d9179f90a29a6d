// How a model did on the test set: a confusion matrix, its answers against the truth, or each output's score.

import { chart, extent } from "./charts.js";
import { h, note, roving } from "./dom.js";
import { score, whole } from "./format.js";
import { show } from "./pictures.js";
import { split } from "./state.js";

function matrix({ names, places, counts }, run, { picked, onPick }) {
  const mostWrong = Math.max(4, ...counts.flatMap((row, at) => row.filter((_, column) => column !== at)));
  const mostRight = Math.max(1, ...counts.map((row, at) => row[at]));
  const cell = (count, row, column) => {
    const pair = [places[row], places[column]];
    const said = `${whole(count)} of ${names[row]} taken for ${names[column]}`;
    const strength = row === column ? (0.3 * count) / mostRight : 0.6 * Math.sqrt(count / mostWrong);
    const choosing = onPick && {
      onclick: () => onPick(pair),
      "data-key": `cell ${pair}`,
      "aria-label": said,
      "aria-pressed": `${pair}` === `${picked}`,
    };
    return h(
      `${onPick ? "button" : "span"}.cell.${row === column ? "right" : "wrong"}`,
      { title: said, style: { "--strength": `${100 * strength}%` } },
      choosing,
      count ? String(count) : "",
    );
  };
  const cells = counts.map((row, at) => row.map((count, column) => cell(count, at, column)));
  const heading = (name, way) => h(`span.heading.${way}`, { title: name }, name);
  const grid = h(
    names.length > 5 && names.some((name) => name.length > 3) ? ".matrix.wordy" : ".matrix",
    { style: { "--size": names.length } },
    h("span"),
    names.map((name) => heading(name, "above")),
    cells.map((row, at) => [heading(names[at], "beside"), row]),
  );
  if (onPick)
    roving(
      grid,
      cells.flat(),
      cells.flat().findIndex((each) => each.ariaPressed === "true"),
    );
  const some = names.length < run.classes.length ? ` These are the ${names.length} most confused classes.` : "";
  return [grid, note(`Rows are the truth, and columns the answer.${some}`)];
}

function scatter({ true: truths, predicted }) {
  const range = extent([...truths, ...predicted]);
  const series = [
    { x: range, y: range, colour: "muted", look: "dashed" },
    { x: truths, y: predicted, colour: "orange", look: "dots" },
  ];
  const label = `Each ${split()} sample's answer against its true value`;
  return [
    chart({ label, x: { range, title: "true value" }, y: { range }, series, width: 380, height: 330 }),
    note(`${label}. On the line, they agree.`),
  ];
}

function outputs({ picture }, { measure, outputs: names }) {
  const label = `Each output's ${split()} ${measure.name}`;
  const some = picture.names.length < names.length ? `, for the first ${picture.names.length}` : "";
  return [show(picture, label, { format: (value) => score(value, measure) }), note(`${label}${some}.`)];
}

const KINDS = { matrix, dots: scatter, outputs, none: () => null };

export const outcome = (found, run, options = {}) => KINDS[found.kind](found, run, options);
