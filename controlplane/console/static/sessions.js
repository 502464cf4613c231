// Finds a subject's sessions, and ends them.

import { call, revoke } from "./api.js";
import { claims } from "./claims.js";
import { address, fill, h, text } from "./dom.js";
import { plural, time } from "./format.js";
import { button, card, confirm, empty, facts, field, form, heading, later, outlet, report, success, verbatim } from "./parts.js";

const pageSize = "25";

/** @param {import("./main.js").Visit} visit */
export function sessions({ query }) {
  const subject = query.get("subject") ?? "";
  const input = h("input", { value: subject, ...verbatim });
  input.autofocus = !subject;
  const results = h("div");
  const load = () => fill(results, subject && later(() => list(subject)));
  function search() {
    if (input.value === subject) load();
    else location.hash = address("sessions", { subject: input.value });
  }
  return [
    heading("Sessions", "Find a subject’s live sessions, and end one or all of them."),
    card(form(search, h("div", { class: "search" }, field("Subject", input), h("button", { class: "solid" }, "Find")))),
    load(),
  ];
}

/** Every action in it is bound to this subject, whatever the search box says by then. @param {string} subject */
async function list(subject) {
  /** @param {string} cursor @returns {Promise<{sessions: Session[], next: string, total: number}>} */
  const fetchPage = (cursor) => call("sessions", { query: { subject, limit: pageSize, ...(cursor && { cursor }) } });
  let page = await fetchPage("");
  if (!page.sessions.length && !page.next) {
    return card(empty(text(subject), " has no live sessions. A subject must match exactly, and outside providers’ tokens are not listed."));
  }

  const seen = new Set(); // a session that is renewed between two pages is on both
  const [title, news, rows, trouble] = [h("h2", { tabindex: -1 }), outlet(), h("ul", { class: "sessions" }), outlet()];
  const more = button("Show more", () => report(trouble, nextPage));
  const endAll = button("End all sessions", askToEndAll, "danger");
  const whole = card(h("div", { class: "heading" }, title, endAll), news, rows, trouble, more);

  /** @param {number} total */
  function setTotal(total) {
    page.total = Math.max(total, 0);
    fill(title, text(subject), h("span", { class: "muted" }, ` · ${plural(page.total, "live session")}`));
  }

  function addPage() {
    const fresh = page.sessions.filter(({ session_id }) => !seen.has(session_id) && seen.add(session_id));
    const added = fresh.map((session) => row(session, () => setTotal(page.total - 1)));
    rows.append(...added);
    more.hidden = !page.next;
    setTotal(page.total);
    return added;
  }

  async function nextPage() {
    page = await fetchPage(page.next);
    addPage()[0]?.querySelector("summary")?.focus();
    return undefined;
  }

  async function askToEndAll() {
    const effect = "This signs the subject out everywhere and ends its API keys. It can sign in again.";
    const reason = await confirm(whole, {
      title: "End all sessions of this subject?",
      target: text(subject),
      effect,
      verb: "End them all",
    });
    if (reason === undefined) return;
    await report(news, async () => {
      const { revoked } = await revoke({ subject }, reason);
      for (const part of [rows, trouble, more, endAll]) part.remove();
      setTotal(0);
      title.focus();
      return success(`Ended ${revoked === undefined ? "all the sessions" : plural(revoked, "session")}. No proxy admits their tokens now.`);
    });
  }

  addPage();
  return whole;
}

/** @param {Session} session @param {() => void} ended */
function row(session, ended) {
  const { session_id, name, device, client_id, format } = session;
  const tail = session_id.slice(-8); // a subject's ids all start alike
  const summary = h(
    "summary",
    {},
    h("span", { class: "what" }, h("strong", {}, text(name || device || client_id) ?? "Session"), h("small", {}, `${format} · …${tail}`)),
    h("span", {}, h("small", {}, "Issued"), time(session.issued_at)),
    h("span", {}, h("small", {}, "Ends"), time(session.idle_at ?? session.expires_at)),
  );
  const news = outlet();
  const end = button("End", () => report(news, endSession), "danger");
  end.ariaLabel = `End session ${tail}`;
  const item = h("li", {}, h("details", {}, summary, facts(claims(session))), end, news);
  async function endSession() {
    const { revoked } = await revoke({ session_id });
    item.className = "ended";
    end.remove();
    summary.focus();
    ended();
    return success(revoked === 0 ? "This session had already ended." : "Ended. No proxy admits its tokens now.");
  }
  return item;
}
