// The frame around the views, and the choice of view by the address's fragment.

import { auth, signedIn, signOut } from "./api.js";
import { clients } from "./clients.js";
import { address, fill, h } from "./dom.js";
import { Monitor } from "./monitor.js";
import { overview } from "./overview.js";
import { button } from "./parts.js";
import { revocations } from "./revocations.js";
import { sessions } from "./sessions.js";
import { signInForm } from "./signin.js";
import { token } from "./token.js";

/** @typedef {{query: URLSearchParams, monitor: Monitor, left: AbortSignal}} Visit */

const home = { name: "overview", title: "Overview", draw: overview };

/** @type {{name: string, title: string, draw: (visit: Visit) => Node[]}[]} */
const views = [
  home,
  { name: "sessions", title: "Sessions", draw: sessions },
  { name: "token", title: "Token", draw: token },
  { name: "clients", title: "Clients", draw: clients },
  { name: "revocations", title: "Revocations", draw: revocations },
];

const brand = () => h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "tokengate");

/** @type {Monitor | undefined} It runs under every view, so that the charts keep their past. */
let monitor;
let visit = new AbortController();

// Each visit builds its own elements, so nothing that an earlier one began can touch them.
function show(cause = "") {
  visit.abort();
  visit = new AbortController();
  if (!signedIn()) {
    monitor?.stop();
    monitor = undefined;
    document.title = "Sign in · tokengate";
    fill(document.body, h("main", { class: "signin" }, brand(), signInForm(cause, show)));
  } else {
    monitor ??= new Monitor();
    const [, name, query] = /^#(\w*)\??(.*)/.exec(location.hash) ?? [];
    const view = views.find((view) => view.name === name) ?? home;
    const links = views.map((each) => h("a", { href: address(each.name), "aria-current": each === view ? "page" : "false" }, each.title));
    const header = h("header", {}, brand(), h("nav", { "aria-label": "Views" }, ...links), button("Sign out", signOut));
    document.title = `${view.title} · tokengate`;
    fill(document.body, header, h("main", {}, ...view.draw({ query: new URLSearchParams(query), monitor, left: visit.signal })));
  }
  const first = document.querySelector("[autofocus]") ?? document.querySelector("h1");
  if (first instanceof HTMLElement) first.focus();
}

addEventListener("hashchange", () => show());
// A page that the Back button restores may have been signed out since.
addEventListener("pageshow", (event) => event.persisted && show());
auth.addEventListener("signout", (event) => show(/** @type {CustomEvent<string>} */ (event).detail));
show();
