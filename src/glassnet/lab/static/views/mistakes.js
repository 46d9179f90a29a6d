import { addressOf } from "../address.js";
import { chart, extent } from "../charts.js";
import { pager, slider } from "../controls.js";
import { block, fill, h, note, stat } from "../dom.js";
import { counted, figure, percent, whole } from "../format.js";
import { outcome, scoreStat } from "../outcome.js";
import { scale, show } from "../pictures.js";
import { complain, latest } from "../server.js";
import { choices, split, splitTitle } from "../state.js";
import { doubts } from "./doubts.js";

export const title = () => "Mistakes";
export const hint = (run) =>
  !run.hasClasses
    ? "Look at the worst answers, and at which inputs pushed each of them up or down."
    : "Click a cell of the matrix to see why it went wrong. Then raise the threshold, so that the network answers only when it is sure.";

// Confidences crowd towards 1, where they need more digits.
function confidence(share) {
  if (share > 0.9999) return percent(share, 5);
  if (share > 0.99) return percent(share, 3);
  return percent(share, share > 0.85 ? 2 : 1);
}

export function open({ run, ask, signal }) {
  const own = choices({ cell: null, page: 0, level: 0, doubted: 0 });
  const [matrix, cases, threshold, columns] = [h("div"), h(".block"), h(".threshold"), h("div")];
  let curve;
  let commonest;
  const cell = () => own.cell ?? commonest ?? [];
  const least = () => (own.level && curve ? curve.thresholds[own.level] : 0);

  const loadOverview = latest(
    async () => {
      const found = await ask("mistakes/overview", { threshold: least() });
      commonest = found.commonest;
      const onPick = (cell) => {
        Object.assign(own, { cell, page: 0 });
        loadOverview();
      };
      const others = run.hasClasses ? [] : Object.entries(found.otherScores);
      const scores = h(
        "dl.headline",
        scoreStat(run, found.score, found.count, `on all ${whole(found.count)}`),
        others.map(([name, text]) => stat(`${splitTitle()} ${name}`, text)),
      );
      fill(matrix, scores, outcome(found, run, { picked: cell(), onPick }));
      if (found.curve && !curve) showThreshold(found);
      loadCases();
    },
    matrix,
    cases,
  );

  function showThreshold(found) {
    curve = found.curve;
    const [figures, plot] = [h("dl.headline"), h("div")];
    const shares = curve.answered.map((count) => count / found.count);
    const [low, high] = extent(curve.accuracy);
    const draw = () => {
      const [share, accuracy] = [shares[own.level], curve.accuracy[own.level]];
      const series = [
        { x: shares, y: curve.accuracy, colour: "orange" },
        { x: [share], y: [accuracy], colour: "orange", look: "mark" },
      ];
      const axes = {
        x: { range: [0, 1], format: (x) => percent(x, 0), title: "share answered" },
        y: { range: [low, Math.min(1, high)], format: (y) => `${figure(100 * y, 4)}%` },
      };
      fill(
        figures,
        stat("Right, of those answered", percent(accuracy, 2)),
        stat("Answered", whole(curve.answered[own.level]), percent(share)),
      );
      fill(plot, chart({ label: "Accuracy against the share answered", ...axes, series, height: 160 }));
    };
    const onInput = (level) => {
      Object.assign(own, { level, page: 0 });
      draw();
      loadOverview();
    };
    own.level = Math.min(own.level, shares.length - 1);
    const format = (level) => (level ? confidence(curve.thresholds[level]) : "0%");
    const ceiling =
      found.ceiling &&
      note(`This run was trained with label smoothing, so its confidence tops out near ${percent(found.ceiling, 0)}.`);
    fill(
      threshold,
      h(
        "div",
        slider("Answer only with a confidence of at least", {
          max: shares.length - 1,
          value: own.level,
          format,
          onInput,
        }),
        figures,
        ceiling,
      ),
      plot,
    );
    draw();
    if (own.level) loadOverview();
  }

  const loadCases = latest(async () => {
    const [truth, predicted] = cell();
    const found = await ask("mistakes/cases", { true: truth, predicted, page: own.page, threshold: least() });
    const heading = !run.hasClasses
      ? "The worst answers"
      : `${counted(found.count, "sample")} labelled ${run.classes[truth]} and taken for ${run.classes[predicted]}`;
    const from = run.hasImages ? "a blank image in the colour of its border" : "an average row";
    fill(
      cases,
      h(
        ".heading-row",
        h("h2", heading),
        pager(found, found.count, (page) => {
          own.page = page;
          loadCases();
        }),
      ),
      found.count
        ? h(
            found.cases[0]?.looked ? ".cases.photos" : run.hasImages ? ".cases" : ".cases.tabular",
            found.cases.map(showCase),
          )
        : note("There are none", own.level > 0 && " at this threshold", "."),
      found.cases[0]?.looked &&
        note(`Beside each photo, the light falls where the network looked, by ${found.cases[0].method}.`),
      found.cases[0]?.reasons.length > 0 && [
        scale(
          { kind: "tiles" },
          run.hasClasses ? "spoke against" : "pushed it down",
          run.hasClasses ? "spoke for" : "pushed it up",
        ),
        note(
          `These are integrated gradients. As a check, each sum should come to the change in the ${run.hasClasses ? "class's score" : "output"} from ${from} to this one.`,
        ),
      ],
    );
  }, cases);

  function showCase(found) {
    const reason = ({ name, picture, total, change }) =>
      h(
        "figure",
        show(picture, `What spoke for and against ${name}`),
        h(
          "figcaption",
          h("b", `Why ${run.hasClasses || run.outputs.length > 1 ? name : "this answer"}?`),
          ` sum ${figure(total)}`,
          h("br"),
          `change ${figure(change)}`,
        ),
      );
    const said = run.hasClasses
      ? `${confidence(found.confidence)} sure`
      : `${found.predicted}, but truly ${found.true}`;
    const follow = h(
      "a",
      { href: addressOf("follow", { test: found.number }, []) },
      `Follow sample ${whole(found.number)}`,
    );
    return h(
      ".case",
      h(
        "figure",
        show(found.picture, `${splitTitle()} sample ${found.number}`),
        h("figcaption", h("b", said), h("br"), follow),
      ),
      found.looked && h("figure", show(found.looked, "Where the network looked")),
      found.reasons.map(reason),
    );
  }

  loadOverview();
  if (run.hasColumns) {
    const format = run.measure.isShare ? percent : figure;
    ask("mistakes/columns").then(
      ({ picture, rows }) =>
        fill(
          columns,
          show(picture, "Each column's importance", { format }),
          note(`How far the score on ${whole(rows)} ${split()} rows falls when a column is shuffled.`),
        ),
      complain,
    );
  }
  const importance = run.hasColumns && block("What it relies on", columns);
  const review = h(
    ".review",
    h("div", block(run.hasClasses ? "Confusion" : "Answers and truth", matrix), importance),
    h("div", run.hasClasses && block("When to answer", threshold), cases),
  );
  return [review, run.canTrain && doubts(run, ask, signal, own)];
}
