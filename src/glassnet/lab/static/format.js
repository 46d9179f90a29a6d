// Numbers as text.

const known = (value) => Number.isFinite(value);
const minus = (text) => text.replaceAll("-", "−");

export const whole = (value) => Math.round(value).toLocaleString("en");
export const percent = (value, digits = 1) => (known(value) ? minus(`${(100 * value).toFixed(digits)}%`) : "–");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// By the same rule as display.figure.
export function figure(value, digits = 3) {
  if (!known(value)) return "–";
  if (value === 0) return "0"; // And not −0.
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e15) return minus(value.toExponential(digits - 1).replace(/\.?0+e/, "e"));
  return minus(size >= 10 ** digits ? whole(value) : value.toLocaleString("en", { maximumSignificantDigits: digits }));
}

// A table holds 17.3% as 0.173. People read and type it as it was in their file.
export const unitScale = (unit) => (unit === "%" ? 100 : 1);
export const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);

export const score = (value, measure) => (measure.isShare ? percent(value, 2) : figure(value));
