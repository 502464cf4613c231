// Lists what has been ended lately.

import { call } from "./api.js";
import { fill, h, subjectLink, text } from "./dom.js";
import { time } from "./format.js";
import { button, card, empty, facts, heading, later, table } from "./parts.js";

/** @type {Record<string, string>} */
const events = { revoke: "Revoked", kick: "Kicked", reuse: "Replayed", client_delete: "Client deleted" };

/** @type {Record<string, string>} */
const names = {
  except_session_id: "except",
  for_session_id: "new login",
  block_for: "block",
  token_sha256: "token hash",
  jti_sha256: "jti hash",
};

export function revocations() {
  const results = h("div");
  const load = () => fill(results, later(list));
  return [
    heading("Revocations", "What was ended lately, on any replica. The audit log has the full record.", button("Refresh", load)),
    load(),
  ];
}

async function list() {
  /** @type {{revocations: PastRevocation[]}} */
  const { revocations } = await call("revocations");
  if (!revocations.length) return card(empty("Nothing has been revoked lately."));
  return card(
    table("Revocations", revocations, [
      { name: "When", cell: ({ at }) => time(at), kind: "tight" },
      { name: "Event", cell: event, kind: "tight" },
      { name: "Target", cell: target, kind: "wide" },
      { name: "Sessions", cell: ({ details }) => text(details.sessions), kind: "figure" },
      { name: "By", cell: ({ actor }) => text(actor) },
      { name: "Reason", cell: ({ details }) => text(details.reason) },
    ]),
  );
}

/** @param {PastRevocation} past */
const event = ({ event, details }) =>
  h("span", {}, events[event] ?? event, details.unconfirmed && h("small", { class: "warning" }, "not confirmed by Redis"));

/** @param {PastRevocation} past */
function target({ details }) {
  const { subject, session_id, client_id, all, reason, sessions, unconfirmed, address, ...rest } = details;
  return facts({
    all: all && (rest.issuer ? "The issuer’s tokens" : "Every session"),
    subject: rest.issuer ? text(subject) : subjectLink(subject),
    session: text(session_id),
    client: text(client_id),
    ...Object.fromEntries(Object.entries(rest).map(([name, value]) => [names[name] ?? name, text(value)])),
  });
}
