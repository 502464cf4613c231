// The live view: charts, refusals and workers.

import { fill, h, text } from "./dom.js";
import { count, distance, percent } from "./format.js";
import { hitRate, refused, sum } from "./monitor.js";
import { panels } from "./panels.js";
import { button, card, empty, failure, heading, outlet, table } from "./parts.js";
import { explain } from "./reasons.js";

/** @param {import("./main.js").Visit} visit */
export function overview({ monitor, left }) {
  const [news, charts, lists] = [outlet(), h("div", { class: "panels" }), h("div")];
  let paused = false;
  const pause = button("Pause", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    draw();
  });

  function draw() {
    if (paused) return;
    const { error, latest, stretches } = monitor;
    const trouble = error instanceof Error && failure(`${error.message} What you see is from before; the console keeps trying.`);
    if (news.textContent !== (trouble ? trouble.textContent : "")) fill(news, trouble); // or each poll would announce it again
    fill(charts, ...panels(monitor));
    fill(lists, latest && refusals(sum(stretches), sum(latest.workers)), latest && workers(latest));
  }

  monitor.addEventListener("change", draw, { signal: left });
  draw();
  return [
    heading("Overview", "What the proxies have reported since you opened the console, for up to five minutes.", pause),
    news,
    charts,
    lists,
  ];
}

/** @param {Traffic} charted @param {Traffic} ever */
function refusals(charted, ever) {
  const rows = Object.keys({ ...charted.refusals, ...ever.refusals })
    .map((reason) => ({ reason, charted: charted.refusals[reason] ?? 0, ever: ever.refusals[reason] ?? 0, ...explain(reason) }))
    .filter((row) => row.charted || row.ever)
    .sort((a, b) => b.charted - a.charted || b.ever - a.ever);
  if (!rows.length) return undefined;
  return card(
    h("h2", {}, "Why requests were refused"),
    table("Refusals", rows, [
      { name: "Reason", cell: (row) => h("code", {}, text(row.reason)), kind: "tight" },
      { name: "Meaning", cell: (row) => h("span", {}, row.meaning, h("small", {}, row.advice)) },
      { name: "Charted", cell: (row) => count(row.charted), kind: "figure" },
      { name: "Since start", cell: (row) => count(row.ever), kind: "figure" },
    ]),
  );
}

/** @param {Activity} activity */
function workers({ at, workers, worker_count }) {
  const extent = workers.length < worker_count ? `the latest ${count(workers.length)} of ${count(worker_count)}` : count(worker_count);
  const title = h("h2", {}, "Workers", h("span", { class: "muted" }, ` · ${extent} synced in the last five minutes`));
  if (!workers.length)
    return card(title, empty("An idle worker does not sync. If requests are arriving, check the filter’s cluster and key."));
  /** @param {number} [value] */
  const share = (value) => (value === undefined ? "–" : percent(value));
  const rows = workers.toSorted((a, b) => (a.proxy ?? "").localeCompare(b.proxy ?? "") || a.id.localeCompare(b.id));
  return card(
    title,
    table("Workers", rows, [
      { name: "Proxy", cell: (worker) => text(worker.proxy) ?? "–" },
      { name: "Worker", cell: (worker) => h("code", {}, text(worker.id)) },
      { name: "Address", cell: (worker) => text(worker.address) },
      { name: "Synced", cell: (worker) => distance(worker.synced_at, Date.parse(at)), kind: "tight" },
      { name: "Requests", cell: (worker) => count(worker.traffic.requests), kind: "figure" },
      { name: "Hit rate", cell: (worker) => share(hitRate(worker.traffic)), kind: "figure" },
      { name: "Refused", cell: (worker) => count(refused(worker.traffic)), kind: "figure" },
      { name: "Bloom fill", cell: (worker) => share(worker.bloom_fill), kind: "figure" },
    ]),
  );
}
