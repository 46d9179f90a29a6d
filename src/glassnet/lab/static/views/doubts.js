// The training samples whose labels `glassnet audit` doubts most.

import { button, pager } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { percent } from "../format.js";
import { rows, tile } from "../pictures.js";
import { every, latest } from "../server.js";
import { shortLabel } from "../state.js";

export function doubts(run, ask, signal, own) {
  const holder = h(".doubts");
  let [start, isRunning] = [false, false];

  const load = latest(async () => {
    const asked = { start, page: own.doubted };
    start = false;
    const found = await ask("mistakes/doubts", asked);
    isRunning = found.state === "running";
    fill(holder, { offered, running, finished }[found.state](found));
  }, holder);

  const begin = () => {
    start = true;
    load();
  };
  const offered = ({ fault }) => [
    fault && h("p.notice", fault),
    h(
      "p",
      "Some mistakes are in the data. An audit trains new networks, so that one which never saw a training sample can judge its label.",
    ),
    button("Audit the training labels", begin),
  ];
  const running = ({ done }) => [
    h("p", "The audit's networks are training. You can go on meanwhile."),
    h("progress", { value: done, "aria-label": "Audit" }),
  ];

  function finished(found) {
    const { picture, names, given, likely, confidences } = found;
    const verdict = (at) => `${shortLabel(likely[at])}${confidences ? `, ${percent(confidences[at], 0)}` : ""}`;
    const image = (name, at) =>
      h(
        "figure",
        tile(picture, at),
        h(
          "figcaption",
          h("b", `Labelled ${shortLabel(given[at])}`),
          h("span", `likely ${verdict(at)}`),
          h("span", name),
        ),
      );
    const table = () => {
      const cells = picture.rows.map((row, at) => [verdict(at), names[at], ...row]);
      return rows({ ...picture, names: ["likely", "where", ...picture.names], rows: cells }, given);
    };
    const turn = (page) => {
      own.doubted = page;
      load();
    };
    return [
      h(
        ".heading-row",
        note("The most doubtful come first. ", found.summary.join(" ")),
        pager(found, found.count, turn),
      ),
      run.hasImages ? h(".suspects", names.map(image)) : table(),
    ];
  }

  every(700, () => isRunning && load(), signal);
  load();
  return block("Doubtful labels", holder);
}
