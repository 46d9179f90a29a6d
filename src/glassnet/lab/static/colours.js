// The report's colours, and the switch between its light and dark ones.

import { store, stored } from "./storage.js";

const root = document.documentElement;
const darkRule = [...document.styleSheets[0].cssRules].find((rule) => rule.conditionText?.includes("dark"));
const PENS = ["blue", "orange", "green", "purple", "gold", "sky", "ink", "muted"];
const SHADES = 64; // On each side of zero.

const isDark = () => matchMedia(darkRule.media.mediaText).matches;
export const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
export const pen = (number) => PENS[number % PENS.length];

function setTheme(theme) {
  darkRule.media.mediaText = theme === "dark" ? "all" : "not all";
  root.style.colorScheme = theme;
}

export function switchTheme() {
  setTheme(isDark() ? "light" : "dark");
  store("theme", root.style.colorScheme);
}

if (stored("theme")) setTheme(stored("theme"));

let shades;

// Blue for negative and orange for positive. In the dark, zero is dark too, so that it stays the quietest colour.
export function prepareShades(diverging) {
  const stops = isDark()
    ? [colour("sky"), colour("blue"), diverging[1], "#23282e", diverging[5], colour("orange"), "#ffd9b8"]
    : diverging;
  const context = new OffscreenCanvas(2 * SHADES + 1, 1).getContext("2d");
  const gradient = context.createLinearGradient(0.5, 0, 2 * SHADES + 0.5, 0);
  stops.forEach((stop, number) => gradient.addColorStop(number / (stops.length - 1), stop));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 2 * SHADES + 1, 1);
  shades = new Uint32Array(context.getImageData(0, 0, 2 * SHADES + 1, 1).data.buffer);
  root.style.setProperty("--diverging", `linear-gradient(to right, ${stops})`);
}

// From −1 to 1, as a pixel of an ImageData.
export const shade = (level) => shades[Math.round(SHADES * (1 + Math.max(-1, Math.min(1, level))))] ?? 0;
export const shadeName = (level) => `rgb(${[0, 8, 16].map((shift) => (shade(level) >> shift) & 255)})`;
