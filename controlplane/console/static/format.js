// Figures and times, as people read them.

import { h } from "./dom.js";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en");
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = whole.format;
export const percent = share.format;

/** @param {number} perSecond */
export const rate = (perSecond) => short.format(Number(perSecond.toFixed(2)));

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(n || 1) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [
  ["year", 365 * 86_400],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** Says "3 minutes ago" or "in 2 days". @param {string} instant @param {number} now */
export function distance(instant, now) {
  const seconds = (Date.parse(instant) - now) / 1000;
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= 1.5 * size) ?? ["second", 1];
  return Math.abs(seconds) < 2 ? "just now" : relative.format(Math.round(seconds / size), unit);
}

/** Shows an instant in the browser's zone, which stays true however long the page is open. @param {string} [instant] */
export const time = (instant) => instant && h("time", { datetime: instant, title: instant }, absolute.format(new Date(instant)));
