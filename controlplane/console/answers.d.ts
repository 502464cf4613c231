// The parts of the admin API's answers that the page reads. Package admin defines them.

interface Traffic {
  requests: number;
  hits: number;
  misses: number;
  refusals: Record<string, number>;
}

interface ProxyWorker {
  id: string;
  proxy?: string;
  address: string;
  synced_at: string;
  traffic: Traffic;
  bloom_fill?: number;
}

interface RedisMemory {
  address: string;
  used_bytes: number;
  limit_bytes: number;
}

interface Activity {
  at: string;
  replica: string;
  totals: Traffic;
  workers: ProxyWorker[];
  worker_count: number;
  redis: RedisMemory[];
}

interface Session {
  session_id: string;
  subject: string;
  username?: string;
  client_id?: string;
  scope?: string;
  roles?: string[];
  audience?: string[];
  device?: string;
  name?: string;
  plan?: string;
  extensions?: object;
  format?: string;
  issued_at?: string;
  expires_at?: string;
  idle_at?: string;
  last_used_at?: string;
}

interface Inspection extends Partial<Session> {
  state: "active" | "inactive";
  reason?: string;
  token_use?: "access" | "refresh";
  token_expires_at?: string;
  issuer?: string;
  jti?: string;
  sid?: string;
  hint?: string;
}

interface OAuthClient {
  client_id: string;
  name?: string;
  scope: string;
  grant_types: string[];
  redirect_uris?: string[];
  public: boolean;
  introspect: boolean;
  audience?: string[];
  format?: string;
  algorithm?: string;
  access_ttl?: string;
  refresh_ttl?: string;
  idle_timeout?: string;
  max_sessions?: number;
  on_max_sessions?: string;
  created_at?: string;
}

interface PastRevocation {
  at: string;
  event: string;
  actor: string;
  details: Record<string, string>;
}
