import { button, field, rateSlider, select, slider } from "../controls.js";
import { block, fill, h, note } from "../dom.js";
import { complain, every, latest } from "../server.js";
import { changes, loadRuns, state } from "../state.js";
import { curves, figures, insides } from "./progress.js";

const REFRESH = 500; // Milliseconds. Drawing takes a core away from the training.
const PACES = [
  [0, "Full speed"],
  [1000, "1,000 steps a second"],
  [100, "100 steps a second"],
  [10, "10 steps a second"],
];

export const title = () => "Train";
export const hint = () =>
  "Slow a training down, and push its rate up until it breaks. Or try sigmoids in many layers, and watch the first gradients shrink.";

function widths(text) {
  const words = text.split(/[\s,]+/).filter(Boolean);
  if (!words.every((word) => /^\d+$/.test(word)))
    throw new Error(`Write the layers as whole numbers, such as 100, 50, not “${text}”.`);
  return words.map(Number);
}

const dials = ({ form, pace }) => `${form.lr} ${form.noise} ${pace}`;

function snippet(title, text) {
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
  const form = { ...run.form, pace: 0 };
  const [layout, buttons, message] = [h("fieldset.layout"), h(".buttons"), h("div")];
  const [headline, charts, inside] = [h("dl.headline"), h(".curves"), h(".insides")];
  const [weights, advice, repeat] = [h("div"), h("div"), h(".repeat")];
  const whose = h("div");
  const controls = h("fieldset.controls", { disabled: true }); // Until it is known what they should show.
  let shown = { id: null };
  const isLive = () => ["ready", "running", "paused"].includes(shown.state);

  // The rate, the noise and the pace go to a training that is under way, and otherwise to the next one.
  const dial = (key) => (value) => {
    form[key] = value;
    if (isLive()) steer({ [key]: value });
  };
  const rate = rateSlider("Rate", form.lr, { onChange: dial("lr") });
  const noise = slider("Noise", {
    max: 100,
    format: (level) => `${level}%`,
    onChange: dial("noise"),
    disabled: !run.takesNoise,
  });
  const pace = select(PACES, 0, dial("pace"));

  function showLayout() {
    const text = (key, more) =>
      h("input", {
        value: [form[key]].flat().join(", "),
        oninput: ({ target }) => (form[key] = target.value),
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
        select(state.lab.activations, form.activation, (activation) => (form.activation = activation)),
      ),
      field("Optimizer", select(Object.keys(state.lab.rates), form.optimizer, takeOptimizer)),
      field("Steps", text("steps", { type: "number", min: 1 })),
      field("Seed", text("seed", { type: "number", min: 0 })),
    );
  }

  const steer = (keys) =>
    ask("train/steer", { training: shown.id, ...keys })
      .then(show)
      .catch(complain);

  async function start(stepwise) {
    const lists = { hidden: widths(String(form.hidden)), filters: widths(String(form.filters)) };
    const found = await ask("train/start", {
      ...form,
      ...lists,
      steps: Number(form.steps),
      seed: Number(form.seed),
      stepwise,
    });
    show(found);
    await loadRuns(found.id);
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
    if (isLive()) [text, first] = shown.state === "running" ? ["Pause", act("pause")] : ["Go on", act("resume")];
    fill(
      buttons,
      button(text, first, { class: "primary", "data-key": "start" }),
      button("One step", isLive() ? act("step") : begin(true)),
      button("Stop", act("stop"), { disabled: !isLive() }),
      button("Save", save, { disabled: !shown.step || shown.state === "failed" || Boolean(shown.saved) }),
    );
    layout.disabled = isLive();
  }

  function show(found) {
    const before = shown;
    shown = found;
    const isSuited = state.lab.runs.find((each) => each.id === found.id)?.data === run.data || isLive();
    if (found.id !== before.id && isSuited) {
      Object.assign(form, found.form);
      showLayout();
    }
    if (isSuited && (found.id !== before.id || dials(found) !== dials(before))) {
      Object.assign(form, { lr: found.form.lr, noise: found.form.noise, pace: found.pace });
      rate.set(form.lr);
      noise.set(form.noise);
      pace.selectedIndex = PACES.findIndex(([value]) => value === form.pace);
    }
    showWhose();
    fill(headline, figures(found));
    fill(charts, curves(found));
    fill(inside, insides(found, weights));
    if (["id", "state", "saved"].some((key) => found[key] !== before[key]) || !before.step !== !found.step) showState();
    if (found.state === "ready") steer({ action: "resume" });
  }

  // Start makes the new network the chosen run, while this view stays open.
  function showWhose() {
    const owner = state.lab.runs.find((each) => each.id === shown.id);
    const isAnothers = owner && owner.id !== state.run.id;
    fill(whose, isAnothers && note(`This is the latest training, ${owner.name}, and not ${state.run.name}.`));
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
      ask("train/diagnose", { training: id }).then(
        ({ diagnoses }) => shown.id === id && fill(advice, diagnoses.map(diagnosis)),
        complain,
      );
  }

  const watch = latest(async () => {
    const isNews = shown.state === "running" || (await ask("train/watch", { brief: true })).stamp !== shown.stamp;
    if (isNews) show(await ask("train/watch"));
    controls.disabled = false;
  });

  showLayout();
  showButtons();
  fill(charts, h("p.empty", "Choose a network and press Start. Its curves, weights and gradients will appear here."));
  watch();
  every(REFRESH, () => !document.hidden && watch(), signal);
  changes.addEventListener("runs", showWhose, { signal });
  const remark = note("The rate and the noise can change part-way.");
  fill(controls, block("A new network", layout, rate, noise, field("Pace", pace), buttons, remark, message));
  return h(".studio", controls, h("div", whose, headline, advice, charts, inside, repeat));
}
