// What the Train view shows of a training: its curves, and the inside of its network.

import { chart, extent, histogram, legend } from "../charts.js";
import { block, h, note, stat } from "../dom.js";
import { figure, percent, score, whole } from "../format.js";
import { scale, showIn } from "../pictures.js";
import { split, splitTitle } from "../state.js";

export function figures({ curves, step, steps, seconds, measure }) {
  return [
    stat(`${splitTitle()} ${measure.name}`, score(curves.latest_score, measure)),
    stat(`${splitTitle()} loss`, figure(curves.latest_loss)),
    stat("Step", whole(step), `of ${whole(steps)}`),
    stat("Training time", `${seconds.toFixed(1)} s`),
  ];
}

export function curves({ curves: found, step, steps, state, changes, measure }) {
  const x = { range: [0, state === "running" && step > steps / 10 ? steps : Math.max(10, step)], format: whole };
  const said = ({ lr, noise }) =>
    [lr !== undefined && `rate ${figure(lr)}`, noise !== undefined && `noise ${noise}%`].filter(Boolean).join(", ");
  const rules = changes.map((change) => ({ x: change.step, text: changes.length <= 8 && said(change) }));
  const plot = (label, name, y) => {
    const series = [
      ["batch", "blue", "thin"],
      ["test", "orange", "line"],
    ].map(([part, colour, look]) => {
      const [xs, ys] = found[`${part}_${name}`];
      return { x: xs, y: ys, colour, look };
    });
    const key = legend(...(series[0].x.length ? [["training batches", "blue"]] : []), [`${split()} set`, "orange"]);
    return h(
      ".block",
      h(".heading-row", h("h2", label), key),
      chart({ label, x, y, series, rules, width: 470, height: 190 }),
    );
  };
  // The first moments of training would squash all the rest.
  const settled = ["batch", "test"].flatMap((part) =>
    found[`${part}_score`][1].filter((_, at) => step < 200 || found[`${part}_score`][0][at] > step / 30),
  );
  const [low, high] = extent(settled);
  return [
    plot("Loss", "loss", { range: extent([...found.batch_loss[1], ...found.test_loss[1]], true), isLog: true }),
    !measure.isShare
      ? plot(measure.name, "score", { range: [low, high] })
      : plot("Accuracy", "score", {
          range: [Math.max(0, low), Math.min(1, high)],
          format: (share) => percent(share, high - low < 0.03 ? 1 : 0),
        }),
  ];
}

export function layerStatistics({ picture, units, layers }, holder) {
  const row = ({ name, shape, weights, gradients }) => [
    h("span.layer", h("b", name), h("small", shape.join("×"))),
    histogram(weights, "blue", `The weights of ${name}`),
    histogram(gradients, "orange", `The gradients of ${name}`),
  ];
  const some = picture.shape[0] < units ? `${picture.shape[0]} of its ${whole(units)} units` : "a tile for each unit";
  return [
    block(
      "The first layer's weights",
      showIn(holder, picture, "The first layer's weights", { columns: 8 }),
      h(".heading-row", note(some), h("div", scale(picture))),
    ),
    h(".spreads", h("span"), h("h2", "Weights"), h("h2", "Gradients"), layers.map(row)),
  ];
}
