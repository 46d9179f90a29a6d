import { button, promptBox } from "../controls.js";
import { block, fill, h, note, roving } from "../dom.js";
import { counted, percent } from "../format.js";
import { bars, tile } from "../pictures.js";
import { latest } from "../server.js";
import { changes, choices, chooseSample, state } from "../state.js";

const MOST_NAMED = 32; // The rows of a longer prompt are too thin for names.
const FULL_COLOUR = 0.5; // This share of a row's attention.

export const title = () => "Text";
export const hint = () =>
  "Type a prompt, and see what the model expects next. Click a head to see where it looks, and switch it off to find out what it was for.";

const tint = (share) => ({ "--strength": `${Math.round(70 * share)}%` });

export function open({ ask, signal }) {
  const own = choices({ position: null, head: 0, off: [] }, ["position"]);
  const [notices, tokens, next, lens] = [h("div"), h(".tokens"), h(".block"), h(".lens")];
  const [heads, enlarged] = [h("div"), h(".block")];
  let found;

  const load = latest(
    async () => {
      found = await ask("text/read", { sample: state.sample, position: own.position, off: own.off });
      fill(
        notices,
        found.notices.map((text) => h("p.notice", text)),
      );
      showNext();
      showLens();
      showAttention();
    },
    tokens,
    next,
    lens,
    heads,
    enlarged,
  );
  const change = (keys) => {
    Object.assign(own, keys);
    load();
  };
  const toggle = (head) =>
    change({ off: own.off.includes(head) ? own.off.filter((each) => each !== head) : [...own.off, head] });
  const chosenHead = () => Math.min(own.head, found.heads.length - 1);
  const nameOf = (head) => `Layer ${found.heads[head][0] + 1}, head ${found.heads[head][1] + 1}`;

  function showNext() {
    const { next: picture, intact, pieces, before, position } = found;
    const shown = bars(picture, { format: percent, most: 1 });
    [...shown.children].forEach((row, at) => {
      const add = () => chooseSample({ prompt: before + pieces[at] });
      fill(row.firstChild, button(picture.names[at], add, { class: "link", "data-key": `next ${at}` }));
      if (intact) row.lastChild.append(h("small", `was ${percent(intact[at])}`));
    });
    fill(
      next,
      h("h2", `After “${found.tokens[position]}”`),
      shown,
      note("Click a token to write it there.", intact && " “Was” is its probability with every head on."),
    );
  }

  function showLens() {
    const guess = (stage) => (name, at) =>
      h(
        "td",
        { style: tint(stage.values[at]), title: name },
        h("div", h("b", name), h("small", percent(stage.values[at], 0))),
      );
    const row = (stage) =>
      h("tr", h("th", stage.stage), stage.names.map(guess(stage)), h("td.number", percent(stage.answer)));
    const headings = [
      h("th", "After"),
      h("th", { colspan: found.lens[0].names.length }, "Its likeliest tokens"),
      h("th.number", `“${found.next.names[0]}”`),
    ];
    fill(lens, h("table", h("thead", h("tr", headings)), h("tbody", found.lens.map(row))));
  }

  function showAttention() {
    const { attention, position } = found;
    const [count, picture] = [found.tokens.length, attention && { ...attention, limit: FULL_COLOUR }];
    const onPick = (place) => change({ position: Math.floor(place / count) });
    const large = picture && tile(picture, chosenHead(), { onPick });
    const given = (at) => picture?.numbers[(chosenHead() * count + position) * count + at] || 0;
    const token = (name, at) =>
      button(name, () => change({ position: at }), {
        style: tint(given(at)),
        title: percent(given(at)),
        "data-key": `token ${at}`,
        "aria-pressed": at === position,
      });
    fill(tokens, found.tokens.map(token));
    roving(tokens, [...tokens.children], position);
    if (!picture) return fill(heads, note("This network has no attention."));
    showHeads(picture);
    const names = (way) =>
      count <= MOST_NAMED &&
      h(
        `.names.${way}`,
        found.tokens.map((name) => h("span", name)),
      );
    large.append(h(".marker", { style: { "--x": 0, "--y": position, width: "100%" } }));
    fill(
      enlarged,
      h(
        ".heading-row",
        h("h2", nameOf(chosenHead())),
        button(own.off.includes(chosenHead()) ? "Switch it on" : "Switch it off", () => toggle(chosenHead()), {
          "data-key": "switch",
        }),
      ),
      h(".attention", { role: "img", "aria-label": "The head's attention" }, names("across"), names("down"), large),
      note("Each row is a token, and shows how it shares its attention among the tokens so far."),
    );
  }

  // Making canvases is slow, so while the prompt keeps its length, they are painted over.
  let [buttons, length] = [[], 0];
  function showHeads(picture) {
    if (length === found.tokens.length) buttons.forEach((each) => each.firstChild.repaint(picture));
    else makeHeads(picture);
    length = found.tokens.length;
    buttons.forEach((each, head) => {
      each.ariaPressed = head === chosenHead();
      each.classList.toggle("off", own.off.includes(head));
    });
    roving(heads.firstChild, buttons, chosenHead());
    allOn.disabled = !own.off.length;
    allOn.textContent = own.off.length ? `Switch on ${counted(own.off.length, "head")}` : "All heads are on";
  }

  function makeHeads(picture) {
    const choose = (head) => {
      own.head = head;
      showAttention();
    };
    buttons = found.heads.map(([layer, number], head) =>
      h(
        "button.unit",
        { onclick: () => choose(head), ondblclick: () => toggle(head), "aria-label": nameOf(head) },
        { style: { "grid-area": `${layer + 1} / ${number + 1}` }, "data-key": `head ${head}` },
        tile(picture, head),
      ),
    );
    const style = { "--columns": 1 + Math.max(...found.heads.map(([, number]) => number)) };
    fill(
      heads,
      h(".mosaic", { style }, buttons),
      note("There is a row for each layer, from the first. A double click switches a head off, so that it gives 0."),
    );
  }

  const allOn = button("All heads are on", () => change({ off: [] }), { disabled: true });
  changes.addEventListener("sample", load, { signal });
  load();
  return [
    h(".block", promptBox(signal), notices, tokens),
    note(
      "Click a token to stand there. The others are coloured by the attention that it gives them, in the chosen head.",
    ),
    h(
      ".reading",
      next,
      block(
        "What each layer would have predicted",
        lens,
        note("This is the logit lens: the vector at each stage is sent straight to the network's last layers."),
      ),
      h(".block", h(".heading-row", h("h2", "Every head"), allOn), heads),
      enlarged,
    ),
  ];
}
