// Calls to the admin API, and the key that they carry.

const keyItem = "tokengate-admin-key";

/** Hears "signout", whose detail is the cause, if it was not the user's wish. */
export const auth = new EventTarget();

export const signedIn = () => sessionStorage.getItem(keyItem) !== null;

/** Keeps the key for this tab, if it opens a call that only the admin key does. @param {string} key */
export async function signIn(key) {
  await send(key, "activity");
  sessionStorage.setItem(keyItem, key);
}

export function signOut(cause = "") {
  sessionStorage.removeItem(keyItem);
  auth.dispatchEvent(new CustomEvent("signout", { detail: cause }));
}

export class Problem extends Error {
  /** @param {number} status zero for no answer @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @typedef {{query?: Record<string, string>, body?: object, timeout?: number}} Options */

/** A call with a body is a POST. @param {string} path @param {Options} [options] */
export async function call(path, options) {
  const key = sessionStorage.getItem(keyItem) ?? "";
  try {
    return await send(key, path, options);
  } catch (error) {
    if (error instanceof Problem && error.status === 401 && key === sessionStorage.getItem(keyItem)) {
      signOut("The service no longer accepts your key. It may have been rotated.");
    }
    throw error;
  }
}

/**
 * Returns once no proxy admits the target.
 * @param {Record<string, string>} target
 * @returns {Promise<{revoked?: number}>}
 */
export const revoke = (target, reason = "") => call("revocations", { body: { ...target, reason: reason || "ended in the console" } });

/**
 * The default timeout outlasts the service's own, of 50 s.
 * @param {string} key @param {string} path @param {Options} [options]
 * @returns {Promise<any>}
 */
async function send(key, path, { query, body, timeout = 60_000 } = {}) {
  const url = new URL(`../v1/${path}`, import.meta.url);
  url.search = new URLSearchParams(query).toString();
  const keyBytes = String.fromCharCode(...new TextEncoder().encode(key)); // fetch takes a header as Latin-1
  let response;
  try {
    response = await fetch(url, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${keyBytes}`, ...(body && { "Content-Type": "application/json" }) },
      body: JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(timeout),
    });
  } catch {
    throw new Problem(0, "The service does not answer.");
  }
  const answer = await response
    .text()
    .then(parse)
    .catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new Problem(response.status, answer?.detail ?? `The service gave no usable answer (HTTP ${response.status}).`);
}

/** Keeps the digits of a 64-bit id among a session's extensions, where the browser can. @param {string} json */
function parse(json) {
  const { rawJSON } = /** @type {{rawJSON?: (source: string) => unknown}} */ (JSON);
  /** @param {string} _ @param {unknown} value @param {{source: string}} [context] */
  const revive = (_, value, context) =>
    rawJSON && context && Number.isInteger(value) && !Number.isSafeInteger(value) ? rawJSON(context.source) : value;
  return JSON.parse(json, revive);
}
