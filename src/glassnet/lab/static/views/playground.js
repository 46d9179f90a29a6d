// The form says all that decides the network, down to its step, and the server answers with a picture of that.

import { chart, extent, legend } from "../charts.js";
import { button, field, rateSlider, select } from "../controls.js";
import { block, fill, h, note, stat } from "../dom.js";
import { figure, percent, whole } from "../format.js";
import { complain, latest } from "../server.js";
import { choices, loadRuns } from "../state.js";
import { DEFAULTS, dataSettings, drawingTools, hiding, listOf, trainingSettings, widthsOf } from "./playground-form.js";
import { network, stepper } from "./playground-network.js";
import { plane } from "./playground-plane.js";
import { snippet } from "./train.js";

const PACES = [
  ["batch", "A batch a frame"],
  ["epoch", "An epoch a frame"],
  ["full", "Full speed"],
];
const SPLITS = { train: ["Training", "blue"], test: ["Test", "orange"] };

export const isLive = true;
export const isStandalone = true;
export const title = () => "Playground";
export const hint = () =>
  "Press Play, and watch each unit carve up the plane. Then take units away until it fails, or try the spirals.";

export function open({ ask, signal }) {
  const [form, page] = [choices(DEFAULTS), h("div")];
  latest(async () => fill(page, playground(form, await ask("playground/options"), ask, signal)), page)();
  return page;
}

function results({ scores, measure, curves: { epochs, losses }, stepsPerEpoch }, events) {
  const splits = Object.keys(scores).map((name) => SPLITS[name]);
  const score = ({ score }) => (measure.isShare ? percent(score) : figure(score));
  const stats = Object.values(scores).map((each, at) =>
    stat(`${splits[at][0]} ${measure.name}`, score(each), `loss ${figure(each.loss)}`),
  );
  const curve = chart({
    label: "The loss at each epoch",
    x: { range: [0, Math.max(10, epochs.at(-1))], format: whole },
    y: { range: extent(losses.flat(), true), isLog: true },
    series: losses.map((y, at) => ({ x: epochs, y, colour: splits[at][1] })),
    rules: [...new Set(events.map((event) => parseInt(event) / stepsPerEpoch))].map((x) => ({ x })),
    width: 380,
    height: 110,
  });
  return [h("dl.headline", stats), h(".heading-row", h("h2", "Loss by epoch"), legend(...splits)), curve];
}

function playground(form, options, ask, signal) {
  const [layers, message, outcome, repeat] = [h("div"), h("div"), h(".outcome"), h("div")];
  const [heading, key] = [h("h2"), h(".shades")];
  const events = () => form.events.split("*").filter(Boolean);
  const rateNow = () =>
    Number(
      events()
        .findLast((event) => event.includes("_lr_"))
        ?.split("_")[3] ?? form.lr,
    );
  let shown = {};
  let isPlaying = false;
  let jumps = 0; // An answer that was asked for before a jump, such as a reset, must not move the step.
  let shownJumps = 0; // A new network is shown before its first step, which may have to compile.
  const coming = []; // Events that wait for the next request, as the server may be past the step that is shown.

  function query(step) {
    const features = listOf(form.features).join("+");
    return { ...form, hidden: widthsOf(form), features, step: Math.min(options.most.steps, step) };
  }

  const update = latest(async () => {
    form.events = [...events(), ...coming.splice(0).map((event) => `${form.step}_${event}`)].join("*");
    const stride = { batch: 1, epoch: shown.stepsPerEpoch }[form.pace] ?? Infinity;
    const [asked, ahead] = [jumps, isPlaying && shownJumps === jumps && shown.step === form.step ? stride : 0];
    const found = await ask("playground/frame", query(form.step + ahead)).catch((error) => {
      setPlaying(false);
      throw error;
    });
    if (asked === jumps && found.layers) {
      const hasEnded = Boolean(found.fault) || found.step === options.most.steps;
      form.step = hasEnded ? found.step : Math.max(form.step, found.step);
      if (hasEnded) setPlaying(false);
    }
    shownJumps = asked;
    show(found);
    if (found.layers && (isPlaying || found.step < form.step)) nextFrame();
  }, outcome);

  let frame;
  function nextFrame() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => signal.aborted || update());
  }

  function jump(step) {
    jumps++;
    coming.length = 0;
    Object.assign(form, {
      step,
      events: events()
        .filter((event) => step && parseInt(event) <= step)
        .join("*"),
    });
    rate.set(rateNow());
    update();
  }

  function restart(keys = {}) {
    Object.assign(form, { lr: rateNow() }, keys);
    showSettings();
    jump(0);
  }

  function happen(name, place, value) {
    if (name === "lr" && !form.step && !isPlaying && !form.events) form.lr = value;
    else coming.push(`${name}_${place}_${value}`);
    update();
  }

  function setPlaying(to) {
    isPlaying = to;
    play.textContent = to ? "Pause" : "Play";
  }

  function stepBy(count) {
    setPlaying(false);
    form.step += count ?? 0;
    update();
  }

  async function follow() {
    setPlaying(false);
    await loadRuns((await ask("playground/follow", query(shown.step))).id);
    location.hash = "#follow";
  }

  const setWidths = (widths) => restart({ hidden: widths.join("_") });
  const toggle = () => {
    setPlaying(!isPlaying);
    update();
  };
  const play = button("Play", toggle, { class: "primary" });
  const followButton = button("Follow its numbers →", (event) => event.detail < 2 && follow().catch(complain));
  const rate = rateSlider("Rate", rateNow(), { onChange: (value) => happen("lr", 0, value) });
  const epoch = h("input", { type: "number", min: 0, step: "any" });
  epoch.onchange = () => jump(Math.max(0, Math.round(epoch.value * shown.stepsPerEpoch) || 0));
  const tools = drawingTools(form, options, restart);
  const picture = plane(tools);
  const diagram = network({
    options,
    onFeature: (name) => {
      const used = listOf(form.features);
      const next = used.includes(name) ? used.filter((each) => each !== name) : [...used, name];
      if (next.length) restart({ features: next.join("_") });
    },
    onWidth: (layer, change) => {
      const changed = (width) => Math.max(1, Math.min(options.most.units, width + change));
      setWidths(widthsOf(form).map((width, at) => (at === layer ? changed(width) : width)));
    },
    onLook: showMap,
    onEdit: happen,
  });

  function showMap(looked) {
    heading.textContent = looked?.title ?? "The network's answer";
    const map = looked?.map ?? shown.boundary;
    picture.showMap(map, form.isDiscrete);
    const limit = figure(map?.limit);
    fill(key, map && !form.isDiscrete && (map.classes ? "faint where unsure" : [`−${limit}`, h("i"), limit]));
  }

  function showSettings() {
    const widths = widthsOf(form);
    const resize = (count) => setWidths([...widths, widths.at(-1) ?? 4].slice(0, count));
    fill(layers, stepper("hidden layer", widths.length, 0, options.most.layers, resize));
    tools.refresh();
  }

  function show(found) {
    shown = found;
    const [hasNetwork, isBehind] = [Boolean(found.layers), found.step < form.step];
    picture.showPoints(found, form.showsTest || tools.isDrawing());
    diagram.hidden = followButton.disabled = !hasNetwork;
    if (hasNetwork) diagram.show(found);
    else showMap();
    if (document.activeElement !== epoch)
      epoch.value = Number(((found.step ?? 0) / (found.stepsPerEpoch ?? 1)).toFixed(2));
    const notices = [
      found.fault,
      !hasNetwork && "Click or drag in the square to add points, in at least two colours.",
      found.step === options.most.steps && `The Playground ends at ${whole(found.step)} steps.`,
      form.step - found.step > found.stepsPerEpoch && `Training up to step ${whole(form.step)}…`,
    ];
    fill(
      message,
      notices.filter(Boolean).map((text) => h("p.notice", text)),
    );
    fill(outcome, hasNetwork && results(found, events()));
    const isStill = !isPlaying && !isBehind && found.step > 0;
    const command = found.command ? snippet("The command that repeats it", found.command) : null;
    fill(repeat, isStill && (command ?? note("No command repeats an edited weight, but this page's address does.")));
  }

  function tick(text, name) {
    const onchange = ({ target }) => {
      form[name] = target.checked;
      update();
    };
    return h("label.tick", h("input", { type: "checkbox", checked: form[name], onchange }), text);
  }

  showSettings();
  update();
  const transport = h(
    ".transport",
    play,
    button("One batch", () => stepBy(1)),
    button("One epoch", () => stepBy(shown.stepsPerEpoch)),
    button("Reset", () => restart()),
  );
  const pace = field(
    "Pace",
    select(PACES, form.pace, (value) => (form.pace = value)),
  );
  const dials = { epoch: field("Epoch", epoch), pace, rate, ...trainingSettings(form, options, restart) };
  const data = block("Data", dataSettings(form, options, restart));
  const hider = hiding(form, { data, drawing: tools, layers, ...dials, command: repeat });
  return h(
    ".yard",
    transport,
    h(".dials", Object.values(dials)),
    h(".toys", data, hider),
    h(".block.net", h(".heading-row", h("h2", "Network"), layers, followButton), diagram, repeat),
    h(
      ".block.answer",
      h(".heading-row", heading, key),
      picture,
      tools,
      h(".buttons", tick("Show test points", "showsTest"), tick("Discretise", "isDiscrete")),
      message,
      outcome,
    ),
  );
}
