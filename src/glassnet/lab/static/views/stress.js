import { chart, extent, legend } from "../charts.js";
import { button, select, slider } from "../controls.js";
import { fill, h, note, stat } from "../dom.js";
import { figure, percent, score, whole } from "../format.js";
import { bars, show } from "../pictures.js";
import { every, latest } from "../server.js";
import { loadRuns, remembered, split, splitTitle, state } from "../state.js";

const COLOURS = ["blue", "orange"];
const ATTACKS = [
  ["fgsm", "FGSM: one step"],
  ["pgd", "PGD: ten steps"],
];

export const title = () => "Stress";
export const hint = (run) =>
  `Turn up the noise and see which run holds out longer.${run.takesAttacks ? " Then find out whether training on noise helps against an attack." : ""}`;

export function open({ run, ask, signal }) {
  if (!run.takesNoise)
    return h("p.notice", "Noise, corruptions and attacks need pixels or a table, and this run's inputs are neither.");
  const own = remembered("stress", {
    other: null,
    noise: 0,
    corruption: "blur",
    severity: 0,
    attack: "fgsm",
    epsilon: 0,
  });
  const sides = COLOURS.map(() => ({ head: h(".heading-row"), sample: h(".stressed"), score: h("dl.headline") }));
  const curves = {};
  let isWaiting = false;

  const loadSample = latest(async () => {
    const found = await ask("stress/sample", { ...own, sample: state.sample });
    found.runs.forEach(({ picture, said, confidence, chances }, side) => {
      let remark = `${percent(confidence)} sure`;
      if (!chances) remark = `The label is ${found.label}.`;
      else if (said !== found.label) remark = `Wrong, and ${remark}`;
      fill(
        sides[side].sample,
        show(picture, "The sample as this run gets it"),
        h("div", h("p.said", h("strong", { "data-length": Math.min(4, said.length) }, said), h("span", remark))),
        chances && bars(chances, { format: percent, most: 1, strong: said }),
      );
    });
  });
  const loadScore = latest(async () => {
    const { scores, count } = await ask("stress/score", own);
    scores.forEach((value, side) =>
      fill(
        sides[side].score,
        stat(`${splitTitle()} ${run.measure.name}`, score(value, run.measure), `on ${whole(count)} samples`),
      ),
    );
  });
  const rescore = () => {
    loadSample();
    loadScore();
  };

  // A slider above the chart of all its positions.
  function control(key, title, said, { max, unit = 1, format }, chooser) {
    const plot = h(".plot");
    let found;
    const draw = () => {
      if (!found) return;
      const series = found.scores.map((y, side) => ({
        x: found.levels.map((level) => level / unit),
        y,
        colour: COLOURS[side],
        look: side ? "line" : "dashed",
      }));
      const y = !run.measure.isShare
        ? { range: extent(found.scores.flat()) }
        : { range: [0, 1], format: (share) => percent(share, 0) };
      const label = `${splitTitle()} ${run.measure.name} at each level of ${title.toLowerCase()}`;
      fill(
        plot,
        chart({
          label,
          x: { range: [0, max / unit], format },
          y,
          series,
          rules: [{ x: own[key] / unit }],
          height: 175,
        }),
      );
    };
    curves[key] = latest(async () => {
      found = await ask("stress/curve", { ...own, slider: key });
      draw();
    });
    const onInput = (level) => {
      own[key] = level;
      draw();
      rescore();
    };
    return h(
      ".block",
      h(".heading-row", h("h2", title), chooser),
      slider(said, { max, value: own[key], format: (level) => format(level / unit), onInput }),
      plot,
    );
  }
  const chooser = (key, options, along) =>
    select(
      options,
      own[key],
      (value) => {
        own[key] = value;
        rescore();
        curves[along]();
      },
      { "aria-label": `Kind of ${key}` },
    );
  const controls = [
    control("noise", "Noise", `${run.hasImages ? "Pixels" : "Cells"} replaced`, {
      max: 100,
      format: (level) => `${level}%`,
    }),
    run.corruptions.length > 0 &&
      control(
        "severity",
        "Corruption",
        "Severity",
        { max: 5, format: String },
        chooser("corruption", run.corruptions, "severity"),
      ),
    run.takesAttacks &&
      control(
        "epsilon",
        "Attack",
        "Each pixel moves by at most",
        { max: 80, unit: 255, format: (share) => figure(share, 2) },
        chooser("attack", ATTACKS, "epsilon"),
      ),
  ];

  function showAll() {
    rescore();
    Object.values(curves).forEach((load) => load());
  }

  function takeAnother() {
    state.sample = { test: ((state.sample.test ?? -1) + 1) % run.testCount };
    loadSample();
  }

  let train = false;
  const loadPair = latest(async () => {
    const pair = await ask("stress/pair", { train });
    const wasWaiting = isWaiting;
    if (!pair.others.includes(own.other)) own.other = pair.other;
    isWaiting = !own.other && ["running", "finished"].includes(pair.twin);
    if (pair.others.length) await loadRuns();
    const nameOf = (id) => state.lab.runs.find((each) => each.id === id).name;
    const how = (id) => {
      if (pair.unknown.includes(id)) return "training unknown";
      return pair.noisy.includes(id) ? "trained on noise" : "trained clean";
    };
    const kindOf = (id, side) => legend([how(id), COLOURS[side], side ? "line" : "dashed"]);
    fill(sides[0].head, h("h2", run.name), kindOf(run.id, 0));
    const others = pair.others.map((id) => [id, nameOf(id)]);
    const takeOther = (other) => {
      own.other = other;
      isWaiting = false;
      loadPair();
    };
    const chooserOf = (options) =>
      select(options, own.other, takeOther, { "aria-label": "The other run", "data-key": "other" });
    if (own.other) fill(sides[1].head, chooserOf(others), kindOf(own.other, 1));
    else showTwin(pair, others.length > 0 && !isWaiting && chooserOf([[null, "Or another run…"], ...others]));
    if (!wasWaiting || !isWaiting) showAll();
  });

  function showTwin({ twin, done, fault, noisy, unknown }, instead) {
    const how = noisy.includes(run.id) ? "without noise" : "on noise";
    const said = {
      later: "It will be trained once this run has finished.",
      offered: [
        h(
          "p",
          unknown.includes(run.id)
            ? "How this model was trained is not known. A twin gets the usual settings, so it differs in more than noise."
            : "It will take at least as long as this run did.",
        ),
        button(
          `Train a twin ${how}`,
          () => {
            train = true;
            loadPair();
          },
          { class: "primary" },
        ),
      ],
      failed: fault,
    };
    fill(sides[1].head, h("h2", `Its twin, trained ${how}`), instead);
    fill(
      sides[1].sample,
      h(
        ".waiting",
        said[twin] ?? [
          h("p", `The same network is training ${how}…`),
          h("progress", { value: done, "aria-label": "Training" }),
        ],
      ),
    );
  }

  every(400, () => isWaiting && loadPair(), signal);
  loadPair();
  const some =
    run.testCount < run.wholeTestCount
      ? ` To stay quick, it uses ${whole(run.testCount)} of the ${whole(run.wholeTestCount)} ${split()} samples.`
      : "";
  return [
    h(
      ".pair",
      sides.map((side, number) =>
        h(
          ".side",
          { style: { "--accent": `var(--${COLOURS[number]})` } },
          side.head,
          h(".both", side.sample, side.score),
        ),
      ),
    ),
    h(".dials", controls),
    h(
      ".heading-row",
      note(`Each chart shows the ${split()} ${run.measure.name} along its own slider, with any others at 0.${some}`),
      button(`Another ${split()} sample`, takeAnother),
    ),
  ];
}
