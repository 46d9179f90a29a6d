import { button, field, rateSlider, select, slider } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { complain, every, latest } from "../server.js";
import { announce, changes, choices, chooseRun, loadRuns, state } from "../state.js";
import { curves, figures, layerStatistics } from "./progress.js";

const REFRESH = 500; // Milliseconds. Drawing takes a core away from the training.
const PACES = [
  [0, "Full speed"],
  [1000, "1,000 steps a second"],
  [100, "100 steps a second"],
  [10, "10 steps a second"],
];

export const isLive = true;
export const title = () => "Train";
export const hint = () =>
  "Slow a training down, and push its rate up until it breaks. Or try sigmoids in many layers, and watch the first gradients shrink.";

function widths(text) {
  const words = text.split(/[\s,]+/).filter(Boolean);
  if (!words.every((word) => /^\d+$/.test(word)))
    throw new Error(`Write the layers as whole numbers, such as 100, 50, not “${text}”.`);
  return words.map(Number);
}

const dials = ({ form }) => `${form?.lr} ${form?.noise} ${form?.pace}`;

// The form holds lists as they are typed.
const typed = (form) => ({ ...form, hidden: form.hidden.join(", "), filters: form.filters.join(", ") });

// The second click of a double click would land on the button that has taken the first one's place.
const once = (action) => (event) => event.detail < 2 && action(event);

export function snippet(title, text) {
  const code = h(
    "pre",
    text.split(/( --\S+)/).map((part, at) => (at % 2 ? [" ", h("span.flag", part.trim())] : part)),
  );
  const copy = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(text).catch(() => {});
  };
  return h(".block", h(".heading-row", h("h2", title), button("Copy", copy, { "data-key": title })), code);
}

export function open({ run, ask, signal }) {
  const form = choices(typed(run.form));
  const [layout, buttons, message] = [h("fieldset.layout"), h(".buttons"), h("div")];
  const [headline, charts, inside] = [h("dl.headline"), h(".curves"), h(".insides")];
  const [weights, advice, repeat] = [h("div"), h("div"), h(".repeat")];
  const whose = h("div");
  const isUnderWay = () => ["ready", "running", "paused"].includes(shown.state);
  let shown = run.state === "finished" ? { id: null } : { id: run.id, state: run.state };
  let isStarting = false;

  // The rate, the noise and the pace go to a training that is under way, and otherwise to the next one.
  const dial = (key) => (value) => {
    form[key] = value;
    if (isUnderWay()) steer({ [key]: value });
  };
  const rate = rateSlider("Rate", form.lr, { onChange: dial("lr") });
  const noise = slider("Noise", {
    max: 100,
    format: (level) => `${level}%`,
    onChange: dial("noise"),
    disabled: !run.takesNoise,
  });
  const pace = select(PACES, 0, dial("pace"));

  function showDials({ lr, noise: level, pace: speed }) {
    rate.set(lr);
    noise.set(level);
    pace.selectedIndex = PACES.findIndex(([value]) => value === speed);
  }

  // A training that is under way shows its own settings.
  function showLayout() {
    const values = isUnderWay() && shown.form ? typed(shown.form) : form;
    const text = (key, more) =>
      h("input", {
        value: values[key],
        oninput: ({ target }) => (form[key] = target.type === "number" ? Number(target.value) : target.value),
        "data-key": key,
        ...more,
      });
    const takeOptimizer = (optimizer) => {
      Object.assign(form, { optimizer, lr: state.lab.rates[optimizer] });
      rate.set(form.lr);
    };
    fill(
      layout,
      field("Hidden layers", text("hidden", { placeholder: "none" })),
      run.hasImages && field("Convolutions", text("filters", { placeholder: "none, or 8, 16" })),
      field(
        "Activation",
        select(state.lab.activations, values.activation, (activation) => (form.activation = activation)),
      ),
      field("Optimizer", select(Object.keys(state.lab.rates), values.optimizer, takeOptimizer)),
      field("Steps", text("steps", { type: "number", min: 1 })),
      field("Seed", text("seed", { type: "number", min: 0 })),
    );
    showDials(values);
  }

  const steer = (keys) =>
    ask("train/steer", { training: shown.id, ...keys })
      .then(show)
      .catch(complain);

  // The new network becomes the chosen run.
  async function start(stepwise) {
    if (isStarting) return;
    isStarting = true;
    try {
      const lists = { hidden: widths(form.hidden), filters: widths(form.filters) };
      await loadRuns((await ask("train/start", { ...form, ...lists, stepwise })).id);
      announce("open");
    } finally {
      isStarting = false;
    }
  }

  async function save({ target }) {
    Object.assign(target, { disabled: true, textContent: "Saving…" });
    await ask("train/save", { training: shown.id }).catch(complain);
    shown.stamp = null;
    showButtons();
    watch();
  }

  function showButtons() {
    const act = (action) => () => steer({ action });
    const begin = (stepwise) => () => start(stepwise).catch(complain);
    let [text, first] = ["Start", begin(false)];
    if (isUnderWay()) [text, first] = shown.state === "running" ? ["Pause", act("pause")] : ["Go on", act("resume")];
    fill(
      buttons,
      button(text, once(first), { class: "primary", "data-key": "start" }),
      button("One step", isUnderWay() ? act("step") : begin(true)),
      button("Stop", act("stop"), { disabled: !isUnderWay() }),
      button("Save", once(save), {
        disabled: shown.id !== run.id || !shown.step || shown.state === "failed" || Boolean(shown.saved),
      }),
    );
    layout.disabled = isUnderWay();
  }

  function show(found) {
    if (found.id === null) return;
    const [before, wasUnderWay] = [shown, isUnderWay()];
    shown = found;
    if (isUnderWay() !== wasUnderWay || (isUnderWay() && (found.id !== before.id || !before.form))) showLayout();
    else if (isUnderWay() && dials(found) !== dials(before)) showDials(found.form);
    showWhose();
    fill(headline, figures(found));
    fill(charts, curves(found));
    fill(inside, layerStatistics(found, weights));
    if (
      ["id", "state", "saved"].some((key) => found[key] !== before[key]) ||
      !before.step !== !found.step ||
      !before.form
    )
      showState();
    if (found.state === "ready") steer({ action: "resume" });
  }

  // Save is for the run that is chosen at the top, so another's training offers to become that.
  function showWhose() {
    const owner = state.lab.runs.find((each) => each.id === shown.id);
    const choose = () => {
      chooseRun(owner.id);
      announce("open");
    };
    const key = owner && owner.id !== run.id ? owner.name : "";
    if (key === (whose.dataset.name ?? "")) return;
    whose.dataset.name = key;
    const text = `This is the latest training, ${key}, and not ${run.name}. `;
    fill(whose, key && note(text, button("Choose it", choose, { class: "link" })));
  }

  function showState() {
    const { state: now, fault, saved, repeat: texts, id } = shown;
    showButtons();
    const done = [
      "Now ",
      h("a", { href: "#draw" }, run.hasImages ? "draw for it" : "try it"),
      ", or ",
      h("a", { href: "#units" }, "look at its units"),
      ".",
    ];
    fill(
      message,
      fault && h("p.notice", fault),
      saved && h("p.saved", "Saved in ", h("code", saved)),
      now === "finished" && h("p", done),
    );
    fill(
      repeat,
      texts && [
        texts.command && snippet("The command that repeats it", texts.command),
        snippet("The same in Python", texts.python),
      ],
    );
    fill(advice);
    const diagnosis = ({ name, evidence, cure }) => h("p.notice", h("b", `${name}. `), `${evidence} ${cure}`);
    if (texts)
      ask("train/diagnoses", { training: id }).then(
        ({ diagnoses }) => shown.id === id && fill(advice, diagnoses.map(diagnosis)),
        complain,
      );
  }

  const watch = latest(async () => {
    const isNews = shown.state === "running" || (await ask("train/watch", { brief: true })).stamp !== shown.stamp;
    if (isNews) show(await ask("train/watch"));
  });

  showLayout();
  showButtons();
  fill(charts, h("p.empty", "Choose a network and press Start. Its curves, weights and gradients will appear here."));
  watch();
  every(REFRESH, () => !document.hidden && watch(), signal);
  changes.addEventListener("runs", showWhose, { signal });
  const remark = note(
    "The rate and the noise can change part-way.",
    run.hasBackbone && " A new network has no backbone. It learns from the pixels alone, and so will do far worse.",
  );
  const controls = h(
    ".controls",
    block("A new network", layout, rate, noise, field("Pace", pace), buttons, remark, message),
  );
  return h(".studio", controls, h("div", whose, headline, advice, charts, inside, repeat));
}
