// Lists OAuth clients, shows one, and ends its sessions.

import { call, revoke } from "./api.js";
import { address, fill, h, subjectLink, text } from "./dom.js";
import { time } from "./format.js";
import { button, card, confirm, empty, facts, heading, later, outlet, report, success, table, tags } from "./parts.js";

const batchSize = 200;

/** @param {import("./main.js").Visit} visit */
export function clients({ query }) {
  const id = query.get("id");
  if (id)
    return [
      heading("Client", "How it is registered, and what its sessions get.", h("a", { href: address("clients") }, "All clients")),
      later(() => details(id)),
    ];
  return [heading("Clients", "The applications that are registered for OAuth."), later(list)];
}

/** @param {OAuthClient} client */
const kind = (client) => (client.public ? "Public" : "Confidential");

async function list() {
  /** @type {Map<string, OAuthClient>} */
  const found = new Map();
  let cursor = "";
  const [rows, trouble] = [h("div"), outlet()];
  const more = button("Show more", () => report(trouble, load));

  // The pages come from a scan: they have no order, and may be empty or repeat a client.
  async function load() {
    const enough = found.size + batchSize;
    do {
      /** @type {{clients: OAuthClient[], next: string}} */
      const page = await call("clients", { query: cursor ? { cursor } : {} });
      for (const client of page.clients) found.set(client.client_id, client);
      cursor = page.next;
    } while (cursor && found.size < enough);
    more.hidden = !cursor;
    const sorted = [...found.values()].sort((a, b) => a.client_id.localeCompare(b.client_id));
    fill(rows, found.size ? clientTable(sorted) : empty("No client is registered. POST /v1/clients adds one."));
    return undefined;
  }

  await load();
  return card(rows, trouble, more);
}

/** @param {OAuthClient[]} rows */
const clientTable = (rows) =>
  table("Clients", rows, [
    { name: "Client", cell: ({ client_id }) => h("a", { href: address("clients", { id: client_id }) }, text(client_id)) },
    { name: "Name", cell: (client) => text(client.name) },
    { name: "Type", cell: kind, kind: "tight" },
    { name: "Grants", cell: (client) => tags(client.grant_types) },
    { name: "Scope", cell: (client) => tags(client.scope.split(" ")) },
  ]);

/** @param {string} id */
async function details(id) {
  /** @type {OAuthClient} */
  const client = await call(`clients/${encodeURIComponent(id)}`);
  const { client_id } = client;
  const news = outlet();
  const whole = card(
    h("div", { class: "heading" }, h("h2", {}, text(client_id)), button("End all sessions", askToEndAll, "danger")),
    news,
    facts({
      Name: text(client.name),
      Type: kind(client),
      Grants: tags(client.grant_types),
      Scope: tags(client.scope.split(" ")),
      Audience: tags(client.audience),
      "Redirect URIs": tags(client.redirect_uris),
      Introspects: client.introspect && "Any access token",
      "Own subject": client.grant_types.includes("client_credentials") && subjectLink(`client:${client_id}`),
      Format: [client.format, client.algorithm].filter(Boolean).join(", "),
      "Access TTL": client.access_ttl,
      "Refresh TTL": client.refresh_ttl,
      "Idle timeout": client.idle_timeout,
      "Session limit": !!client.max_sessions && `${client.max_sessions}, then ${client.on_max_sessions}`,
      Created: time(client.created_at),
    }),
  );

  async function askToEndAll() {
    const effect = "This signs every user out of this client, and ends its own tokens. It stays registered, and can get new ones.";
    const reason = await confirm(whole, {
      title: "End all sessions of this client?",
      target: text(client_id),
      effect,
      verb: "End them all",
    });
    if (reason === undefined) return;
    await report(fill(news), async () => {
      await revoke({ client_id }, reason);
      return success("Ended all the client’s sessions. No proxy admits their tokens now.");
    });
  }
  return whole;
}
