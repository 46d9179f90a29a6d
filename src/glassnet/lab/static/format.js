// Numbers as text.

const known = (value) => Number.isFinite(value);
const minus = (text) => text.replaceAll("-", "−");

export const whole = (value) => Math.round(value).toLocaleString("en");
export const percent = (value, digits = 1) => (known(value) ? minus(`${(100 * value).toFixed(digits)}%`) : "–");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function figure(value, digits = 3) {
  if (!known(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return minus(value.toExponential(digits - 1).replace(/\.?0+e/, "e"));
  return minus(size >= 10 ** digits ? whole(value) : String(Number(value.toPrecision(digits))));
}

export const score = (value, measure) => (measure.isShare ? percent(value, 2) : figure(value));
