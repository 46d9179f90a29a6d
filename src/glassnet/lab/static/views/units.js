import { button, field, pager, select, slider } from "../controls.js";
import { block, fill, h, note, roving, stat } from "../dom.js";
import { counted, figure, whole } from "../format.js";
import { outcome, scorer, scoreStat } from "../outcome.js";
import { rows, scale, show, tile } from "../pictures.js";
import { latest } from "../server.js";
import { choices } from "../state.js";
import { maps } from "./maps.js";

export const title = () => "Units";
export const hint = (run) =>
  run.hidden.length
    ? "Click a unit to see what it looks for. Then switch units off, or prune weights, and find out how much the network can lose."
    : "Prune weights, and find out how much the network can lose.";

export function open({ run, ask }) {
  const own = choices({
    layer: run.hidden[0]?.name ?? "",
    output: null,
    page: 0,
    unit: null,
    off: {},
    prune: 0,
    learnt: false,
  });
  const [mosaic, detail, result] = [h("div"), h(".block.detail"), h("div")];
  const layer = () => run.hidden.find(({ name }) => name === own.layer) ?? run.hidden[0];
  const offUnits = () => own.off[layer().name] ?? [];
  const isOff = (unit) => offUnits().includes(unit);
  const chosenUnit = () => own.unit ?? page?.strongest;
  let page;
  let one;

  const loadPage = latest(async () => {
    page = await ask("units/page", { layer: layer().name, output: own.output, page: own.page, learnt: own.learnt });
    showPage();
    loadOne();
  }, mosaic);
  const loadOne = latest(async () => {
    const unit = chosenUnit();
    if (unit === undefined) return;
    one = { unit, ...(await ask("units/one", { layer: layer().name, unit, learnt: own.learnt })) };
    showOne();
  }, detail);
  const loadScore = scorer(run, ask, "units", () => ({ off: own.off, prune: own.prune }), showScore, result);

  function showScore(found) {
    const change = (found.score - found.trained) * (run.measure.isShare ? 100 : 1);
    const since = change
      ? `${change > 0 ? "+" : ""}${figure(change)}${run.measure.isShare ? " points" : ""}`
      : "as trained";
    const offCount = Object.values(own.off).flat().length;
    fill(
      result,
      h(
        "dl.headline",
        scoreStat(run, found.score, found.count, since),
        stat("Weights left", whole(found.left), `${counted(offCount, "unit")} off`),
      ),
      outcome(found, run),
    );
  }

  function setOff(off) {
    own.off = off;
    markPage();
    if (one) showOne();
    loadScore();
  }
  const switchOff = (units) => setOff({ ...own.off, [layer().name]: units });
  const toggle = (unit) => switchOff(isOff(unit) ? offUnits().filter((each) => each !== unit) : [...offUnits(), unit]);

  function switchOffSome() {
    const on = Array.from({ length: layer().count }, (_, unit) => unit).filter((unit) => !isOff(unit));
    const taken = Array.from({ length: Math.ceil(layer().count / 10) }, () => on.splice(Math.random() * on.length, 1));
    switchOff([...offUnits(), ...taken.flat()]);
  }

  function showPage() {
    const unit = (number, at) => {
      const onclick = () => {
        own.unit = number;
        markPage();
        loadOne();
      };
      return h(
        page.dead.includes(number) ? "button.unit.dead" : "button.unit",
        { onclick, ondblclick: () => toggle(number), "aria-label": `Unit ${number}`, "data-key": `unit ${number}` },
        tile(page.picture, at),
        h("small", String(number)),
      );
    };
    const style = { "--columns": Math.max(4, Math.ceil(Math.sqrt(Math.min(page.size, layer().count)))) };
    const dead = page.dead.length;
    const shown =
      page.picture.kind === "samples"
        ? "Each tile is the mean of the images that activate a unit most."
        : `Each tile is one ${layer().noun}'s weights.`;
    const onchange = () => {
      own.learnt = !own.learnt;
      loadPage();
    };
    const learnt =
      layer().hasStart &&
      h(
        "label.tick",
        h("input", { type: "checkbox", checked: own.learnt, onchange, "data-key": "learnt" }),
        "Take away the random start, to see only what was learnt",
      );
    fill(
      mosaic,
      h(page.picture.shape[2] <= 8 ? ".mosaic.coarse" : ".mosaic", { style }, page.units.map(unit)),
      h(
        ".heading-row",
        h("div", scale(page.picture)),
        pager(page, layer().count, (number) => {
          own.page = number;
          loadPage();
        }),
      ),
      learnt,
      note(
        own.output !== null &&
          `They run from the one that ${run.outputs[own.output]} likes most to the one that it dislikes most. `,
        shown,
        " A double click switches it off.",
        dead > 0 &&
          ` The layer has ${counted(dead, `dead ${layer().noun}`)}, which fired for no sample tried. A dot marks each.`,
      ),
    );
    markPage();
  }

  function markPage() {
    if (!page) return;
    const units = [...mosaic.querySelectorAll(".unit")];
    units.forEach((unit, at) => {
      unit.classList.toggle("off", isOff(page.units[at]));
      unit.ariaPressed = page.units[at] === chosenUnit();
    });
    if (units.length)
      roving(
        mosaic,
        units,
        units.findIndex((unit) => unit.ariaPressed === "true"),
      );
  }

  function showOne() {
    const { unit, weights, top, labels, effects, means, isDead } = one;
    const part = (title, ...parts) => h(".stage", h("h3", title), parts);
    const topSamples =
      top && (run.hasImages ? show(top, "The images that activate it most", { columns: 4 }) : rows(top, labels));
    const unmoved = isDead
      ? "Nothing does. It is dead: it gives 0 for every sample tried."
      : "Nothing does: it gives the same for every sample tried.";
    const liking = run.hasClasses ? "Classes that like and dislike it" : "What a rise of 1 adds to the answer";
    fill(
      detail,
      h(
        ".heading-row",
        h("h2", `${layer().noun === "filter" ? "Filter" : "Unit"} ${unit}`),
        button(isOff(unit) ? "Switch it on" : "Switch it off", () => toggle(unit), { "data-key": "switch" }),
      ),
      h(
        run.hasImages ? ".parts" : ".parts.tabular",
        part(
          own.learnt && layer().hasStart ? "Its weights, less their start" : "Its weights",
          show(weights, "Its weights"),
          scale(weights),
        ),
        part("What activates it most", topSamples ?? note(unmoved)),
        effects && part(liking, show(effects, liking, { format: (value) => figure(value, 2) })),
        means &&
          part(
            "Its mean output, by class",
            show(means, "Its mean output for each class", { format: (value) => figure(value, 2) }),
          ),
      ),
      effects &&
        run.hasClasses &&
        note(
          "A class likes a unit that raises its score. A bar is that rise for a rise of 1 in the unit, on average. For the last hidden layer, it is just the weight, as in the report.",
        ),
    );
  }

  const rearrange = (keys) => {
    Object.assign(own, { ...keys, page: 0, unit: null });
    [page, one] = [];
    loadPage();
  };
  const prune = slider("Prune the smallest weights", {
    max: 100,
    value: own.prune,
    format: (share) => `${share}%`,
    onInput: (share) => {
      own.prune = share;
      loadScore();
    },
  });
  if (layer()) loadPage();
  loadScore();
  const layers = select(
    run.hidden.map(({ name, title }) => [name, title]),
    own.layer,
    (name) => rearrange({ layer: name }),
  );
  const names = run.hasClasses && run.outputs.length > 1 ? run.shortClasses : run.outputs;
  const orders = [[null, "By number"], ...names.map((name, output) => [output, `As ${name} likes them`])];
  const order =
    run.predictsLabels &&
    field(
      "Order",
      select(orders, own.output, (output) => rearrange({ output })),
    );
  const switches =
    layer() &&
    h(
      ".buttons",
      button("Switch off a random tenth", switchOffSome),
      button("All on", () => setOff({})),
    );
  return [
    h(
      ".workshop",
      layer()
        ? h(".block", h(".menus", field("Layer", layers), order), mosaic)
        : block(
            "No hidden units",
            note(`The ${run.hasBackbone ? "frozen backbone's features" : "inputs"} go straight to the output.`),
          ),
      detail,
      block(layer() ? "Without them" : "Pruning", switches, prune, result),
    ),
    block(run.hasClasses ? "The classes come apart" : "The samples fall into order", maps(run, ask)),
  ];
}
