import { Problem, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { card, failure, field, form, outlet, verbatim } from "./parts.js";

/** @type {Record<number, string>} */
const refusals = {
  401: "That is not the admin key.",
  403: "That is the session key. The console needs the admin key.",
};

/** @param {string} cause why the user was signed out @param {() => void} enter */
export function signInForm(cause, enter) {
  const key = h("input", { type: "password", autofocus: "", ...verbatim });
  const news = fill(outlet(), cause && failure(cause));
  async function submit() {
    fill(news);
    try {
      await signIn(key.value.trim());
      enter();
    } catch (error) {
      fill(news, failure((error instanceof Problem && refusals[error.status]) || error));
      key.select();
    }
  }
  return card(
    h("h1", {}, "Sign in"),
    form(submit, field("Admin key", key), news, h("button", { class: "solid" }, "Sign in")),
    h("p", { class: "muted" }, "The key is the service’s ", h("code", {}, "TOKENGATE_ADMIN_KEY"), ". It is kept for this tab only."),
  );
}
