// Each reason of package reason: what it means, and what to do about it.

/** @type {Record<string, [meaning: string, advice: string]>} */
const reasons = {
  missing: ["The request had no token or session cookie.", "Check that the client sends it in the header that the route reads."],
  conflicting: ["The request had two different tokens.", "Have the client send only one."],
  malformed: [
    "It is not an access token of tokengate’s, or it is damaged.",
    "Check that it was copied whole. Another provider’s token needs that provider among the service’s issuers.",
  ],
  unknown: [
    "It was never issued here, or it ended over five minutes ago.",
    "Look for its session under Revocations, and check that it is from this environment. The user must sign in again.",
  ],
  expired: ["It is past its expiry.", "The client should refresh it, or the user should sign in again."],
  revoked: ["It was revoked.", "Revocations shows who ended it, and why. The user must sign in again."],
  kicked: [
    "A newer login took its place, as the subject was at its limit of sessions.",
    "The user must sign in again. If that happens too often, raise max_sessions.",
  ],
  idle: ["Its session went unused for too long.", "The user must sign in again. If that happens too often, raise idle_timeout."],
  ambiguous: ["The request had live session cookies of different subjects.", "Clear the site’s cookies."],
  too_many_cookies: ["The request had more than 8 session cookies.", "Clear the site’s cookies."],
  cross_site: ["A session cookie came on a request from another site.", "If that site is yours, add it to allowed_origins."],
  ambiguous_route: ["Servers would disagree on the request’s path, host or method.", "Have the client spell it plainly."],
  invalid: ["An outside token failed verification, or is no access token.", "Compare it with the issuer’s settings."],
  premature: ["An outside token is not valid yet.", "Compare the provider’s clock with the service’s."],
  issuer: ["The token’s issuer is not one that is accepted.", "Check the service’s issuers, and the route’s."],
  audience: ["The token is meant for another audience.", "Have the client ask for the audience that the route or the issuer names."],
  scope: ["The token lacks a scope that the route needs.", "Compare its scope with the route’s."],
  role: ["The token has none of the route’s roles.", "Compare its roles with the route’s."],
  rate_limited: ["A rate limit was used up.", "Have the client wait for Retry-After, or raise the limit."],
  control_unreachable: ["The proxy got no usable answer from the service.", "Envoy’s log says why."],
  filter_key_rejected: ["The service refused the filter’s key.", "Give the proxy a key from the service’s TOKENGATE_FILTER_KEY."],
  store_down: ["The service could not use Redis.", "Run tokengate doctor."],
  issuer_down: ["An outside provider gave no usable answer.", "Run tokengate doctor."],
  overloaded: ["A queue or budget was used up.", "Look for a flood of new or forged tokens."],
  internal: ["Envoy refused to read or edit the request.", "Look in Envoy’s log."],
};

/** @param {string} reason */
export function explain(reason) {
  const [meaning, advice] = (Object.hasOwn(reasons, reason) && reasons[reason]) || ["This release does not know the reason.", ""];
  return { meaning, advice };
}
