import { chart, extent, legend } from "../charts.js";
import { button, field, promptBox, rateSlider, samplePicker, select } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { figure, unitScale, withUnit } from "../format.js";
import { scale, show, tile } from "../pictures.js";
import { latest } from "../server.js";
import { changes, choices, state } from "../state.js";

const MOST_BUTTONS = 30; // More steps are listed in a menu.
const SOURCES = {
  label: "the right answer",
  edited: "the label before your edits",
  guess: "the network's own guess",
  chosen: "your choice",
};

export const title = () => "Follow the numbers";
export const hint = (run) =>
  `Step on with the arrow keys, and click any outlined picture to see its numbers worked out.${run.hasClasses ? " Then change the target to another class." : run.prompt !== null ? " The loss is for the one token that comes next." : ""}`;

// In the server's equations, _{...} is a subscript.
const typeset = (symbols) => symbols.split(/_\{(.*?)\}/).map((part, number) => (number % 2 ? h("sub", part) : part));

function working(left, lines) {
  const line = (text, number) => {
    const [sum, remark] = text.split("\t");
    return [
      h("span.left", number === 0 && left),
      h(number === lines.length - 1 ? "strong" : "span", sum, remark && h("small", remark)),
    ];
  };
  return h(".working", lines.map(line));
}

export function open({ run, ask, signal }) {
  const own = choices({ step: 0, picks: {}, target: null, weights: null, lr: 0.1 }, ["target", "picks"]);
  const [route, aim, equation, panels] = [h(".route"), h(".aim"), h(".equation"), h(".panels")];
  const [byDifferences, update, curve, notices] = [h("div"), h("div"), h("div"), h("div")];
  const rate = rateSlider("Rate", own.lr, { onInput: (lr) => change({ lr }) });
  const weight = h(
    ".one-weight",
    { hidden: true },
    block("By finite differences", byDifferences),
    block("One update", rate, update),
    block("The loss, as this weight moves", curve),
  );
  let steps = 1;

  const change = (keys) => {
    Object.assign(own, keys);
    load();
  };
  const go = (step) => step >= 0 && step < steps && change({ step });

  const load = latest(
    async () => {
      const found = await ask("follow/step", { ...own, sample: state.sample });
      steps = found.steps.length;
      if (own.step >= steps) own.step = found.step;
      showRoute(found);
      showTarget(found);
      showStep(found);
      weight.hidden = !found.weight;
      if (found.weight) showWeight(found.weight);
    },
    equation,
    panels,
    weight,
  );

  function showRoute({ steps: all, step }) {
    if (all.length > MOST_BUTTONS) {
      const options = all.map(({ way, name }, number) => [number, `${number + 1} of ${all.length}, ${way}: ${name}`]);
      return fill(route, field("Step", select(options, step, go, { "data-key": "step" })));
    }
    const stop = (way) => (each, number) =>
      each.way === way &&
      button(each.name, () => go(number), {
        "data-key": `step ${number}`,
        "aria-current": number === step ? "step" : undefined,
        "aria-label": `${way}: ${each.name}`,
      });
    fill(
      route,
      h(".way", h("span.eyebrow", "Forward"), all.map(stop("forward"))),
      h(".way.back", h("span.eyebrow", "Back"), all.map(stop("back"))),
    );
  }

  function showTarget({ target, targets, targetSource, sample, notices: said }) {
    fill(
      notices,
      said.map((text) => h("p.notice", text)),
    );
    const unit = typeof target === "number" && run.outputUnits[0];
    const onchange = ({ target }) => target.value !== "" && change({ target: target.valueAsNumber / unitScale(unit) });
    const chooser = !targets.length
      ? h("input", {
          // A row of labels comes as text, and cannot be changed.
          ...(typeof target === "string"
            ? { readonly: true, value: target }
            : { type: "number", step: "any", value: Number((target * unitScale(unit)).toPrecision(7)) }),
          "data-key": "target",
          onchange,
        })
      : select(targets, target, (place) => change({ target: place, picks: {} }), { "data-key": "target" });
    fill(
      aim,
      run.hasImages && h("a", { href: "#draw", "aria-label": "Choose another image" }, tile(sample)),
      field(`${withUnit("Target", unit)}: ${SOURCES[targetSource]}`, chooser),
    );
  }

  function showStep({
    steps: all,
    step,
    inside,
    symbols,
    words,
    before = [],
    unknown,
    lines,
    code,
    panels: found,
    weight,
  }) {
    const layers =
      weight &&
      select(weight.names, weight.name, (weights) => change({ weights }), {
        "aria-label": "Layer",
        "data-key": "layer",
      });
    fill(
      equation,
      h(
        ".heading-row",
        h("h2", all[step].name, inside && `, in ${inside}`),
        layers,
        h(
          ".pager",
          button("‹ Previous", () => go(step - 1), { disabled: !step }),
          button("Next ›", () => go(step + 1), { disabled: step === steps - 1, class: "primary" }),
        ),
      ),
      h("p.symbols", typeset(symbols)),
      h("p", words),
      [...before, { unknown, lines }].map(({ unknown: [symbol, place], lines }) =>
        working([symbol, h("sub", place)], lines),
      ),
      code && h("pre", code),
    );
    const panel = ({ title, picture, key, picked }) => {
      const onPick = key && ((place) => change({ picks: { ...own.picks, [key]: place } }));
      return h(
        key ? ".stage.active" : ".stage",
        h("h3", title),
        show(picture, title, { picked, onPick }),
        scale(picture),
      );
    };
    fill(panels, found.map(panel));
  }

  function showWeight(found) {
    const { value, epsilon, loss, updated, backpropagated, finite_difference: difference } = found;
    const isClose = Math.abs(difference - backpropagated) <= 1e-4 * Math.abs(backpropagated) + 1e-9;
    fill(
      byDifferences,
      h("p.symbols", "dW ≈ (L", h("sub", "+"), " − L", h("sub", "−"), ") / 2h"),
      working("dW", [
        `≈ (${figure(found.loss_above, 12)}`,
        `− ${figure(found.loss_below, 12)}) / ${figure(2 * epsilon)}`,
        `= ${figure(difference, 7)}`,
      ]),
      note(
        `The weight is nudged up and down by h = ${figure(epsilon)}, and the whole network is run again. `,
        isClose ? "That agrees with backpropagation." : "The nudge crossed a kink, so the two differ.",
      ),
    );
    const fall = (after) => `${figure(loss, 7)} → ${figure(after, 7)}`;
    fill(
      update,
      working("W", found.update),
      h(
        "dl.cells",
        h("div", h("dt", "Loss, moving this weight"), h("dd", fall(found.loss_after))),
        found.loss_after_all !== null &&
          h("div", h("dt", "Loss, moving them all"), h("dd", fall(found.loss_after_all))),
      ),
    );
    const series = [
      { x: found.values, y: found.tangent, colour: "muted", look: "dashed" },
      { x: found.values, y: found.losses, colour: "blue" },
      { x: [value], y: [loss], colour: "blue", look: "mark" },
      { x: [updated], y: [found.loss_after], colour: "orange", look: "mark" },
    ];
    const axes = { x: { range: [found.values[0], found.values.at(-1)] }, y: { range: extent(found.losses) } };
    fill(
      curve,
      chart({ label: "The loss against this weight", ...axes, series, height: 160 }),
      legend(["now", "blue", "mark"], ["updated", "orange", "mark"], ["gradient", "muted", "dashed"]),
    );
  }

  const onKey = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isTyping = event.target.matches("textarea, input:not([type=range], [readonly])");
    if (!move || isTyping || event.shiftKey || event.altKey || event.metaKey) return;
    event.preventDefault(); // Or a menu or a slider would move too. Those have the up and down keys.
    go(own.step + move);
  };
  addEventListener("keydown", onKey, { signal });
  changes.addEventListener("sample", load, { signal });
  load();
  const members =
    run.hidden.some((layer) => !layer.isShown) &&
    note("The steps go through the ensemble's first member. The others have the same layers.");
  return [
    h(".journey", run.prompt !== null && promptBox(signal), aim, samplePicker(signal), route),
    notices,
    members,
    h(".step", equation, panels),
    weight,
  ];
}
