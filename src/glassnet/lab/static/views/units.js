import { button, pager, select, slider } from "../controls.js";
import { block, fill, h, note, roving, stat } from "../dom.js";
import { counted, figure, score, whole } from "../format.js";
import { outcome } from "../outcome.js";
import { rows, scale, show, tile } from "../pictures.js";
import { latest } from "../server.js";
import { remembered, splitTitle } from "../state.js";
import { maps } from "./maps.js";

export const title = () => "Units";
export const hint = () =>
  "Click a unit to see what it looks for. Then switch units off, or prune weights, and find out how much the network can lose.";

export function open({ run, ask }) {
  const off = Object.fromEntries(run.hidden.map(({ name }) => [name, []]));
  const own = remembered("units", { layer: run.hidden[0], page: 0, unit: null, off, prune: 0, learnt: false });
  const [mosaic, detail, result] = [h("div"), h(".block.detail"), h("div")];
  const isOff = (unit) => own.off[own.layer.name].includes(unit);
  let page;
  let one;

  const loadPage = latest(async () => {
    page = await ask("units/page", { layer: own.layer.name, page: own.page, learnt: own.learnt });
    own.unit ??= page.strongest;
    showPage();
    loadOne();
  });
  const loadOne = latest(async () => {
    if (own.unit === null) return;
    one = {
      unit: own.unit,
      ...(await ask("units/one", { layer: own.layer.name, unit: own.unit, learnt: own.learnt })),
    };
    showOne();
  });
  const loadScore = latest(async () => {
    const found = await ask("units/score", { off: own.off, prune: own.prune });
    const change = (found.score - found.whole) * (run.measure.isShare ? 100 : 1);
    const since = change
      ? `${change > 0 ? "+" : ""}${figure(change)}${run.measure.isShare ? " points" : ""}`
      : "as trained";
    const offCount = Object.values(own.off).flat().length;
    fill(
      result,
      h(
        "dl.headline",
        stat(`${splitTitle()} ${run.measure.name}`, score(found.score, run.measure), since),
        stat("Weights left", whole(found.left), `${counted(offCount, "unit")} off`),
      ),
      outcome(found, run),
    );
  });

  function switchOff(units) {
    own.off[own.layer.name] = units;
    markPage();
    if (one) showOne();
    loadScore();
  }
  const toggle = (unit) =>
    switchOff(
      isOff(unit) ? own.off[own.layer.name].filter((each) => each !== unit) : [...own.off[own.layer.name], unit],
    );

  function switchOffSome() {
    const on = Array.from({ length: own.layer.count }, (_, unit) => unit).filter((unit) => !isOff(unit));
    const taken = Array.from({ length: Math.ceil(own.layer.count / 10) }, () =>
      on.splice(Math.random() * on.length, 1),
    );
    switchOff([...own.off[own.layer.name], ...taken.flat()]);
  }

  function showPage() {
    const unit = (isDead, at) => {
      const number = page.first + at;
      const onclick = () => {
        own.unit = number;
        markPage();
        loadOne();
      };
      return h(
        isDead ? "button.unit.dead" : "button.unit",
        { onclick, ondblclick: () => toggle(number), "aria-label": `Unit ${number}`, "data-key": `unit ${number}` },
        tile(page.picture, at),
      );
    };
    const style = { "--columns": Math.max(4, Math.ceil(Math.sqrt(Math.min(page.size, own.layer.count)))) };
    const dead = page.dead.filter(Boolean).length;
    const shown =
      page.picture.kind === "samples"
        ? "Each tile is the mean of the images that excite a unit most."
        : `Each tile is one ${own.layer.noun}'s weights.`;
    const onchange = () => {
      own.learnt = !own.learnt;
      loadPage();
    };
    const learnt =
      own.layer.hasStart &&
      h(
        "label.tick",
        h("input", { type: "checkbox", checked: own.learnt, onchange, "data-key": "learnt" }),
        "Take away the random start, to see only what was learnt",
      );
    fill(
      mosaic,
      h(page.picture.shape[2] <= 8 ? ".mosaic.coarse" : ".mosaic", { style }, page.dead.map(unit)),
      h(
        ".heading-row",
        scale(page.picture),
        pager(page, own.layer.count, (number) => {
          own.page = number;
          loadPage();
        }),
      ),
      learnt,
      note(
        shown,
        " A double click switches it off.",
        dead > 0 && ` A dot marks the ${counted(dead, `dead ${own.layer.noun}`)}, which fired for no sample tried.`,
      ),
    );
    markPage();
  }

  function markPage() {
    const units = [...mosaic.querySelectorAll(".unit")];
    units.forEach((unit, at) => {
      unit.classList.toggle("off", isOff(page.first + at));
      unit.ariaPressed = page.first + at === own.unit;
    });
    if (units.length)
      roving(
        mosaic,
        units,
        units.findIndex((unit) => unit.ariaPressed === "true"),
      );
  }

  function showOne() {
    const { unit, weights, top, labels, votes, means, isDead } = one;
    const part = (title, ...parts) => h(".stage", h("h3", title), parts);
    const topSamples =
      top && (run.hasImages ? show(top, "The images that excite it most", { columns: 4 }) : rows(top, labels));
    const unmoved = isDead
      ? "Nothing does. It is dead: it gives 0 for every sample tried."
      : "Nothing does: it gives the same for every sample tried.";
    const liking = run.hasClasses ? "Classes that like and dislike it" : "What it then adds to the answer";
    fill(
      detail,
      h(
        ".heading-row",
        h("h2", `${own.layer.noun === "filter" ? "Filter" : "Unit"} ${unit}`),
        button(isOff(unit) ? "Switch it on" : "Switch it off", () => toggle(unit), { "data-key": "switch" }),
      ),
      h(
        run.hasImages ? ".parts" : ".parts.tabular",
        part(
          own.learnt && own.layer.hasStart ? "Its weights, less their start" : "Its weights",
          show(weights, "Its weights"),
          scale(weights),
        ),
        part("What excites it most", topSamples ?? note(unmoved)),
        votes && part(liking, show(votes, liking, { format: (value) => figure(value, 2) })),
        means &&
          part(
            "Its mean output, by class",
            show(means, "Its mean output for each class", { format: (value) => figure(value, 2) }),
          ),
      ),
      votes &&
        run.hasClasses &&
        note("A class likes a unit that raises its score, on the samples that excite the unit most."),
    );
  }

  const takeLayer = (layer) => {
    Object.assign(own, { layer, page: 0, unit: null });
    one = null;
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
  const restore = () => {
    Object.keys(own.off).forEach((name) => (own.off[name] = []));
    switchOff([]);
  };
  if (own.layer) {
    own.layer = run.hidden.find(({ name }) => name === own.layer.name);
    loadPage();
  }
  loadScore();
  const layers = select(
    run.hidden.map((layer) => [layer, layer.title]),
    own.layer,
    takeLayer,
    { "aria-label": "Layer" },
  );
  const switches =
    own.layer && h(".buttons", button("Switch off a random tenth", switchOffSome), button("All on", restore));
  return [
    h(
      ".workshop",
      own.layer
        ? h(".block", h(".heading-row", layers), mosaic)
        : block("No hidden units", note("The inputs go straight to the output.")),
      detail,
      block("Without them", switches, prune, result),
    ),
    block(run.hasClasses ? "The classes come apart" : "The samples fall into order", maps(run, ask)),
  ];
}
