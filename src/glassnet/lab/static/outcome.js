// How a model did on the test set: its score, and a confusion matrix, its answers against the truth, or each output's score.

import { chart, extent } from "./charts.js";
import { h, note, roving, stat } from "./dom.js";
import { score, unitScale, whole, withUnit } from "./format.js";
import { show } from "./pictures.js";
import { latest } from "./server.js";
import { split, splitTitle } from "./state.js";

const SETTLED = 500; // Milliseconds after a slider's last move.

// Only a score on all the samples is called the test score.
export function scoreStat({ measure, testCount }, value, count, ...more) {
  const title =
    count === testCount
      ? `${splitTitle()} ${measure.name}`
      : `On ${whole(count)} of the ${whole(testCount)} ${split()} samples, ${measure.name}`;
  return stat(title, score(value, measure), ...more);
}

// Gives a function that shows a view's score. A large test set is scored in part at once, and then whole.
export function scorer(run, ask, view, query, show, ...outputs) {
  let timer;
  const loadWhole = latest(async () => {
    const asked = JSON.stringify(query());
    const found = await ask(`${view}/whole_score`, query());
    if (asked === JSON.stringify(query())) show(found);
  });
  return latest(
    async () => {
      clearTimeout(timer);
      show(await ask(`${view}/score`, query()));
      if (run.subsetCount < run.testCount) timer = setTimeout(loadWhole, SETTLED);
    },
    ...outputs,
  );
}

function matrix({ names, shortNames, places, counts }, run, { picked, onPick }) {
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
  const heading = (at, way) => h(`span.heading.${way}`, { title: names[at] }, shortNames[at]);
  const grid = h(
    names.length > 5 && names.some((name) => name.length > 3) ? ".matrix.wordy" : ".matrix",
    { style: { "--size": names.length } },
    h("span"),
    names.map((_, at) => heading(at, "above")),
    cells.map((row, at) => [heading(at, "beside"), row]),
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

function scatter(found, { outputUnits: [unit] }) {
  const [truths, predicted] = [found.true, found.predicted].map((all) => all.map((each) => each * unitScale(unit)));
  const range = extent([...truths, ...predicted]);
  const series = [
    { x: range, y: range, colour: "muted", look: "dashed" },
    { x: truths, y: predicted, colour: "orange", look: "dots" },
  ];
  const label = `Each ${split()} sample's answer against its true value`;
  return [
    chart({ label, x: { range, title: withUnit("true value", unit) }, y: { range }, series, width: 380, height: 330 }),
    note(`${label}. On the line, they agree. `, found.note),
  ];
}

function outputs({ picture }, { measure }) {
  const label = `Each output's ${split()} ${measure.name}`;
  return [show(picture, label, { format: (value) => score(value, measure) }), note(`${label}.`)];
}

function images({ picture }) {
  const label = "Some images, each above what the network makes of it";
  return [show(picture, label, { columns: picture.shape[0] / 2 }), note(`${label}.`)];
}

const KINDS = { matrix, dots: scatter, outputs, images, none: () => null };

export const outcome = (found, run, options = {}) => KINDS[found.kind](found, run, options);
