// What the views are built from.

import { fill, h, text } from "./dom.js";

/** @import {Child} from "./dom.js" */

/** @param {string} title @param {string} lead @param {Child[]} actions */
export const heading = (title, lead, ...actions) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", { tabindex: -1 }, title), h("p", { class: "muted" }, lead)), ...actions);

/** @param {Child[]} children */
export const card = (...children) => h("section", { class: "card" }, ...children);

/** @param {Child[]} children */
export const empty = (...children) => h("p", { class: "empty" }, ...children);

/** @param {Child[]} children */
export const success = (...children) => h("p", { class: "notice good" }, ...children);

/** @param {unknown} error */
export const failure = (error) =>
  h("p", { class: "notice bad", role: "alert" }, text(error instanceof Error ? error.message : String(error)));

/** A place for news, which screen readers announce. */
export const outlet = () => h("div", { role: "status" });

/** @param {string} label @param {HTMLElement} input */
export const field = (label, input) => h("label", { class: "field" }, h("span", {}, label), input);

/** For what a browser should neither correct, remember nor send to a spelling service. */
export const verbatim = { required: "", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {() => unknown} submit @param {Child[]} children */
export function form(submit, ...children) {
  const element = h("form", {}, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/**
 * A button that ignores presses while its work runs. It is not disabled, which would lose the focus.
 * @param {string} label @param {() => unknown} work
 */
export function button(label, work, kind = "") {
  const element = h("button", { type: "button", class: kind }, label);
  element.addEventListener("click", async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    try {
      await work();
    } finally {
      element.ariaDisabled = null;
    }
  });
  return element;
}

/** Shows what some work returns, or why it failed. @param {Element} place @param {() => Promise<Child>} work */
export const report = async (place, work) => fill(place, await work().catch(failure));

/**
 * Returns a place of the work's own. Once that is off the page, a late answer has nowhere to show.
 * @param {() => Promise<Child>} work
 */
export function later(work) {
  const place = h("div", {}, empty("Loading…"));
  report(place, work);
  return place;
}

/** Leaves out the entries that have no value. @param {Record<string, Child>} entries */
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  return h("dl", { class: "facts" }, ...given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {string[]} [items] */
export const tags = (items = []) =>
  items.some(Boolean) && h("ul", { class: "tags" }, ...items.filter(Boolean).map((item) => h("li", {}, text(item))));

/**
 * @template Row
 * @param {string} label @param {Row[]} rows
 * @param {{name: string, cell: (row: Row) => Child, kind?: string}[]} columns
 */
export function table(label, rows, columns) {
  const head = h("tr", {}, ...columns.map(({ name, kind = "" }) => h("th", { scope: "col", class: kind }, name)));
  /** @param {Row} row */
  const line = (row) =>
    h("tr", {}, ...columns.map(({ name, cell, kind = "" }) => h("td", { class: kind, "data-name": name }, cell(row) || undefined)));
  return h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, ...rows.map(line)));
}

/**
 * Asks before a wide revocation. The dialog belongs to its place, and goes when that leaves the page.
 * @param {Element} place @param {{title: string, target: Child, effect: string, verb: string}} question
 * @returns {Promise<string | undefined>} the reason for the audit log, if the user agrees
 */
export function confirm(place, { title, target, effect, verb }) {
  const reason = h("input", { maxlength: 128, autocomplete: "off" }); // the API takes 512 bytes
  const dialog = h("dialog", { "aria-label": title });
  const cancel = button("Cancel", () => dialog.close());
  cancel.autofocus = true;
  const choices = h("div", { class: "choices" }, cancel, h("button", { class: "danger solid" }, verb));
  const body = [
    h("h2", {}, title),
    h("p", { class: "target" }, target),
    h("p", {}, effect),
    field("Reason for the audit log (optional)", reason),
  ];
  place.append(
    fill(
      dialog,
      form(() => dialog.close("agreed"), ...body, choices),
    ),
  );
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "agreed" ? reason.value.trim() : undefined);
    }),
  );
}
