// Draws lines over time. The plot is a stretched SVG and its labels are HTML, so it fits any width unmeasured.

import { h, svg, text } from "./dom.js";

/** @typedef {{from: number, to: number, value: number | undefined}} Point A value that held for a time. */
/** @typedef {{name: string, tone: string, points: Point[], area?: boolean}} Line */
/** @typedef {{from: number, to: number}} Period */

const size = 1000;
const longPoint = 10_000;

/** @param {Line[]} lines */
export const peak = (lines) => Math.max(0, ...lines.flatMap(({ points }) => points.map(({ value }) => value ?? 0)));

/** Returns a round top for an axis, whose half is round too. @param {number} value */
export function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/**
 * @param {{label: string, lines: Line[], period: Period, top: number, format: (value: number) => string, blank: string}} chart
 * The blank shows where there is nothing to draw.
 */
export function chart({ label, lines, period, top, format, blank }) {
  /** @param {number} time */
  const x = (time) => (((time - period.from) / (period.to - period.from)) * size).toFixed(1);
  /** @param {number} value */
  const y = (value) => ((1 - value / top) * size).toFixed(1);

  const shapes = lines.flatMap(({ tone, points, area }) =>
    runs(points).flatMap((run) => {
      const corners = run.map(([time, value]) => `${x(time)},${y(value)}`).join(" ");
      const floor = `${x(run.at(-1)?.[0] ?? 0)},${size} ${x(run[0]?.[0] ?? 0)},${size}`;
      return [area && svg("polygon", { class: tone, points: `${corners} ${floor}` }), svg("polyline", { class: tone, points: corners })];
    }),
  );
  const levels = [top, top / 2, 0];
  const grid = levels.map((level) => svg("line", { x1: 0, x2: size, y1: y(level), y2: y(level) }));
  const description = shapes.length ? `${label}, at most ${format(peak(lines))}` : blank;
  const view = { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", role: "img", "aria-label": description };
  const times = [period.from, (period.from + period.to) / 2, period.to].map((time) => new Date(time).toLocaleTimeString());
  return h(
    "div",
    { class: "chart" },
    axis("levels", shapes.length ? levels.map(format) : []),
    h("div", { class: "plot" }, svg("svg", view, ...grid, ...shapes), !shapes.length && h("p", { "aria-hidden": "true" }, blank)),
    axis("times", times),
    h("ul", { class: "legend" }, ...lines.map(({ name, tone }) => h("li", { class: tone }, text(name)))),
  );
}

/** @param {string} kind @param {string[]} labels */
const axis = (kind, labels) => h("div", { class: kind, "aria-hidden": "true" }, ...labels.map((label) => h("span", {}, label)));

/** Splits points where nothing is known, so that an outage shows as a gap and not as zero. @param {Point[]} points */
function runs(points) {
  /** @type {[time: number, value: number][][]} */
  const found = [];
  let end;
  for (const { from, to, value } of points) {
    if (value === undefined) continue;
    if (from !== end) found.push([[from, value]]);
    else if (to - from > longPoint) found.at(-1)?.push([from, value]); // an average, so it is drawn level
    found.at(-1)?.push([to, value]);
    end = to;
  }
  return found;
}
