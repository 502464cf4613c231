# Answers are open to more members, so that a later release breaks no generated client.
components:
  schemas:
    Problem:
      description: An RFC 9457 problem document. It never quotes a value from the request.
      type: object
      required: [title, status]
      properties:
        title: &string {type: string}
        status: &integer {type: integer}
        detail: *string
        field: {description: The field or parameter at fault., type: string}
        reason: {description: "A stable name for the cause, such as `blocked` or `store_down`.", type: string}
      examples:
        - {title: Bad Request, status: 400, detail: '"roles" must be a list of strings', field: roles}

    Issued:
      type: object
      required: [session_id, access_token, token_type, expires_in]
      properties:
        session_id: &sessionID {$ref: "#/components/schemas/SessionID"}
        access_token: *string
        token_type: {type: string, const: Bearer}
        expires_in: {description: "Seconds, rounded down.", type: integer, format: int64, minimum: 0}
        refresh_token: {description: If `refresh_ttl` was given., type: string}
        set_cookie: {description: "For a cookie: the value of a Set-Cookie header.", type: string}

    SessionPage:
      type: object
      required: [sessions, next]
      properties:
        sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
        next: &next {description: "The `cursor` of the next page, or empty on the last.", type: string}
        total: {description: For a subject., type: integer}
    Session:
      type: object
      required: [session_id, subject]
      properties: &session
        session_id: *sessionID
        subject: *string
        username: *string
        client_id: *string
        scope: *string
        roles: &strings {type: array, items: *string}
        audience: *strings
        device: *string
        name: *string
        plan: *string
        extensions: {type: object}
        format: {$ref: "#/components/schemas/Format"}
        issued_at: &time {type: string, format: date-time}
        expires_at: *time
        idle_at: {<<: *time, description: When it ends if it is not used.}
        last_used_at: {<<: *time, description: Where it is tracked.}

    Changed:
      type: object
      required: [changed, effective_at]
      properties:
        changed: {description: The number of sessions., type: integer}
        effective_at: {<<: *time, description: "From then on, every proxy uses the new values."}

    Inspection:
      description: A token's state, with its claims where they are known.
      type: object
      required: [state]
      properties:
        <<: *session
        state: {type: string, enum: [active, inactive]}
        reason: {description: "What a proxy would say, such as `expired`, `revoked` or `malformed`.", type: string}
        token_use: {type: string, enum: [access, refresh]}
        token_expires_at: *time
        issuer: {description: An outside token's., type: string}
        jti: *string
        sid: *string
        hint: {description: Why an outside token is refused., type: string}
      examples:
        - {state: inactive, reason: kicked, token_use: access, token_expires_at: "2027-01-02T16:15:00Z"}

    Registration:
      type: object
      required: [subject, expires_at]
      properties: {subject: *string, expires_at: *time}

    Revocation:
      type: object
      required: [effective_at]
      properties:
        revoked: {description: "The number of sessions that were live, where that is known at once.", type: integer}
        effective_at: {<<: *time, description: "From then on, no proxy admits them."}
    RevocationList:
      type: object
      required: [revocations]
      properties:
        revocations: {type: array, items: {$ref: "#/components/schemas/PastRevocation"}}
    PastRevocation:
      description: The audit line of a session's end.
      type: object
      required: [at, event, actor, details]
      properties:
        at: *time
        event: {type: string, enum: [revoke, kick, reuse, client_delete]}
        actor: *string
        details: {description: "The line's other members, such as `subject` and `reason`.", type: object, additionalProperties: *string}

    Login:
      type: object
      required: [client_id, scope, redirect_uri, expires_at]
      properties: {client_id: *string, client_name: *string, scope: *string, redirect_uri: *string, expires_at: *time}
    Redirect:
      type: object
      required: [redirect_to]
      properties: {redirect_to: *string}

    ClientPage:
      type: object
      required: [clients, next]
      properties:
        clients: {type: array, items: {$ref: "#/components/schemas/OAuthClient"}}
        next: *next
    OAuthClient:
      type: object
      required: [client_id, scope, grant_types, public, introspect]
      properties:
        client_id: *string
        name: *string
        scope: *string
        grant_types: {type: array, items: {$ref: "#/components/schemas/GrantType"}}
        redirect_uris: *strings
        public: &boolean {type: boolean}
        introspect: *boolean
        audience: *strings
        format: {$ref: "#/components/schemas/OAuthFormat"}
        algorithm: &algorithm {$ref: "#/components/schemas/Algorithm"}
        access_ttl: *string
        refresh_ttl: *string
        idle_timeout: *string
        max_sessions: &long {type: integer, format: int64}
        on_max_sessions: {$ref: "#/components/schemas/OnMaxSessions"}
        created_at: *time
        client_secret: {description: Only when it is new., type: string}

    KeyList:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Key"}}
    Key:
      type: object
      required: [kid, use, state, created_at]
      properties:
        kid: *string
        use: {type: string, enum: [jwt, mac]}
        algorithm: *algorithm
        state: {type: string, enum: [pending, active, retired]}
        created_at: *time
        activates_at: *time

    Activity:
      type: object
      required: [at, replica, totals, workers, worker_count, redis]
      properties:
        at: *time
        replica: {description: It changes with each start. Totals of different replicas cannot be compared., type: string}
        totals: {$ref: "#/components/schemas/Traffic"}
        workers: {description: "Those heard in the last five minutes, latest first, at most 500.", type: array, items: {$ref: "#/components/schemas/Worker"}}
        worker_count: {description: Of them all., type: integer}
        redis: {description: "Empty while Redis is down, or refuses INFO.", type: array, items: {$ref: "#/components/schemas/RedisMemory"}}
    Traffic:
      description: Counts of requests at the proxies.
      type: object
      required: [requests, hits, misses, refusals]
      properties:
        requests: *long
        hits: *long
        misses: *long
        refusals: {description: By reason., type: object, additionalProperties: *long}
    Worker:
      description: One thread of one proxy.
      type: object
      required: [id, address, synced_at, traffic]
      properties:
        id: *string
        proxy: {description: Envoy's node id., type: string}
        address: *string
        synced_at: *time
        traffic: {$ref: "#/components/schemas/Traffic", description: Since the worker started.}
        bloom_fill: {description: "The share of its Bloom filter's bits that are set, if it has one.", type: number}
    RedisMemory:
      description: One primary's use of memory.
      type: object
      required: [address, used_bytes, limit_bytes]
      properties:
        address: *string
        used_bytes: *long
        limit_bytes: {<<: *long, description: 0 for no limit.}

    Sweep:
      description: What one sweep found in its sample.
      type: object
      required: [started_at, finished_at, keys, complete, no_ttl, no_ttl_keys, largest, expired_sessions, warnings]
      properties:
        started_at: *time
        finished_at: *time
        keys: {description: In the sample., type: integer}
        complete: {description: Whether the sample is the whole namespace., type: boolean}
        no_ttl: {description: The keys that should have a TTL and have none., type: integer}
        no_ttl_keys: {description: The first few of them., type: array, items: &sampledKey {$ref: "#/components/schemas/SampledKey"}}
        largest: {description: Largest first. Empty if Redis refuses MEMORY USAGE., type: array, items: *sampledKey}
        expired_sessions: {$ref: "#/components/schemas/Share", description: "Past their end or their idle deadline, and still stored."}
        expired_keys: {$ref: "#/components/schemas/Share", description: "Past their TTL, and not yet freed. Absent if Redis refuses INFO."}
        warnings: {<<: *strings, description: "What could not be measured, and how to mend that."}
    SampledKey:
      type: object
      required: [name, redis]
      properties:
        name: {description: "In printable ASCII, with escapes for the rest.", type: string}
        redis: {description: The address of its primary., type: string}
        bytes: *long
    Share:
      description: A part of a sample.
      type: object
      required: [count, of, ratio]
      properties: {count: *integer, of: *integer, ratio: {type: number, minimum: 0, maximum: 1}}

    Checkup:
      type: object
      required: [checks]
      properties:
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
    Check:
      description: One part of a deployment. It is healthy if it has no findings.
      type: object
      required: [name, summary, findings]
      properties:
        name: {description: "Such as `settings`, `redis` or `issuer corp`.", type: string}
        summary: {description: What was seen., type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Finding:
      description: Something to put right.
      type: object
      required: [code, severity, problem, fix]
      properties:
        code: {description: "Stable, for scripts.", type: string}
        severity: {description: "`error` for what is broken now, `warning` for what a fault would break.", type: string, enum: [error, warning]}
        problem: *string
        fix: *string
