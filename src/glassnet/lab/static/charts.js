// Line charts and histograms, as SVG.

import { h, svg } from "./dom.js";
import { figure } from "./format.js";

function ticks([low, high], wanted, isLog) {
  if (isLog) {
    const decades = Math.log10(high / low);
    const factors = decades > 2.5 ? [1] : decades > 0.6 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 7];
    const found = [];
    for (let power = Math.floor(Math.log10(low)); power <= Math.log10(high); power += Math.ceil(decades / 6)) {
      found.push(...factors.map((factor) => factor * 10 ** power));
    }
    return found.filter((tick) => tick >= low && tick <= high);
  }
  const rough = (high - low) / wanted;
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((each) => each >= rough);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, number) => (first + number) * step);
}

export function extent(values, isLog = false) {
  const usable = values.filter((value) => Number.isFinite(value) && (!isLog || value > 0));
  if (!usable.length) return [0.1, 1];
  const [low, high] = [Math.min(...usable), Math.max(...usable)];
  const margin = 0.06 * (high - low) || 0.05 * Math.abs(high) || 1;
  return isLog ? [low / 1.15, high * 1.15] : [low - margin, high + margin];
}

// An axis is { range, format, title, isLog }, a series { x, y, colour, look }, and a rule { x, text }.
// The looks are "line", "thin", "dashed", "dots" and "mark".
export function chart({ label, x, y, series, rules = [], width = 440, height = 230 }) {
  const yTicks = ticks(y.range, height / 50, y.isLog);
  const letters = (axis, values) => Math.max(...values.map((value) => (axis.format ?? figure)(value).length));
  const xTicks = ticks(x.range, width / Math.max(75, 13 * letters(x, ticks(x.range, 4))));
  const [left, right, top, bottom] = [
    Math.max(48, 10 + 8 * letters(y, yTicks)),
    width - 20,
    10,
    height - (x.title ? 40 : 22),
  ];
  const placer = ({ range, isLog }, from, to) => {
    const bend = isLog ? Math.log : (value) => value;
    return (value) => from + ((to - from) * (bend(value) - bend(range[0]))) / (bend(range[1]) - bend(range[0]));
  };
  const [across, up] = [placer(x, left, right), placer(y, bottom, top)];
  const drawn = ({ x: xs, y: ys, colour, look = "line" }) => {
    const points = xs.map((value, at) => [across(value), up(ys[at] ?? NaN)]).filter(([a, b]) => Number.isFinite(a + b));
    const style = { color: `var(--${colour})` };
    if (look === "dots" || look === "mark" || points.length === 1) {
      const kept = points.map(([cx, cy]) => ({
        cx,
        cy: Math.max(top, Math.min(bottom, cy)),
        r: look === "dots" ? 3 : 4.5,
      }));
      return svg(
        "g",
        { class: look === "dots" ? look : "mark", style },
        kept.map((dot) => svg("circle", dot)),
      );
    }
    const line = svg("polyline", {
      class: look,
      style,
      points: points.map((point) => point.map((each) => each.toFixed(1))).join(" "),
    });
    return svg(
      "svg",
      { y: top - 3, width, height: bottom - top + 5, viewBox: `0 ${top - 3} ${width} ${bottom - top + 5}` },
      line,
    ); // Clips it.
  };
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    yTicks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: up(tick), y2: up(tick) }),
      svg("text", { x: left - 7, y: up(tick) + 4, "text-anchor": "end" }, (y.format ?? figure)(tick)),
    ]),
    svg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    xTicks.map((tick) =>
      svg("text", { x: across(tick), y: bottom + 16, "text-anchor": "middle" }, (x.format ?? figure)(tick)),
    ),
    x.title && svg("text", { x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, x.title),
    rules.map((rule, number) => [
      svg("line", { class: "rule", x1: across(rule.x), x2: across(rule.x), y1: top, y2: bottom }),
      rule.text && svg("text", { x: across(rule.x) + 4, y: top + 12 + 14 * (number % 4) }, rule.text),
    ]),
    series.map(drawn),
  );
}

export const legend = (...entries) =>
  h(
    ".legend",
    entries.map(([text, colour, look = "line"]) =>
      h("span", h(`i.${look}`, { style: { color: `var(--${colour})` } }), text),
    ),
  );

// A bar's height is the root of its share, so that the tails show beside a tall middle.
export function histogram({ shares, limit }, colour, label) {
  const tallest = Math.max(...shares) || 1;
  const bar = (share, x) => {
    const height = 10 * Math.sqrt(share / tallest);
    return `M${x + 0.08} 10v${-height}h0.84v${height}z`;
  };
  const outline = { viewBox: `0 0 ${shares.length} 10`, preserveAspectRatio: "none", role: "img", "aria-label": label };
  return h(
    ".histogram",
    svg("svg", outline, svg("path", { d: shares.map(bar).join(""), style: { fill: `var(--${colour})` } })),
    h(
      "div",
      [`−${figure(limit, 2)}`, "0", `+${figure(limit, 2)}`].map((text) => h("span", text)),
    ),
  );
}
