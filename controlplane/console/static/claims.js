import { h, subjectLink, text } from "./dom.js";
import { time } from "./format.js";
import { tags } from "./parts.js";

/** What a session or a token says, for a list of facts. @param {Partial<Session>} session */
export const claims = (session) => ({
  Subject: subjectLink(session.subject),
  Username: text(session.username),
  Name: text(session.name),
  Device: text(session.device),
  Client: text(session.client_id),
  Scope: tags(session.scope?.split(" ")),
  Roles: tags(session.roles),
  Audience: tags(session.audience),
  Plan: text(session.plan),
  Extensions: session.extensions && h("code", {}, text(JSON.stringify(session.extensions))),
  Format: session.format,
  Session: session.session_id && h("code", {}, session.session_id),
  Issued: time(session.issued_at),
  "Last used": time(session.last_used_at),
  "Ends if idle": time(session.idle_at),
  "Session ends": time(session.expires_at),
});
