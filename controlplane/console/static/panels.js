// The overview's four charts, each under its current figure.

import { chart, peak, roundUp } from "./chart.js";
import { h } from "./dom.js";
import { bytes, percent, plural, rate } from "./format.js";
import { hitRate, memorySpan, refused, sum } from "./monitor.js";

/** @import {Line, Period} from "./chart.js" */
/** @import {Monitor, Stretch} from "./monitor.js" */

const shortestPeriod = 60_000;
const tones = 8;
const alarmingFill = 0.8; // as in the alert rules

/** @type {string[]} A name keeps its colour for as long as the page is open. */
const reasonsSeen = [];

/** @param {string} reason */
function toneOf(reason) {
  if (!reasonsSeen.includes(reason)) reasonsSeen.push(reason);
  return `tone${(reasonsSeen.indexOf(reason) + 1) % tones}`;
}

/** @param {Monitor} monitor */
export function panels(monitor) {
  const to = Date.now();
  const period = { from: to - Math.min(Math.max(to - monitor.started, shortestPeriod), memorySpan), to };
  const { stretches } = monitor;
  const total = sum(stretches);
  // After a failed poll or a restart, the last stretch is no longer the present.
  const last = stretches.at(-1);
  const now = !monitor.error && last?.to === monitor.readings.at(-1)?.to ? last : undefined;
  /** @param {string} quiet */
  const blank = (quiet) => (stretches.length ? quiet : monitor.error ? "No data" : "Measuring…");
  /** @param {(stretch: Stretch) => number | undefined} read */
  const points = (read) => stretches.map((stretch) => ({ from: stretch.from, to: stretch.to, value: read(stretch) }));
  /** @param {string} label @param {Line[]} lines @param {string} quiet */
  const rateChart = (label, lines, quiet) => chart({ label, lines, period, top: roundUp(peak(lines)), format: rate, blank: blank(quiet) });

  const traffic = [
    { name: "requests", tone: "tone0", area: true, points: points((s) => s.traffic.requests / s.seconds) },
    { name: "refused", tone: "alarm", points: points((s) => refused(s.traffic) / s.seconds) },
  ];
  const hits = [{ name: "answered from the cache", tone: "tone2", area: true, points: points((s) => hitRate(s.traffic)) }];
  const refusals = Object.keys(total.refusals)
    .filter((reason) => total.refusals[reason])
    .sort()
    .map((reason) => ({ name: reason, tone: toneOf(reason), points: points((s) => (s.traffic.refusals[reason] ?? 0) / s.seconds) }));
  const hitsNow = now && hitRate(now.traffic);

  return [
    panel(
      "Traffic",
      now && `${rate(now.traffic.requests / now.seconds)}/s`,
      `${plural(Math.round(total.requests), "request")} in this chart`,
      rateChart("Requests per second", traffic, ""),
    ),
    panel(
      "Hit rate",
      hitsNow === undefined ? undefined : percent(hitsNow),
      `${plural(Math.round(total.hits), "hit")} in this chart`,
      chart({ label: "Hit rate", lines: hits, period, top: 1, format: percent, blank: blank("No lookup was reported") }),
    ),
    panel(
      "Refusals by reason",
      now && `${rate(refused(now.traffic) / now.seconds)}/s`,
      `${plural(Math.round(refused(total)), "refusal")} in this chart`,
      rateChart("Refusals per second", refusals, "No refusal was reported"),
    ),
    memoryPanel(monitor, period),
  ];
}

/** With several primaries, it follows the fullest: that one runs out first. @param {Monitor} monitor @param {Period} period */
function memoryPanel({ readings, latest, error }, period) {
  /** @param {RedisMemory} node */
  const fill = (node) => (node.limit_bytes ? node.used_bytes / node.limit_bytes : 0);
  /** @param {RedisMemory[]} nodes */
  const fullest = (nodes) => nodes.toSorted((a, b) => fill(b) - fill(a) || b.used_bytes - a.used_bytes)[0];
  /** @param {"used_bytes" | "limit_bytes"} key */
  const points = (key) => readings.map(({ from, to, redis }) => ({ from, to, value: fullest(redis)?.[key] || undefined }));

  const nodes = error ? [] : (latest?.redis ?? []);
  const node = fullest(nodes);
  const lines = [
    {
      name: nodes.length > 1 ? `used by the fullest of ${nodes.length} primaries` : "used",
      tone: "tone3",
      area: true,
      points: points("used_bytes"),
    },
    { name: "limit", tone: "limit", points: points("limit_bytes") },
  ].filter(({ points }) => points.some(({ value }) => value));
  const top = 2 ** Math.ceil(Math.log2(peak(lines) || 1));

  let note = latest && !error ? "Redis is down, or refuses INFO" : "";
  if (node) note = node.limit_bytes ? `${percent(fill(node))} of its ${bytes(node.limit_bytes)} limit` : "no limit is set";
  const alarming = !node || fill(node) > alarmingFill;
  const plot = chart({ label: "Redis memory", lines, period, top, format: bytes, blank: "No data" });
  return panel("Redis memory", node && bytes(node.used_bytes), h("span", { class: alarming ? "warning" : "" }, note), plot);
}

/** @param {string} title @param {string | undefined} figure @param {Node | string} note @param {Node} plot */
const panel = (title, figure, note, plot) =>
  h(
    "section",
    { class: "card panel", "aria-label": title },
    h("h2", {}, title),
    h("p", {}, h("strong", {}, figure ?? "–"), " ", note),
    plot,
  );
