// Polls the service, and turns its totals into the recent past.

import { call } from "./api.js";

export const memorySpan = 5 * 60_000;
const pollPause = 2000;
const pollTimeout = 10_000;

/**
 * The traffic of a stretch of the browser's time. Stretches never overlap.
 * @typedef {{from: number, to: number, traffic: Traffic, seconds: number}} Stretch
 */

/** Dispatches "change" after each poll. */
export class Monitor extends EventTarget {
  /** @type {Stretch[]} */
  stretches = [];
  /** @type {{from: number, to: number, redis: RedisMemory[]}[]} */
  readings = [];
  /** @type {Activity | undefined} The newest answer, even if later polls have failed. */
  latest;
  /** @type {unknown} Why the last poll failed. */
  error;
  started = Date.now();

  /** @type {Map<string, {heard: number, answer: Activity}>} By replica, since only one replica's totals can be compared. */
  #previous = new Map();
  #stopped = false;

  constructor() {
    super();
    this.#poll();
  }

  stop() {
    this.#stopped = true;
  }

  async #poll() {
    while (!this.#stopped) {
      try {
        this.#record(await call("activity", { timeout: pollTimeout }), Date.now());
        this.error = undefined;
      } catch (error) {
        this.error = error;
      }
      this.#forget(Date.now() - memorySpan);
      this.dispatchEvent(new Event("change"));
      await new Promise((resolve) => setTimeout(resolve, pollPause));
    }
  }

  /** @param {Activity} answer @param {number} now */
  #record(answer, now) {
    const before = this.#previous.get(answer.replica);
    this.#previous.set(answer.replica, { heard: now, answer });
    this.latest = answer;
    this.readings.push({ from: this.error ? now : (this.readings.at(-1)?.to ?? now), to: now, redis: answer.redis });
    if (!before) return;

    const seconds = (Date.parse(answer.at) - Date.parse(before.answer.at)) / 1000;
    // Replicas hear the same workers, so the time that another has answered for is not counted again.
    const from = Math.max(before.heard, this.stretches.at(-1)?.to ?? 0);
    if (seconds <= 0 || from >= now) return; // a clock was set back
    const share = (now - from) / (now - before.heard);
    this.stretches.push({ from, to: now, seconds: seconds * share, traffic: growth(before.answer.totals, answer.totals, share) });
  }

  /** @param {number} horizon */
  #forget(horizon) {
    this.stretches = this.stretches.filter(({ to }) => to > horizon);
    this.readings = this.readings.filter(({ to }) => to > horizon);
    for (const [replica, { heard }] of this.#previous) if (heard < horizon) this.#previous.delete(replica);
  }
}

/** @param {Traffic} before @param {Traffic} after @param {number} share @returns {Traffic} */
function growth(before, after, share) {
  const rise = (/** @type {number} */ to, from = 0) => (to - from) * share;
  return {
    requests: rise(after.requests, before.requests),
    hits: rise(after.hits, before.hits),
    misses: rise(after.misses, before.misses),
    refusals: Object.fromEntries(Object.entries(after.refusals).map(([reason, n]) => [reason, rise(n, before.refusals[reason])])),
  };
}

/** @param {{traffic: Traffic}[]} parts */
export function sum(parts) {
  /** @type {Traffic} */
  const total = { requests: 0, hits: 0, misses: 0, refusals: {} };
  for (const { traffic } of parts) {
    total.requests += traffic.requests;
    total.hits += traffic.hits;
    total.misses += traffic.misses;
    for (const [reason, n] of Object.entries(traffic.refusals)) total.refusals[reason] = (total.refusals[reason] ?? 0) + n;
  }
  return total;
}

/** @param {Traffic} traffic */
export const refused = ({ refusals }) => Object.values(refusals).reduce((a, b) => a + b, 0);

/** It is undefined where no token was looked up. @param {Traffic} traffic */
export const hitRate = ({ hits, misses }) => (hits + misses ? hits / (hits + misses) : undefined);
