// Says how a pasted token stands, and revokes it. The token goes only into the bodies of calls.

import { call, revoke } from "./api.js";
import { claims } from "./claims.js";
import { fill, h, text } from "./dom.js";
import { distance, time } from "./format.js";
import { button, card, confirm, facts, field, form, heading, later, outlet, report, success, verbatim } from "./parts.js";
import { explain } from "./reasons.js";

export function token() {
  const input = h("textarea", { rows: 3, autofocus: "", ...verbatim });
  const result = outlet();
  function submit() {
    const pasted = input.value.trim().replace(/^(authorization:\s*)?bearer\s+/i, "");
    fill(
      result,
      later(() => verdict(pasted)),
    );
  }
  const question = form(submit, field("Token", input), h("button", { class: "solid" }, "Inspect"));
  input.addEventListener("input", () => fill(result)); // the verdict was of another token
  input.addEventListener("beforeinput", (event) => {
    if (event.inputType !== "insertLineBreak") return;
    event.preventDefault();
    question.requestSubmit();
  });
  return [heading("Token", "Paste a token to see its state, and why. This does not count as a use."), card(question), result];
}

/** @param {string} token @returns {Promise<HTMLElement>} */
async function verdict(token) {
  /** @type {Inspection} */
  const found = await call("inspections", { body: { token } });
  const active = found.state === "active";
  const { meaning, advice } = wording(found);
  const state = h("span", { class: active ? "badge good" : "badge bad" }, active ? "Active" : "Refused");
  const title = h("h2", { tabindex: -1 }, state, found.reason && h("code", {}, found.reason));
  const news = h("div");
  const expiry = found.token_expires_at;
  const whole = card(
    h("div", { class: "heading" }, title, worthRevoking(found) && button("Revoke", askToRevoke, "danger")),
    news,
    h("p", { class: "meaning" }, meaning),
    h("p", { class: "muted" }, advice),
    facts({
      Cause: text(found.hint),
      Kind: found.token_use && `${found.token_use} token`,
      "Token’s expiry": expiry && h("span", {}, time(expiry), ` (${distance(expiry, Date.now())})`),
      Issuer: text(found.issuer),
      jti: text(found.jti),
      sid: text(found.sid),
      ...claims(found),
      ...(found.issuer && { Subject: text(found.subject) }), // a local subject of that name is somebody else
    }),
  );

  async function askToRevoke() {
    const effect = found.issuer
      ? "Proxies will refuse this token. Its provider is not told, and may issue another."
      : "This ends the token’s whole session, with its other access and refresh tokens.";
    const target = text(found.subject ?? found.session_id);
    const reason = await confirm(whole, { title: "Revoke this token?", target, effect, verb: "Revoke it" });
    if (reason === undefined) return;
    await report(news, async () => {
      const { revoked } = await revoke({ token }, reason);
      const done = success(revoked === 0 ? "It had no live session to end." : "Revoked. No proxy admits it now.");
      done.tabIndex = -1;
      whole.replaceWith(
        done,
        later(() => verdict(token)),
      );
      done.focus();
      return undefined;
    });
  }
  return whole;
}

/** An expired or spent token's session may live on. @param {Inspection} found */
const worthRevoking = ({ state, reason, session_id, token_use }) =>
  state === "active" ||
  reason === "premature" ||
  (reason === "expired" && !!session_id) ||
  (reason === "revoked" && token_use === "refresh");

/** @param {Inspection} found */
function wording({ state, reason = "", token_use, issuer }) {
  if (state === "active" && token_use === "refresh") {
    return { meaning: "This refresh token is live.", advice: "It works only at /oauth2/token. A gateway refuses it as malformed." };
  }
  if (state === "active") {
    return {
      meaning: "This token is live.",
      advice:
        "A route may still refuse it for its issuer, audience, scope or roles, or by a rate limit. The refusal’s body names the reason.",
    };
  }
  if (reason === "revoked" && token_use === "refresh") {
    return {
      meaning: "This refresh token was spent or revoked.",
      advice: "Each works once. The client must use its newest, or sign in again.",
    };
  }
  if (reason === "unknown" && issuer) {
    return {
      meaning: "Its provider calls it inactive, or it was never registered.",
      advice: "The client needs a new token from the provider.",
    };
  }
  return explain(reason);
}
