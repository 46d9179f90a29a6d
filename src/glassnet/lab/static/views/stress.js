import { chart, extent, legend } from "../charts.js";
import { button, samplePicker, select, slider } from "../controls.js";
import { fill, h, note } from "../dom.js";
import { figure, percent, whole } from "../format.js";
import { scorer, scoreStat } from "../outcome.js";
import { answer, bars, show } from "../pictures.js";
import { every, latest } from "../server.js";
import { changes, choices, chooseSample, loadRuns, split, splitTitle, state } from "../state.js";

const COLOURS = ["blue", "orange"];
const ATTACKS = [
  ["fgsm", "FGSM: one step"],
  ["pgd", "PGD: ten steps"],
];

export const title = () => "Stress";
export const hint = (run) =>
  !run.canTrain
    ? "Damage the image, or attack it, and see how little it takes to change the answer."
    : `Turn up the noise and see which run holds out longer.${run.takesAttacks ? " Then find out whether training on noise helps against an attack." : ""}`;

export function open({ run, ask, signal }) {
  const own = choices({ other: "", noise: 0, corruption: "blur", severity: 0, attack: "fgsm", epsilon: 0 });
  const sides = COLOURS.map(() => ({ head: h(".heading-row"), sample: h(".stressed"), score: h("dl.headline") }));
  const curves = {};
  const caveat = h("div");
  let isWaiting = false;
  let other = null; // The number of the run on the right.
  const query = () => ({ ...own, other });

  const loadSample = latest(
    async () => {
      const { runs, label } = await ask("stress/sample", { ...query(), sample: state.sample });
      runs.forEach(({ picture, said, saidBefore, confidence, chances }, side) => {
        const sure = chances && `${label !== null && said !== label ? "Wrong, and " : ""}${percent(confidence)} sure`;
        const truth = label === null ? `Undamaged, its answer is ${saidBefore}.` : `The label is ${label}.`;
        fill(
          sides[side].sample,
          show(picture, "The sample as this run gets it"),
          h("div", h("p.said", answer(said), sure && h("span", sure), h("span", truth))),
          chances && bars(chances, { format: percent, most: 1, strong: said }),
        );
      });
    },
    ...sides.map((side) => side.sample),
  );
  const showScores = ({ scores, count }) =>
    sides.forEach((side, at) => fill(side.score, at < scores.length && scoreStat(run, scores[at], count)));
  const loadScore = scorer(run, ask, "stress", query, showScores, ...sides.map((side) => side.score));
  const isScoredLive = run.testCount > 0 && !run.isSlow;
  const loadWholeScore = latest(
    async () => {
      const asked = JSON.stringify(query());
      const found = await ask("stress/whole_score", query());
      if (asked === JSON.stringify(query())) showScores(found);
    },
    ...sides.map((side) => side.score),
  );
  const rescore = () => {
    loadSample();
    if (isScoredLive) loadScore();
    else showScores({ scores: [] });
  };

  // A slider above the chart of all its positions. It has `unit` steps for a level of 1.
  function control(key, title, said, { max, unit = 1, format }, chooser) {
    const plot = h(".plot", { hidden: !isScoredLive });
    let found;
    const draw = () => {
      if (!found) return;
      const series = found.scores.map((y, side) => ({
        x: found.levels,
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
          rules: [{ x: own[key] }],
          height: 175,
        }),
      );
    };
    curves[key] = latest(async () => {
      if (!isScoredLive) return;
      found = await ask("stress/curve", { ...query(), slider: key });
      draw();
    }, plot);
    const onInput = (level) => {
      own[key] = level / unit;
      draw();
      rescore();
    };
    return h(
      ".block",
      h(".heading-row", h("h2", title), chooser),
      slider(said, { max, value: Math.round(own[key] * unit), format: (level) => format(level / unit), onInput }),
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
        { max: 60, unit: 200, format: figure },
        chooser("attack", ATTACKS, "epsilon"),
      ),
  ];

  function showAll() {
    rescore();
    Object.values(curves).forEach((load) => load());
  }

  const takeAnother = () => chooseSample({ test: ((state.sample.test ?? -1) + 1) % run.testCount });

  let train = false;
  const loadPair = latest(async () => {
    const pair = await ask("stress/pair", { train, chosen: own.other });
    const wasWaiting = isWaiting;
    if (pair.others.length) await loadRuns();
    const names = new Map(state.lab.runs.map(({ id, name }) => [id, name]));
    other = pair.others.find((id) => names.get(id) === own.other) ?? pair.other;
    isWaiting = !other && ["running", "finished"].includes(pair.twin);
    const kindOf = (id, side) => legend([pair.how[id], COLOURS[side], side ? "line" : "dashed"]);
    fill(sides[0].head, h("h2", run.name), kindOf(run.id, 0));
    const takeOther = (id) => {
      own.other = names.get(id) ?? "";
      isWaiting = false;
      loadPair();
    };
    const twin = pair.other ? [] : [[null, `Its twin, trained ${pair.twinHow}`]];
    const options = [...twin, ...pair.others.map((id) => [id, names.get(id)])];
    const menu = select(options, other, takeOther, { "aria-label": "The other run", "data-key": "other" });
    // A menu that was replaced at every look at the twin could not be kept open.
    if (!wasWaiting || !isWaiting)
      fill(sides[1].head, options.length > 1 || other ? menu : h("h2", twin[0][1]), other && kindOf(other, 1));
    if (!other) showTwin(pair);
    sides[1].head.parentElement.hidden = pair.twin === "none";
    const differences = pair.differences[other] ?? [];
    const text = `These two runs also differ in ${differences.join(", ")}, so a gap between them need not come from how their samples were damaged.`;
    fill(caveat, differences.length > 0 && h("p.notice", text));
    if (!wasWaiting || !isWaiting) showAll();
  });

  function showTwin({ twin, done, fault, twinHow: how, isKnown }) {
    const said = {
      later: "It will be trained once this run has finished.",
      offered: [
        h(
          "p",
          !isKnown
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
  changes.addEventListener("sample", loadSample, { signal });
  loadPair();
  const some =
    run.subsetCount < run.testCount
      ? ` To stay quick, they use ${whole(run.subsetCount)} of the ${whole(run.testCount)} ${split()} samples.`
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
    caveat,
    h(".dials", controls),
    !run.testCount
      ? note("Choose the image in Draw. To score the model too, start the lab with --data.")
      : h(
          ".heading-row",
          isScoredLive
            ? note(`Each chart shows the ${run.measure.name} along its own slider, with any others at 0.${some}`)
            : [
                note(`This network is too large to score the ${split()} set at every move of a slider.`),
                button(`Score the ${split()} set`, loadWholeScore, { class: "primary" }),
              ],
          samplePicker(signal),
          button(`Another ${split()} sample`, takeAnother),
        ),
  ];
}
