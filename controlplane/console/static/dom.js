// Makes elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, ...children);
}

/** Replaces an element's children. @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return element;
}

// What would show as nothing, pass for one plain space, or reorder its neighbours.
const unseen = /((?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|^ | (?= )| $)/u;

/** Shows text that a user chose, isolated from its surroundings, with unseen characters spelt out. @param {string} [value] */
export function text(value) {
  if (!value) return undefined;
  const parts = value.split(unseen).map((part, i) => (i % 2 ? h("span", { class: "unseen" }, codePoint(part)) : part));
  return h("bdi", {}, ...parts);
}

/** @param {string} character */
const codePoint = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** Links to a view. @param {string} view @param {Record<string, string>} query */
export const address = (view, query = {}) => `#${view}?${new URLSearchParams(query)}`.replace(/\?$/, "");

/** @param {string} [subject] */
export const subjectLink = (subject) => subject && h("a", { href: address("sessions", { subject }) }, text(subject));
